/* Kills the server at random moments under load. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "audit.h"
#include "soak.h"

enum { WORKERS = 4, LONGEST_START_US = 12000, LONGEST_SERVICE_US = 80000 };

/* A task has its runner's name too until its exec, and would die of the signal, not be lost. */
static pid_list find_runners(void)
{
    const pid_list named = processes_named("tf-runner");
    pid_list runners = {.pids = named.pids};
    for (size_t i = 0; i < named.count; i++)
        if (strcmp(process_name(process_parent(named.pids[i])), "tf-guardian") == 0)
            runners.pids[runners.count++] = named.pids[i];
    return runners;
}

/* It may have gone by now, which is no matter. */
static void kill_a_runner(rng *random)
{
    const pid_list runners = find_runners();
    if (runners.count > 0)
        kill(runners.pids[rng_below(random, (uint32_t)runners.count)], SIGKILL);
}

/* Also those that are starting, or that have lost the race to. */
static void kill_the_servers(pid_list servers)
{
    for (size_t i = 0; i < servers.count; i++)
        kill(servers.pids[i], SIGKILL);
    for (size_t i = 0; i < servers.count; i++)
        WAIT_UNTIL(!process_alive(servers.pids[i]));
}

static pid_list await_servers(void)
{
    pid_list servers;
    WAIT_UNTIL((servers = processes_named("tf-server")).count > 0);
    return servers;
}

static void run(bool runners_too)
{
    rng random = rng_seeded(soak.seed);
    assert_ok(tf_queue_set(client(), "default", &(tf_queue_options){.workers = WORKERS}));
    load *clients = load_start(soak.seed, runners_too);
    uint64_t early = 0;
    for (uint64_t done = 0; done < soak.kills; done++) {
        const bool while_starting = rng_one_in(&random, 3);
        early += while_starting;
        if (while_starting)
            await_servers();
        else
            WAIT_UNTIL(server_pid() != 0);
        usleep(rng_below(&random, while_starting ? LONGEST_START_US : LONGEST_SERVICE_US));
        if (runners_too && rng_one_in(&random, 2))
            kill_a_runner(&random);
        kill_the_servers(await_servers());
        if (runners_too && rng_one_in(&random, 2))
            kill_a_runner(&random);
    }
    const findings *found = load_stop(clients);
    if (found->violations > 0)
        FAIL("the clients saw %zu broken promises", found->violations);
    const tally sum = audit(found);
    printf("%" PRIu64 " kills, %" PRIu64
           " of them aimed at a starting server: %zu tasks, %zu runs, "
           "%zu joined by key, %zu lost\n",
           soak.kills, early, sum.tasks, sum.attempts, sum.joined, sum.lost);
    assert_true(sum.attempts > 0);
}

void soak_killing_the_server(void **state)
{
    (void)state;
    run(false);
}

void soak_killing_runners_too(void **state)
{
    (void)state;
    run(true);
}

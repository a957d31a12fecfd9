/* A bystander. While a command runs, it keeps submitting a task and reading it back, and reports
 * the longest that such a pair of calls took. */
#include "bench.h"
#include "driver.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAUSE_MS = 5 };

static double time_calls(tf_client *client, const char *queue)
{
    const tf_task_spec spec = {.argv = (const char *[]){"/bin/true", NULL}, .queue = queue};
    tf_future *future = NULL;
    tf_task *task = NULL;
    const double start = bench_seconds();
    must(tf_submit(client, &spec, &future));
    must(tf_task_get(client, (tf_ref){.id = tf_future_id(future)}, &task));
    const double seconds = bench_seconds() - start;
    tf_task_free(task);
    tf_future_unref(future);
    return seconds;
}

static pid_t start_silent(char **argv)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid = 0;
    bench_check(posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ), argv[0]);
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: bench-probe PAUSED_QUEUE CMD ARG...");
    tf_client *client = driver_connect();
    time_calls(client, argv[1]);

    const double start = bench_seconds();
    const pid_t pid = start_silent(argv + 2);
    double longest = 0;
    int status = -1;
    do {
        const double seconds = time_calls(client, argv[1]);
        longest = seconds > longest ? seconds : longest;
        bench_sleep_ms(PAUSE_MS);
    } while (waitpid(pid, &status, WNOHANG) == 0);
    if (status != 0)
        errx(1, "%s ended with wait status %#x", argv[2], (unsigned)status);
    bench_report("seconds", bench_seconds() - start);
    bench_report("longest_seconds", longest);
    tf_close(client);
    return 0;
}

/* Clients whose server is killed or replaced while they wait. */
#include "support.h"

#include <sys/stat.h>

typedef struct audience {
    job *run;
    job *waiter;
    job *follower;
    job *watcher;
    job *mapper;
    tf_future *future;
} audience;

/* Task 1 runs, and more wait behind it, with a client of each kind waiting. */
static audience gather_audience(void)
{
    gate_create("g");
    sh_ok("tf-cli queue set default --workers 1");
    audience all = {.run = job_sh("tf-cli run -- sh -c 'echo one; hold g; echo two; exit 5'")};
    gate_await("g", 1);
    all.waiter = job_sh("tf-cli wait 1");
    all.follower = job_sh("tf-cli logs --follow 1");
    all.watcher = job_sh("tf-cli watch --json --since 0");
    all.mapper = job_sh("tf-cli map -k -- sh -c 'echo $0 | tee -a mapped' {} ::: a b c");
    all.future = submit_sh("echo >> ran");
    WAIT_UNTIL(contains(job_out(all.run), "one") && contains(job_out(all.follower), "one") &&
               stats_now()->counts.queued == 4);
    return all;
}

static void assert_all_get_the_truth(audience all)
{
    gate_open("g");
    assert_string_equal(assert_exit(job_wait(all.run), 5).out, "one\ntwo\n");
    assert_exit(job_wait(all.waiter), 5);
    assert_string_equal(job_wait(all.follower).out, "one\ntwo\n");
    assert_string_equal(assert_exit(job_wait(all.mapper), 0).out, "a\nb\nc\n");
    assert_succeeds(all.future);
    WAIT_UNTIL(occurrences(job_out(all.watcher), "\n") >= 5);
    const json_t *events = parse_json_lines(job_out(all.watcher));
    assert_int_equal(json_array_size(events), 5);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(field_int(json_array_get(events, i), "seq"), i + 1);
    assert_int_equal(gate_arrivals("g"), 1);
    assert_int_equal(file_lines("ran"), 1);
    assert_string_equal(file_text("mapped"), "a\nb\nc\n");
}

TEST(waiting_clients_bring_a_killed_server_back_and_get_the_true_results)
{
    const audience all = gather_audience();
    for (int round = 0; round < 2; round++) {
        server_kill();
        WAIT_UNTIL(server_pid() != 0);
    }
    assert_all_get_the_truth(all);
}

TEST(a_lone_waiter_is_enough_to_bring_the_server_back)
{
    gate_create("g");
    job *run = job_sh("tf-cli run -- hold g 5");
    gate_await("g", 1);
    server_kill();
    gate_open("g");
    assert_exit(job_wait(run), 5);
}

TEST(restarting_a_busy_background_server_harms_no_task_and_no_client)
{
    const audience all = gather_audience();
    const pid_t old = server_pid();
    sh_ok("tf-cli restart");
    assert_int_not_equal(server_pid(), old);
    assert_all_get_the_truth(all);
}

static ino_t inode_of(const char *path)
{
    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    return info.st_ino;
}

TEST(restarting_a_busy_foreground_server_runs_the_program_that_replaced_it)
{
    sh_ok("cp " TF_BIN_DIR "/tf-server " TF_BIN_DIR "/tf-runner .");
    job *server = job_sh("exec ./tf-server");
    WAIT_UNTIL(server_pid() == job_pid(server));
    const audience all = gather_audience();
    sh_ok("for program in tf-server tf-runner; do cp $program new; mv new $program; done");
    sh_ok("tf-cli restart");
    assert_int_equal(server_pid(), job_pid(server));
    assert_int_equal(inode_of(text("/proc/%d/exe", job_pid(server))), inode_of("tf-server"));
    assert_all_get_the_truth(all);
}

/* Each task prints its number and appends it to "ran". */
static void disturb_a_stream(const char *map_arguments, void (*disturb)(void))
{
    job *stream = job_sh("for ((i = 1; ; i += 10)); do [ -e enough ] && break;"
                         "seq $i $((i + 9)); sleep 0.01; done | tee sent | tf-cli map -k %s",
                         map_arguments);
    for (int round = 0; round < 6; round++) {
        const size_t before = file_lines("ran");
        WAIT_UNTIL(file_lines("ran") > before + 5 || !job_running(stream));
        disturb();
    }
    file_write("enough", "");
    const char *printed = assert_exit(job_wait(stream), 0).out;
    assert_string_equal(printed, file_text("sent"));
    assert_string_equal(sh_ok("sort -n ran"), printed);
}

static void restart(void)
{
    sh_ok("tf-cli restart");
}

static const char commands[] = "-j 3 -- sh -c 'echo $0 >> ran; echo $0' {}";

static const char *warm_requests(void)
{
    file_write_script("worker", "#!/bin/sh\n"
                                "while IFS='\"' read -r _ _ _ n _; do\n"
                                "  echo $n >> ran; printf '{\"output\":\"%s\\\\n\"}\\n' $n\n"
                                "done\n");
    sh_ok("tf-cli queue set warm --workers 2 --window 8 --worker -- ./worker");
    return "--queue warm -- {}";
}

TEST(restarts_in_a_stream_of_commands_lose_and_repeat_none)
{
    disturb_a_stream(commands, restart);
}

TEST(crashes_in_a_stream_of_commands_lose_and_repeat_none)
{
    disturb_a_stream(commands, server_kill);
}

TEST(restarts_in_a_stream_of_warm_requests_lose_and_repeat_none)
{
    disturb_a_stream(warm_requests(), restart);
}

TEST(crashes_in_a_stream_of_warm_requests_lose_and_repeat_none)
{
    disturb_a_stream(warm_requests(), server_kill);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(waiting_clients_bring_a_killed_server_back_and_get_the_true_results),
        CASE(a_lone_waiter_is_enough_to_bring_the_server_back),
        CASE(restarting_a_busy_background_server_harms_no_task_and_no_client),
        CASE(restarting_a_busy_foreground_server_runs_the_program_that_replaced_it),
        CASE(restarts_in_a_stream_of_commands_lose_and_repeat_none),
        CASE(crashes_in_a_stream_of_commands_lose_and_repeat_none),
        CASE(restarts_in_a_stream_of_warm_requests_lose_and_repeat_none),
        CASE(crashes_in_a_stream_of_warm_requests_lose_and_repeat_none),
    };
    return RUN_TESTS(tests, argc, argv);
}

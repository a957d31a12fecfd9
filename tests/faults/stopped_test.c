/* Processes that are frozen by SIGSTOP: a client, a runner, the server. */
#include "support.h"

#include <signal.h>

/* Task 1 is at the gate "g" and will exit 3. */
static pid_t freeze_a_busy_runner(void)
{
    gate_create("g");
    sh_ok("tf-cli submit -- sh -c 'echo $PPID > runner; echo $$ > pid; hold g 3'");
    gate_await("g", 1);
    process_freeze(pid_from_file("runner"));
    return pid_from_file("runner");
}

TEST(stopped_clients_hold_up_nobody_and_miss_nothing)
{
    gate_create("g");
    job *watcher = job_sh("tf-cli watch --json --since 0");
    job *follower = job_sh("tf-cli run -- sh -c 'echo 0; hold g; seq 300000'");
    assert_exit(sh("tf-cli queue set q --workers 2 && tf-cli run --queue q -- true"), 0);
    WAIT_UNTIL(*job_out(watcher) && *job_out(follower));
    process_freeze(job_pid(watcher));
    process_freeze(job_pid(follower));
    gate_open("g");
    /* One commit each, so that there are more events than a socket holds. */
    enum { TASKS = 400 };
    for (int i = 0; i < TASKS; i++)
        assert_succeeds(SUBMIT(.argv = ARGV("true"), .queue = "q"));
    sh_ok("tf-cli wait --all");

    job_signal(watcher, SIGCONT);
    job_signal(follower, SIGCONT);
    assert_string_equal(assert_exit(job_wait(follower), 0).out, sh_ok("seq 0 300000"));
    WAIT_UNTIL(occurrences(job_out(watcher), "\n") >= TASKS + 2);
    const json_t *events = parse_json_lines(job_out(watcher));
    for (size_t i = 0; i < json_array_size(events); i++)
        assert_int_equal(field_int(json_array_get(events, i), "seq"), i + 1);
}

TEST(a_stopped_client_does_not_keep_the_server_from_stopping_and_gets_its_result_later)
{
    gate_create("g");
    job *run = job_sh("tf-cli run -- sh -c 'echo up; hold g 3'");
    WAIT_UNTIL(*job_out(run));
    process_freeze(job_pid(run));
    gate_open("g");
    sh_ok("tf-cli shutdown");
    job_signal(run, SIGCONT);
    assert_exit(job_wait(run), 3);
}

TEST(a_stopped_runner_holds_up_only_its_own_task)
{
    server_start("--workers 2");
    const pid_t runner = freeze_a_busy_runner();
    gate_open("g");
    sh_ok("seq 20 | tf-cli map -- true");
    kill(runner, SIGCONT);
    assert_exit(sh("tf-cli wait 1"), 3);
}

TEST(the_task_of_a_stopped_runner_can_be_cancelled)
{
    freeze_a_busy_runner();
    assert_exit(sh("tf-cli cancel 1; tf-cli wait 1"), 130);
    assert_false(process_alive(pid_from_file("pid")));
}

TEST(the_adopted_task_of_a_stopped_runner_can_be_cancelled)
{
    freeze_a_busy_runner();
    server_crash_and_recover();
    assert_exit(sh("tf-cli cancel 1; tf-cli wait 1"), 130);
    assert_false(process_alive(pid_from_file("pid")));
}

TEST(a_task_in_the_pipe_of_a_stopped_runner_runs_once_across_a_crash)
{
    server_start("--workers 1");
    sh_ok("tf-cli queue set other --workers 1; tf-cli run -- sh -c 'echo $PPID > runner'");
    const pid_t runner = pid_from_file("runner");
    process_freeze(runner);
    tf_future *task = submit_sh("echo >> ran");
    await_state(tf_future_id(task), TF_RUNNING);
    server_crash_and_recover();
    assert_succeeds(SUBMIT(.argv = ARGV("true"), .queue = "other"));
    kill(runner, SIGCONT);
    assert_succeeds(task);
    WAIT_UNTIL(!process_alive(runner));
    assert_int_equal(file_lines("ran"), 1);
}

TEST(a_call_to_a_stopped_server_ends_in_time_and_the_client_recovers)
{
    const pid_t server = job_pid(server_start(""));
    tf_client *hasty = hasty_client(&(tf_client_options){.call_timeout_ms = 1000});
    process_freeze(server);
    const tf_task_spec spec = {.argv = ARGV("sh", "-c", "echo >> ran"), .key = "k"};
    assert_status(tf_submit(hasty, &spec, NULL), TF_OUTCOME_UNKNOWN);
    kill(server, SIGCONT);
    WAIT_UNTIL(tf_submit(hasty, &spec, NULL) == TF_OK);
    sh_ok("tf-cli wait key:k");
    assert_int_equal(file_lines("ran"), 1);
}

TEST(a_wait_with_a_time_limit_gives_up_on_a_stopped_server_before_a_call_would)
{
    process_freeze(job_pid(server_start("")));
    assert_contains(assert_exit(sh("timeout 25 tf-cli wait --timeout 1s 1"), 75).err, "answer");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(stopped_clients_hold_up_nobody_and_miss_nothing),
        CASE(a_stopped_client_does_not_keep_the_server_from_stopping_and_gets_its_result_later),
        CASE(a_stopped_runner_holds_up_only_its_own_task),
        CASE(the_task_of_a_stopped_runner_can_be_cancelled),
        CASE(the_adopted_task_of_a_stopped_runner_can_be_cancelled),
        CASE(a_task_in_the_pipe_of_a_stopped_runner_runs_once_across_a_crash),
        CASE(a_call_to_a_stopped_server_ends_in_time_and_the_client_recovers),
        CASE(a_wait_with_a_time_limit_gives_up_on_a_stopped_server_before_a_call_would),
    };
    return RUN_TESTS(tests, argc, argv);
}

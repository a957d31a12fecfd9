/* Starting, stopping and replacing the server from the command line. */
#include "helpers.h"

#include <signal.h>

static void start_one_running_and_one_queued(void)
{
    sh_ok("tf-cli queue set default --workers 1");
    submit_held("", "g");
    submit("-- touch ran");
}

static void await_stopping(void)
{
    WAIT_UNTIL(contains(sh_ok("tf-cli stats --json"), "\"stopping\":true"));
}

TEST(a_server_keeps_neither_the_lock_nor_the_pipe_of_its_starter)
{
    assert_string_equal(sh_ok("flock lock tf-cli submit -- true 2>&1 | cat"), "1\n");
    assert_int_not_equal(server_pid(), 0);
    sh_ok("flock --nonblock lock true");
}

TEST(shutdown_succeeds_and_starts_nothing_if_no_server_runs)
{
    sh_ok("tf-cli shutdown && tf-cli shutdown --now");
    assert_false(file_exists(text("%s/store.db", test_home())));
}

TEST(shutdown_finishes_the_work_and_refuses_more)
{
    start_one_running_and_one_queued();
    const pid_t server = server_pid();
    job *shutdown = job_on_terminal("tf-cli shutdown");
    WAIT_UNTIL(contains(job_out(shutdown), "1 running and 1 queued"));
    assert_exit(sh("tf-cli submit -- true"), 75);
    gate_open("g");
    assert_exit(job_wait(shutdown), 0);
    assert_true(file_exists("ran"));
    WAIT_UNTIL(!process_alive(server));
}

TEST(finish_running_leaves_tasks_on_hold_until_someone_waits)
{
    start_one_running_and_one_queued();
    job *shutdown = job_sh("tf-cli shutdown --finish-running");
    await_stopping();
    gate_open("g");
    assert_exit(job_wait(shutdown), 0);
    assert_contains(sh_ok("tf-cli list"), "hold");
    assert_contains(sh_ok("tf-cli status 2"), "hold");
    sh_ok("tf-cli logs 2 && tf-cli cancel 1 && tf-cli queue list && tf-cli key list");
    assert_string_equal(column_of("tf-cli list --json", "state"), "succeeded queued");
    sh_ok("tf-cli wait 2");
    assert_true(file_exists("ran"));
}

TEST(now_cancels_what_runs_and_tells_those_who_wait)
{
    start_one_running_and_one_queued();
    job *run = job_sh("tf-cli run -- true");
    WAIT_UNTIL(sh("tf-cli status 3").status == 0);
    sh_ok("tf-cli shutdown --now");
    assert_contains(assert_exit(job_wait(run), 75).err, "stored");
    assert_string_equal(column_of("tf-cli list --json", "reason"), "shutdown null null");
    assert_false(file_exists("ran"));
}

TEST(a_shutdown_timeout_turns_into_now)
{
    start_one_running_and_one_queued();
    sh_ok("tf-cli shutdown --timeout 50ms");
    assert_string_equal(column_of("tf-cli list --json", "state"), "cancelled queued");
}

TEST(ctrl_c_on_a_foreground_server_lets_running_tasks_finish)
{
    job *server = job_on_terminal("tf-server");
    WAIT_UNTIL(server_pid() != 0);
    submit_held("", "g");
    job_type(server, "\x03");
    await_stopping();
    gate_open("g");
    assert_exit(job_wait(server), 0);
    assert_string_equal(state_of("1"), "succeeded");
}

static void assert_run_outlives(void (*disturb)(void))
{
    gate_create("g");
    job *run = job_sh("tf-cli run --shell -- 'echo before; hold g; echo after; exit 7'");
    WAIT_UNTIL(contains(job_out(run), "before"));
    const pid_t first = server_pid();
    disturb();
    gate_open("g");
    assert_string_equal(assert_exit(job_wait(run), 7).out, "before\nafter\n");
    assert_int_not_equal(server_pid(), first);
    assert_int_equal(gate_arrivals("g"), 1);
}

static void restart(void)
{
    sh_ok("tf-cli restart");
}

TEST(run_gets_the_true_result_across_a_restart)
{
    assert_run_outlives(restart);
}

TEST(run_gets_the_true_result_when_the_server_is_killed)
{
    assert_run_outlives(server_kill);
}

TEST(a_follower_does_not_undo_a_shutdown_when_it_turns_to_the_next_task)
{
    gate_create("g");
    sh_ok("tf-cli map --detach -j 1 -- sh -c {} ::: 'echo started; hold g' 'touch ran'");
    job *follower = job_sh("tf-cli logs --follow batch:1");
    WAIT_UNTIL(contains(job_out(follower), "started"));
    process_freeze(job_pid(follower));
    sh_ok("tf-cli shutdown --now");
    job_signal(follower, SIGCONT);
    assert_exit(job_wait(follower), 75);
    assert_false(file_exists("ran"));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(a_server_keeps_neither_the_lock_nor_the_pipe_of_its_starter),
        CASE(shutdown_succeeds_and_starts_nothing_if_no_server_runs),
        CASE(shutdown_finishes_the_work_and_refuses_more),
        CASE(finish_running_leaves_tasks_on_hold_until_someone_waits),
        CASE(now_cancels_what_runs_and_tells_those_who_wait),
        CASE(a_shutdown_timeout_turns_into_now),
        CASE(ctrl_c_on_a_foreground_server_lets_running_tasks_finish),
        CASE(run_gets_the_true_result_across_a_restart),
        CASE(run_gets_the_true_result_when_the_server_is_killed),
        CASE(a_follower_does_not_undo_a_shutdown_when_it_turns_to_the_next_task),
    };
    return RUN_TESTS(tests, argc, argv);
}

/* Runners behind a launcher, where that need not be Slurm. */
#include "checks.h"

#include <stdlib.h>

static void launch_with(const char *launcher)
{
    SET_QUEUE(.workers = 1, .launcher = launcher);
}

TEST(tasks_run_behind_a_launcher_that_prints_text_of_its_own)
{
    launch_with("sh -c 'echo Welcome; exec \"$@\"' sh");
    check_large_orders_and_reports();
    check_cancel_kills_the_tree();
    check_time_limit();
}

TEST(launched_tasks_are_adopted_after_a_crash_of_the_server)
{
    launch_with("env");
    check_adoption_after_a_crash();
}

TEST(the_allocations_variables_replace_the_submitters)
{
    launch_with("env SLURM_JOB_ID=2 CUDA_VISIBLE_DEVICES=3 OTHER=launcher");
    setenv("SLURM_JOB_ID", "1", 1);
    setenv("CUDA_VISIBLE_DEVICES", "0,1", 1);
    setenv("OTHER", "submitter", 1);
    assert_string_equal(output_of(queue_sh("echo $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES $OTHER")),
                        "2 3 submitter\n");
}

TEST(a_limit_is_clamped_to_the_runners_own)
{
    launch_with("prlimit --nofile=150:150");
    assert_string_equal(output_of(queue_sh("ulimit -Sn; ulimit -Hn")), "150\n150\n");
}

TEST(a_launcher_that_fails_is_reported_and_harms_no_task)
{
    launch_with("sh -c 'echo no such partition >&2; exit 1'");
    tf_future *task = queue_sh("true");
    assert_contains(await_problem(), "no such partition");
    assert_contains(sh_ok("tf-cli queue list"), "no such partition");
    assert_contains(sh_ok("tf-cli status 1"), "no such partition");
    launch_with("env");
    assert_int_equal(assert_succeeds(task)->attempt, 1);
}

TEST(a_home_that_the_runner_cannot_see_is_reported)
{
    file_write_script("far",
                      "#!/bin/sh\nrunner=$1; shift 2; exec \"$runner\" /no/such/home \"$@\"\n");
    launch_with("./far");
    const tf_future *task = queue_sh("true");
    assert_contains(await_problem(), "must be shared");
    assert_int_equal(task_now(tf_future_id(task))->result.state, TF_QUEUED);
}

TEST(a_killed_runners_task_is_dead_before_it_is_retried)
{
    launch_with("env");
    check_retry_follows_death(false);
}

TEST(a_killed_guardians_task_is_dead_before_it_is_retried)
{
    launch_with("env");
    check_retry_follows_death(true);
}

/* After a CONT, the runner waits a second for the TERM. False if the machine was slower. */
static bool is_lost_to_a_prompt_term(void)
{
    static const char line[] = "kill -CONT $PPID; runner=$PPID; task=$$; "
                               "(while kill -0 $task; do :; done; kill $runner) >/dev/null 2>&1 &";
    const int64_t began_ms = now_ms();
    tf_future *task = queue_sh(line);
    if (await_result(task)->state == TF_SUCCEEDED && now_ms() - began_ms >= 1000)
        return false;
    assert_ends(task, TF_FAILED, TF_REASON_LOST);
    return true;
}

TEST(a_task_that_exits_0_just_before_its_runner_is_told_to_end_is_lost)
{
    launch_with("env");
    WAIT_UNTIL(is_lost_to_a_prompt_term());
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(tasks_run_behind_a_launcher_that_prints_text_of_its_own),
        CASE(launched_tasks_are_adopted_after_a_crash_of_the_server),
        CASE(the_allocations_variables_replace_the_submitters),
        CASE(a_limit_is_clamped_to_the_runners_own),
        CASE(a_launcher_that_fails_is_reported_and_harms_no_task),
        CASE(a_home_that_the_runner_cannot_see_is_reported),
        CASE(a_killed_runners_task_is_dead_before_it_is_retried),
        CASE(a_killed_guardians_task_is_dead_before_it_is_retried),
        CASE(a_task_that_exits_0_just_before_its_runner_is_told_to_end_is_lost),
    };
    return RUN_TESTS(tests, argc, argv);
}

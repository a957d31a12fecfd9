/* Runners behind a launcher, where that need not be Slurm. */
#include "checks.h"

#include <stdlib.h>
#include <sys/stat.h>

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

/* The first runner starts, and each further one does `otherwise`. */
static void launch_only_one(const char *otherwise)
{
    file_write_script("scarce", text("#!/bin/sh\nmkdir taken 2>/dev/null && exec \"$@\"\n"
                                     "echo >> tries; %s\n",
                                     otherwise));
    SET_QUEUE(.workers = 2, .launcher = "./scarce");
}

/* A runner that only its heartbeat woke would need minutes for these. */
TEST(an_idle_runner_is_used_while_another_waits_for_its_allocation)
{
    launch_only_one("exec sleep 999");
    gate_create("g");
    queue_sh("hold g");
    tf_future *last = queue_sh("true");
    WAIT_UNTIL(file_exists("tries"));
    for (int i = 0; i < 100; i++) {
        const tf_dependency after = {.ref = ref_to(last)};
        last = SUBMIT(.argv = ARGV("true"), .queue = "q", .after = &after, .after_count = 1);
    }
    gate_open("g");
    assert_succeeds(last);
}

TEST(a_drain_uses_the_one_runner_that_a_launcher_grants)
{
    launch_only_one("exit 1");
    gate_create("g");
    queue_sh("hold g");
    sh_ok("seq 150 | tf-cli map --detach --queue q -- sh -c 'head -c 30000 /dev/zero' {}");
    WAIT_UNTIL(file_exists("tries") && file_lines("tries") >= 5);
    job *drain = job_sh("tf-cli shutdown");
    gate_open("g");
    assert_exit(job_wait(drain), 0);
    assert_int_equal(stats_now()->counts.succeeded, 151);
}

/* Relays through FIFOs that the runner itself keeps open, as an ssh whose connection is cut. */
static void launch_and_cut_off(void)
{
    file_write_script("relay", "#!/bin/bash\nmkfifo in out || exec \"$@\"\n"
                               "setsid \"$@\" <>in 1<>out &\n"
                               "cat out & echo $! $$ > relays; exec cat > in\n");
    launch_with("./relay");
    gate_create("g");
}

TEST(a_task_can_be_cancelled_after_its_launcher_died_unnoticed_by_the_runner)
{
    launch_and_cut_off();
    tf_future *task = queue_sh("hold g");
    gate_await("g", 1);
    sh_ok("kill $(cat relays)");
    cancel_with_grace(task, -1);
    assert_ends(task, TF_CANCELLED, TF_REASON_CANCEL);
}

TEST(an_idle_runner_leaves_after_its_launcher_died_unnoticed)
{
    launch_and_cut_off();
    assert_succeeds(queue_sh("true"));
    sh_ok("kill $(cat relays)");
    WAIT_UNTIL(processes_named("tf-runner").count == 0);
}

TEST(a_runner_that_missed_the_crash_of_its_server_does_not_hold_its_queue)
{
    launch_and_cut_off();
    assert_succeeds(queue_sh("true"));
    server_crash_and_recover();
    assert_succeeds(queue_sh("true"));
}

TEST(a_launchers_chatter_is_not_kept_in_memory)
{
    launch_with("sh -c 'head -c 20000000 /dev/zero >&2; exec \"$@\"' sh");
    assert_succeeds(queue_sh("true"));
    const char *path =
        sh_ok("find /proc/%d/fd -lname '*runner-stderr*' -printf %%p || true", server_pid());
    struct stat file = {0};
    WAIT_UNTIL(stat(path, &file) == 0 && file.st_blocks < 10000);
    assert_int_equal(file.st_size, 20000000);
}

/* All of it runs in a pid namespace whose bystanders have the pids of the launched processes. */
TEST(a_pid_from_another_namespace_is_not_killed_here)
{
    if (sh("unshare --pid --fork --mount-proc true").status != 0)
        skip();
    file_write_script(
        "scene", "#!/bin/bash -e\nfor i in {1..12}; do setsid sleep 999 & spared+=($!); done\n"
                 "tf-cli queue set q --workers 1 --launcher 'unshare --pid --fork --mount-proc'\n"
                 "tf-cli submit --queue q -- hold g; until [ -e held ]; do sleep 0.01; done\n"
                 "pkill -KILL tf-guardian; tf-cli wait 1 || true; tf-cli shutdown\n"
                 "for pid in ${spared[@]}; do grep -q '^State:.[RSD]' /proc/$pid/status; done\n");
    gate_create("g");
    job *scene = job_sh("unshare --pid --fork --kill-child --mount-proc ./scene");
    gate_await("g", 1);
    sh_ok("touch held");
    assert_exit(job_wait(scene), 0);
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
        CASE(an_idle_runner_is_used_while_another_waits_for_its_allocation),
        CASE(a_drain_uses_the_one_runner_that_a_launcher_grants),
        CASE(a_task_can_be_cancelled_after_its_launcher_died_unnoticed_by_the_runner),
        CASE(an_idle_runner_leaves_after_its_launcher_died_unnoticed),
        CASE(a_runner_that_missed_the_crash_of_its_server_does_not_hold_its_queue),
        CASE(a_launchers_chatter_is_not_kept_in_memory),
        CASE(a_pid_from_another_namespace_is_not_killed_here),
    };
    return RUN_TESTS(tests, argc, argv);
}

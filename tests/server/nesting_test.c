/* A task that waits for tasks of its own is never kept waiting by what waits for it. */
#include "common.h"

static const char *const children[] = {
    "tf-cli run -- echo child",
    "tf-cli run --queue other -- echo child",
    "tf-cli map -j1 -- echo ::: child",
};

static tf_future *parent_at_gate(const char *child)
{
    gate_create("g");
    tf_future *parent = submit_sh(text("hold g && %s", child));
    gate_await("g", 1);
    return parent;
}

static void assert_child_ran(tf_future *parent)
{
    assert_succeeds(parent);
    assert_string_equal(task_output(tf_future_id(parent), TF_STDOUT), "child\n");
}

static void finish_running_with(const char *child)
{
    job *server = server_start("--workers 1");
    assert_ok(TRY_QUEUE("other", .workers = 1));
    tf_future *parent = parent_at_gate(child);
    SUBMIT(.argv = MARK("waiting"));
    assert_status(tf_shutdown(client(), &(tf_shutdown_options){TF_SHUTDOWN_FINISH_RUNNING, 0}, 0),
                  TF_TIMED_OUT);
    gate_open("g");
    assert_exit(job_wait(server), 0);
    assert_state(parent, TF_SUCCEEDED);
    assert_string_equal(task_output(tf_future_id(parent), TF_STDOUT), "child\n");
    assert_trail("");
}

TEST(finish_running_lets_a_child_run_on_its_nested_queue)
{
    finish_running_with(children[0]);
}

TEST(finish_running_lets_a_child_run_on_a_named_queue)
{
    finish_running_with(children[1]);
}

TEST(finish_running_lets_a_childs_batch_run)
{
    finish_running_with(children[2]);
}

TEST(a_pause_of_all_queues_lets_the_children_of_running_tasks_run)
{
    server_start("--workers 1");
    tf_future *parent = parent_at_gate(text("%s >/dev/null && %s", children[2], children[0]));
    SUBMIT(.argv = MARK("waiting"));
    assert_ok(tf_queue_pause(client(), NULL));
    gate_open("g");
    sh_ok("tf-cli wait --idle");
    assert_child_ran(parent);
    sh_ok("tf-cli map -j1 --detach -- touch ::: started; tf-cli wait --idle; test ! -e started");
    assert_trail("");
}

TEST(depth_carries_through_a_batchs_own_queue)
{
    server_start("--workers 1");
    assert_string_equal(
        sh_ok("tf-cli run -- tf-cli run -- tf-cli map -j1 -- tf-cli run -- echo ::: child"),
        "child\n");
}

TEST(no_reservation_blocks_the_child_of_a_task_that_holds_the_resource)
{
    server_start("--workers 2");
    assert_ok(TRY_RESOURCE(.name = "m", .amount = 2));
    gate_create("g");
    tf_future *parent =
        SUBMIT(.argv = ARGV("sh", "-c", "hold g && tf-cli run --use m=1 -- echo child"),
               USE("m", 1));
    gate_await("g", 1);
    tf_future *large = SUBMIT(.argv = ARGV("true"), USE("m", 2));
    gate_open("g");
    assert_child_ran(parent);
    assert_succeeds(large);
}

TEST(a_task_that_waits_for_the_parents_slot_reserves_nothing_against_the_child)
{
    server_start("--workers 1");
    assert_ok(TRY_QUEUE("other", .workers = 1));
    assert_ok(TRY_RESOURCE(.name = "m", .amount = 2));
    gate_create("first");
    SUBMIT(.argv = ARGV("hold", "first"), .queue = "other", USE("m", 1));
    gate_await("first", 1);
    tf_future *large = SUBMIT(.argv = ARGV("true"), USE("m", 2));
    tf_future *parent = parent_at_gate("tf-cli run --use m=1 -- echo child");
    gate_open("first");
    gate_open("g");
    assert_child_ran(parent);
    assert_succeeds(large);
}

TEST(a_retried_child_keeps_its_depth)
{
    server_start("--workers 1");
    assert_exit(sh("tf-cli run -- tf-cli run -- sh -c 'test -e ready && tf-cli run -- true'"), 1);
    sh_ok("touch ready; tf-cli wait $(tf-cli retry 2)");
}

TEST(finish_running_leaves_the_children_of_a_task_that_has_ended)
{
    job *server = server_start("--workers 2");
    tf_future *unrelated = occupy(NULL, "unrelated");
    gate_create("g");
    sh_ok("tf-cli run -- sh -c 'for i in 1 2 3 4 5; do tf-cli submit -- hold g; done'");
    gate_await("g", 2);
    assert_status(tf_shutdown(client(), &(tf_shutdown_options){TF_SHUTDOWN_FINISH_RUNNING, 0}, 0),
                  TF_TIMED_OUT);
    gate_open("g");
    WAIT_UNTIL(stats_now()->counts.running == 1);
    gate_open("unrelated");
    assert_exit(job_wait(server), 0);
    assert_state(unrelated, TF_SUCCEEDED);
    assert_int_equal(gate_arrivals("g"), 2);
}

TEST(finish_running_lets_a_task_run_that_a_running_task_has_joined)
{
    job *server = server_start("--workers 1");
    tf_future *parent = parent_at_gate("tf-cli run --queue other --key k -- echo child");
    assert_ok(TRY_QUEUE("other", .workers = 1));
    occupy("other", "first");
    SUBMIT(.argv = ARGV("echo", "child"), .queue = "other", .key = "k");
    assert_status(tf_shutdown(client(), &(tf_shutdown_options){TF_SHUTDOWN_FINISH_RUNNING, 0}, 0),
                  TF_TIMED_OUT);
    gate_open("first");
    gate_open("g");
    assert_exit(job_wait(server), 0);
    assert_state(parent, TF_SUCCEEDED);
}

TEST(the_nested_queues_follow_the_default_queues_pause_and_capacity)
{
    server_start("--workers 1 --capacity 1");
    sh_ok(
        "tf-cli run -- tf-cli run -- true; tf-cli queue pause --all; tf-cli queue resume default");
    sh_ok("tf-cli run -- tf-cli run -- true");
    assert_exit(
        sh("tf-cli run -- sh -ec 'for i in 1 2; do tf-cli submit --delay 1h -- true; done'"), 75);
}

TEST(a_nested_call_reaches_the_home_that_runs_the_task)
{
    server_start("--workers 1");
    const char *keyed = "\"$(command -v tf-cli)\" run --key k -- /bin/sh -c 'printf x >> trail'";
    sh_ok("%s", keyed);
    sh_ok("mkdir sub; TASKFORGE_HOME=../home tf-cli run --cwd sub -- %s", keyed);
    sh_ok("tf-cli run --clean-env --env HOME=\"$HOME\" -- %s", keyed);
    assert_trail("x");
    sh_ok("test ! -e home && test ! -e sub/trail");
}

TEST(a_home_given_in_code_is_the_home_of_nested_calls)
{
    server_start("--workers 1");
    tf_client *own = client_with(&(tf_client_options){.home = test_home()});
    setenv("TASKFORGE_HOME", "/dev/null/home", 1);
    setenv("TASKFORGE_SERVER", "nonsense", 1);
    tf_future *parent = NULL;
    const tf_status status =
        tf_submit(own, &(tf_task_spec){.argv = ARGV("sh", "-c", children[0])}, &parent);
    setenv("TASKFORGE_HOME", test_home(), 1);
    unsetenv("TASKFORGE_SERVER");
    assert_ok(status);
    assert_child_ran(keep_future(parent));
}

TEST(a_task_is_a_parent_only_in_its_own_home_by_whatever_path)
{
    server_start("--workers 1");
    occupy(NULL, "g");
    sh_ok("TASKFORGE_HOME=other tf-cli run --env TASKFORGE_HOME=\"$TASKFORGE_HOME\" -- "
          "tf-cli submit -- true; TASKFORGE_HOME=other tf-cli shutdown");
    assert_string_equal(task_now(2)->queue, "default");
    gate_open("g");
    sh_ok("ln -s ../home link; tf-cli run --env TASKFORGE_HOME=link -- tf-cli submit -- true");
    assert_string_equal(task_now(4)->queue, "nested-1");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(finish_running_lets_a_child_run_on_its_nested_queue),
        CASE(finish_running_lets_a_child_run_on_a_named_queue),
        CASE(finish_running_lets_a_childs_batch_run),
        CASE(a_pause_of_all_queues_lets_the_children_of_running_tasks_run),
        CASE(depth_carries_through_a_batchs_own_queue),
        CASE(no_reservation_blocks_the_child_of_a_task_that_holds_the_resource),
        CASE(a_task_that_waits_for_the_parents_slot_reserves_nothing_against_the_child),
        CASE(a_retried_child_keeps_its_depth),
        CASE(finish_running_leaves_the_children_of_a_task_that_has_ended),
        CASE(finish_running_lets_a_task_run_that_a_running_task_has_joined),
        CASE(the_nested_queues_follow_the_default_queues_pause_and_capacity),
        CASE(a_nested_call_reaches_the_home_that_runs_the_task),
        CASE(a_home_given_in_code_is_the_home_of_nested_calls),
        CASE(a_task_is_a_parent_only_in_its_own_home_by_whatever_path),
    };
    return RUN_TESTS(tests, argc, argv);
}

/* Named queues, changed while they work. */
#include "common.h"

static void hold_many(const char *queue, const char *gate, int count)
{
    gate_create(gate);
    for (int i = 0; i < count; i++)
        SUBMIT(.argv = ARGV("hold", gate), .queue = queue);
}

TEST(queues_do_not_share_workers_or_capacity)
{
    server_start("--workers 1");
    assert_ok(TRY_QUEUE("slow", .workers = 1, .set_capacity = true, .capacity = 1));
    hold_many("slow", "g", 2);
    assert_refused(TRY_SUBMIT(.argv = ARGV("true"), .queue = "slow"), TF_QUEUE_FULL, "slow");
    assert_succeeds(SUBMIT(.argv = ARGV("true")));
    assert_ok(tf_wait_all(client(), "default", PATIENCE_MS, NULL));
    assert_status(tf_wait_all(client(), "slow", 20, NULL), TF_TIMED_OUT);
    assert_int_equal(queue_now("slow")->refused, 1);
    assert_int_equal(queue_now("default")->counts.succeeded, 1);
}

TEST(an_unknown_queue_is_an_error_everywhere)
{
    const tf_selection all = {.all = true, .queue = "typo"};
    assert_refused(TRY_SUBMIT(.argv = ARGV("true"), .queue = "typo"), TF_NOT_FOUND, "typo");
    assert_refused(tf_queue_pause(client(), "typo"), TF_NOT_FOUND, "typo");
    assert_refused(tf_queue_resume(client(), "typo"), TF_NOT_FOUND, "typo");
    assert_refused(tf_queue_remove(client(), "typo"), TF_NOT_FOUND, "typo");
    assert_refused(tf_wait_all(client(), "typo", PATIENCE_MS, NULL), TF_NOT_FOUND, "typo");
    assert_refused(tf_cancel(client(), &all, NULL, NULL), TF_NOT_FOUND, "typo");
    assert_null(queue_now("typo"));
}

TEST(more_workers_take_waiting_tasks_at_once)
{
    server_start("--workers 1");
    hold_many(NULL, "g", 4);
    assert_ok(TRY_QUEUE("default", .workers = 3));
    gate_await("g", 3);
    WAIT_UNTIL(stats_now()->counts.running == 3);
    assert_int_equal(stats_now()->counts.queued, 1);
}

TEST(fewer_workers_harm_no_task_and_start_none_until_below_the_number)
{
    server_start("--workers 3");
    hold_many(NULL, "g", 3);
    gate_await("g", 3);
    hold_many(NULL, "later", 2);
    assert_ok(TRY_QUEUE("default", .workers = 1));
    gate_release("g", 2);
    WAIT_UNTIL(stats_now()->counts.succeeded == 2);
    assert_int_equal(stats_now()->counts.queued, 2);
    assert_int_equal(gate_arrivals("later"), 0);

    gate_release("g", 1);
    gate_await("later", 1);
    WAIT_UNTIL(processes_named("tf-runner").count == 1);
    gate_open("later");
    assert_int_equal(await_all(), 0);
    assert_int_equal(task_now(5)->result.slot, 1);
}

TEST(resizing_under_load_runs_each_task_once_and_never_shares_a_slot)
{
    const char *line = "mkdir slot-$TASKFORGE_SLOT && echo $TASKFORGE_TASK_ID >> ran && "
                       "rmdir slot-$TASKFORGE_SLOT";
    const tf_task_spec *specs = copies_of(&(tf_task_spec){.argv = ARGV("sh", "-c", line)}, 10);
    rng random = rng_seeded(4);
    for (uint64_t round = 0; round < 15; round++) {
        assert_ok(tf_submit_many(client(), specs, 10, NULL, NULL));
        assert_ok(TRY_QUEUE("default", .workers = 1 + rng_below(&random, 6)));
        assert_succeeds(future_of(round * 10 + 3));
    }
    assert_int_equal(await_all(), 0);
    assert_int_equal(file_lines("ran"), 150);
    assert_string_equal(sh_ok("sort ran | uniq -d"), "");
}

TEST(a_smaller_capacity_drops_nothing)
{
    server_start("--workers 1");
    hold_many(NULL, "g", 5);
    assert_ok(TRY_QUEUE("default", .set_capacity = true, .capacity = 1));
    assert_status(TRY_SUBMIT(.argv = ARGV("true")), TF_QUEUE_FULL);
    gate_open("g");
    assert_int_equal(await_all(), 0);
    assert_int_equal(gate_arrivals("g"), 5);
}

TEST(settings_and_a_pause_survive_a_crash)
{
    assert_ok(TRY_QUEUE("night", .workers = 7, .set_capacity = true, .capacity = 70));
    assert_ok(tf_queue_pause(client(), "night"));
    tf_future *waiting = SUBMIT(.argv = MARK("ran"), .queue = "night");
    server_crash_and_recover();
    assert_int_equal(queue_now("night")->workers, 7);
    assert_int_equal(queue_now("night")->capacity, 70);
    assert_waits_for(waiting, "paused");
    assert_trail("");
    assert_ok(tf_queue_resume(client(), "night"));
    assert_succeeds(waiting);
}

TEST(pausing_all_and_waiting_for_idle_drains_the_machine)
{
    server_start("--workers 1");
    assert_ok(TRY_QUEUE("other", .workers = 1));
    tf_future *first = occupy(NULL, "g");
    tf_future *second = occupy("other", "h");
    SUBMIT(.argv = MARK("a"));
    SUBMIT(.argv = MARK("a"), .queue = "other");
    assert_ok(tf_queue_pause(client(), NULL));
    gate_open("g");
    assert_succeeds(first);
    assert_status(tf_wait_idle(client(), NULL, 20), TF_TIMED_OUT);
    gate_open("h");
    assert_ok(tf_wait_idle(client(), NULL, PATIENCE_MS));
    assert_state(second, TF_SUCCEEDED);
    assert_trail("");

    assert_ok(tf_queue_resume(client(), NULL));
    assert_int_equal(await_all(), 0);
    assert_trail("a a ");
}

TEST(cancelling_all_of_one_queue_leaves_the_others)
{
    assert_ok(TRY_QUEUE("doomed", .workers = 1));
    tf_future *bystander = occupy(NULL, "g");
    occupy("doomed", "h");
    for (int i = 0; i < 5; i++)
        SUBMIT(.argv = MARK("doomed"), .queue = "doomed");
    uint64_t count = 0;
    assert_ok(tf_cancel(client(), &(tf_selection){.all = true, .queue = "doomed"}, NULL, &count));
    assert_int_equal(count, 6);
    assert_int_equal(queue_now("doomed")->counts.cancelled, 6);
    assert_state(bystander, TF_RUNNING);
    assert_trail("");
}

TEST(a_queue_can_be_removed_once_its_tasks_have_ended)
{
    assert_ok(TRY_QUEUE("brief", .workers = 1));
    tf_future *holder = occupy("brief", "g");
    assert_refused(tf_queue_remove(client(), "brief"), TF_CONFLICT, "brief");
    gate_open("g");
    assert_succeeds(holder);
    assert_ok(tf_queue_remove(client(), "brief"));
    WAIT_UNTIL(processes_named("tf-runner").count == 0);
    server_crash_and_recover();
    assert_null(queue_now("brief"));
    assert_string_equal(task_of(holder)->queue, "brief");
    assert_status(TRY_SUBMIT(.argv = ARGV("true"), .queue = "brief"), TF_NOT_FOUND);
    assert_int_not_equal(tf_queue_remove(client(), "default"), TF_OK);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(queues_do_not_share_workers_or_capacity),
        CASE(an_unknown_queue_is_an_error_everywhere),
        CASE(more_workers_take_waiting_tasks_at_once),
        CASE(fewer_workers_harm_no_task_and_start_none_until_below_the_number),
        CASE(resizing_under_load_runs_each_task_once_and_never_shares_a_slot),
        CASE(a_smaller_capacity_drops_nothing),
        CASE(settings_and_a_pause_survive_a_crash),
        CASE(pausing_all_and_waiting_for_idle_drains_the_machine),
        CASE(cancelling_all_of_one_queue_leaves_the_others),
        CASE(a_queue_can_be_removed_once_its_tasks_have_ended),
    };
    return RUN_TESTS(tests, argc, argv);
}

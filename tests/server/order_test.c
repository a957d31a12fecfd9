/* Which task goes first: arrival, priority and delay. */
#include "common.h"

#include <stdlib.h>

TEST(tasks_are_taken_in_submission_order)
{
    server_start("--workers 1");
    const char *expected = "";
    for (int i = 0; i < 100; i++) {
        SUBMIT(.argv = MARK(text("%d", i)));
        expected = text("%s%d ", expected, i);
    }
    assert_int_equal(await_all(), 0);
    assert_trail(expected);
}

TEST(higher_priorities_go_first_and_equal_ones_in_order_even_across_a_crash)
{
    static const int32_t levels[] = {INT32_MAX, 7, 0, -1, INT32_MIN};
    server_start("--workers 1");
    occupy(NULL, "g");
    rng random = rng_seeded(2);
    const char *expected[] = {"", "", "", "", ""};
    for (int i = 0; i < 60; i++) {
        const uint32_t level = rng_below(&random, COUNT_OF(levels));
        SUBMIT(.argv = MARK(text("%d", i)), .priority = levels[level]);
        expected[level] = text("%s%d ", expected[level], i);
        if (i == 30)
            server_crash_and_recover();
    }
    gate_open("g");
    assert_int_equal(await_all(), 0);
    assert_trail(
        text("%s%s%s%s%s", expected[0], expected[1], expected[2], expected[3], expected[4]));
}

TEST(a_waiting_tasks_priority_can_be_changed_for_good)
{
    server_start("--workers 1");
    tf_future *running = occupy(NULL, "g");
    tf_future *first = SUBMIT(.argv = MARK("a"));
    SUBMIT(.argv = MARK("b"));
    tf_future *last = SUBMIT(.argv = MARK("c"));
    assert_ok(tf_priority_set(client(), ref_to(first), -5));
    server_crash_and_recover();
    assert_ok(tf_priority_set(client(), ref_to(last), 5));
    assert_int_equal(task_of(last)->priority, 5);
    assert_status(tf_priority_set(client(), ref_to(running), 1), TF_CONFLICT);
    assert_status(tf_priority_set(client(), (tf_ref){.id = 999}, 1), TF_NOT_FOUND);

    gate_open("g");
    assert_int_equal(await_all(), 0);
    assert_trail("c b a ");
    assert_status(tf_priority_set(client(), ref_to(last), 1), TF_CONFLICT);
}

TEST(a_blocked_task_takes_its_new_priority_when_it_is_released)
{
    server_start("--workers 1");
    tf_future *running = occupy(NULL, "g");
    SUBMIT(.argv = MARK("plain"), AFTER(running));
    tf_future *raised = SUBMIT(.argv = MARK("raised"), AFTER(running));
    assert_ok(tf_priority_set(client(), ref_to(raised), 1));
    gate_open("g");
    assert_int_equal(await_all(), 0);
    assert_trail("raised plain ");
}

static void assert_not_early(tf_future *future, int64_t delay_ms)
{
    const int64_t started_at_us = assert_succeeds(future)->started_at_us;
    assert_in_range(started_at_us - task_of(future)->submitted_at_us, (delay_ms - 1) * 1000,
                    INT64_MAX);
}

TEST(a_delayed_task_is_never_early_even_across_a_crash)
{
    assert_not_early(SUBMIT(.argv = ARGV("true"), .delay_ms = 100), 100);
    tf_future *delayed = SUBMIT(.argv = ARGV("true"), .delay_ms = 400);
    server_crash_and_recover();
    assert_not_early(delayed, 400);
}

TEST(a_delayed_task_holds_no_worker_but_counts_against_capacity)
{
    server_start("--workers 1 --capacity 2");
    tf_future *late = SUBMIT(.argv = MARK("late"), .delay_ms = HOUR_MS, .priority = 9);
    assert_succeeds(SUBMIT(.argv = MARK("now")));
    assert_waits_for(late, "delay");
    SUBMIT(.argv = MARK("late"), .delay_ms = HOUR_MS);
    assert_status(TRY_SUBMIT(.argv = MARK("late"), .delay_ms = HOUR_MS), TF_QUEUE_FULL);
    assert_ok(tf_wait_idle(client(), NULL, PATIENCE_MS));
    cancel(late);
    assert_ends(late, TF_CANCELLED, TF_REASON_CANCEL);
    assert_trail("now ");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(tasks_are_taken_in_submission_order),
        CASE(higher_priorities_go_first_and_equal_ones_in_order_even_across_a_crash),
        CASE(a_waiting_tasks_priority_can_be_changed_for_good),
        CASE(a_blocked_task_takes_its_new_priority_when_it_is_released),
        CASE(a_delayed_task_is_never_early_even_across_a_crash),
        CASE(a_delayed_task_holds_no_worker_but_counts_against_capacity),
    };
    return RUN_TESTS(tests, argc, argv);
}

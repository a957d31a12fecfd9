/* The limits that take many tasks or many bytes to reach. No task here is run: they end by being
 * cancelled or skipped, which walks the same graph. */
#include "bounds.h"
#include "common.h"

#include <stdlib.h>

#define MANY 100000

static tf_dependency *each_earlier_task(size_t count)
{
    tf_dependency *edges = keep(calloc(count, sizeof *edges));
    for (size_t i = 0; i < count; i++)
        edges[i].earlier = i + 1;
    return edges;
}

TEST(a_cancel_runs_down_a_chain_of_100000_and_a_retry_rebuilds_it)
{
    assert_ok(tf_queue_pause(client(), NULL));
    tf_task_spec *specs = copies_of(&(tf_task_spec){.argv = ARGV("true")}, MANY);
    const tf_dependency *edges = each_earlier_task(MANY);
    for (size_t i = 1; i < MANY; i++) {
        specs[i].after = &edges[i - 1];
        specs[i].after_count = 1;
    }
    assert_ok(tf_submit_many(client(), specs, MANY, NULL, NULL));
    tf_future *head = future_of(1);
    cancel(head);
    assert_ends(future_of(MANY), TF_FAILED, TF_REASON_DEPENDENCY);
    assert_int_equal(await_all(), MANY);
    assert_ok(tf_retry(client(), ONLY(head), NULL, NULL));
    assert_int_equal(stats_now()->counts.queued, MANY);
}

TEST(a_task_may_have_100000_dependencies)
{
    assert_ok(tf_queue_pause(client(), NULL));
    assert_ok(TRY_QUEUE("last", .workers = 1));
    assert_ok(tf_queue_resume(client(), "last"));
    const tf_task_spec *specs = copies_of(&(tf_task_spec){.argv = ARGV("true")}, MANY + 1);
    assert_ok(tf_submit_many(client(), specs, MANY + 1, NULL, NULL));
    tf_dependency *after = keep(calloc(MANY + 1, sizeof *after));
    for (size_t i = 0; i <= MANY; i++)
        after[i] = (tf_dependency){.ref.id = i + 1, .any = true};

    assert_refused(TRY_SUBMIT(.argv = MARK("over"), .after = after, .after_count = MANY + 1),
                   TF_LIMIT, "dependencies");
    tf_future *last =
        SUBMIT(.argv = MARK("last"), .queue = "last", .after = after, .after_count = MANY);
    server_crash_and_recover();
    assert_state(last, TF_QUEUED);
    assert_ok(tf_cancel(client(), &(tf_selection){.all = true, .queue = "default"}, NULL, NULL));
    assert_succeeds(last);
    assert_trail("last ");
}

TEST(waiting_tasks_may_take_1_gib)
{
    assert_ok(tf_queue_pause(client(), NULL));
    const size_t size = 16 * TF_MIB - 64 * TF_KIB;
    const tf_task_spec spec = {
        .argv = ARGV("true"), .stdin_data = repeated('x', size), .stdin_size = size};
    for (int i = 0; i < 64; i++)
        assert_ok(tf_submit(client(), &spec, NULL));
    assert_refused(tf_submit(client(), &spec, NULL), TF_QUEUE_FULL, "GiB");
    cancel(future_of(1));
    assert_ok(tf_submit(client(), &spec, NULL));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(a_cancel_runs_down_a_chain_of_100000_and_a_retry_rebuilds_it),
        CASE(a_task_may_have_100000_dependencies),
        CASE(waiting_tasks_may_take_1_gib),
    };
    return RUN_TESTS(tests, argc, argv);
}

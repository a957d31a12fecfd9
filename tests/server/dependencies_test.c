/* Tasks that wait for other tasks. */
#include "common.h"

#include <inttypes.h>
#include <stdlib.h>

#define NODES 120
#define EDGES 3

TEST(a_dependant_waits_across_queues_and_a_crash_and_holds_no_worker)
{
    assert_ok(TRY_QUEUE("other", .workers = 1));
    tf_future *first = occupy(NULL, "g");
    tf_future *second = SUBMIT(.argv = MARK("dependant"), .queue = "other", AFTER(first));
    assert_succeeds(SUBMIT(.argv = MARK("free"), .queue = "other"));
    server_crash_and_recover();
    assert_waits_for(second, text("task %" PRIu64, tf_future_id(first)));
    gate_open("g");
    assert_succeeds(second);
    assert_trail("free dependant ");
}

TEST(a_dependant_sees_its_predecessors_result)
{
    for (int i = 0; i < 5; i++) {
        tf_future *first = SUBMIT(.argv = ARGV("true"), .delay_ms = 5);
        const char *id = text("%" PRIu64, tf_future_id(first));
        tf_future *second = SUBMIT(.argv = ARGV("tf-cli", "status", "--json", id), AFTER(first));
        assert_succeeds(second);
        const json_t *seen = parse_json(task_output(tf_future_id(second), TF_STDOUT));
        assert_string_equal(field_text(seen, "state"), "succeeded");
    }
}

TEST(a_failure_skips_dependants_naming_the_cause_but_not_those_after_any)
{
    gate_create("g");
    tf_future *failing = SUBMIT(.argv = ARGV("hold", "g", "1"));
    tf_future *child = SUBMIT(.argv = MARK("child"), AFTER(failing), .retries = 3);
    tf_future *grandchild = SUBMIT(.argv = MARK("grandchild"), AFTER(child));
    tf_future *cleanup = SUBMIT(.argv = MARK("cleanup"), AFTER_ANY(grandchild));
    gate_open("g");
    const tf_result *skipped = assert_ends(child, TF_FAILED, TF_REASON_DEPENDENCY);
    assert_contains(skipped->error, text("task %" PRIu64, tf_future_id(failing)));
    assert_int_equal(skipped->attempt, 0);
    assert_ends(grandchild, TF_FAILED, TF_REASON_DEPENDENCY);
    assert_succeeds(cleanup);
    assert_trail("cleanup ");
}

TEST(a_cancel_skips_dependants_and_leaves_predecessors)
{
    tf_future *first = occupy(NULL, "g");
    tf_future *second = SUBMIT(.argv = MARK("second"), AFTER(first));
    tf_future *third = SUBMIT(.argv = MARK("third"), AFTER(second));
    cancel(second);
    assert_contains(assert_ends(third, TF_FAILED, TF_REASON_DEPENDENCY)->error, "cancel");
    gate_open("g");
    assert_succeeds(first);
    await_all();
    assert_trail("");
}

TEST(a_predecessor_that_has_ended_decides_at_once)
{
    tf_future *good = SUBMIT(.argv = ARGV("true"));
    tf_future *bad = SUBMIT(.argv = ARGV("false"));
    await_all();
    assert_succeeds(SUBMIT(.argv = ARGV("true"), AFTER(good)));
    assert_succeeds(SUBMIT(.argv = ARGV("true"), AFTER_ANY(bad)));
    assert_ends(SUBMIT(.argv = MARK("ran"), AFTER(bad)), TF_FAILED, TF_REASON_DEPENDENCY);
    assert_trail("");
}

TEST(a_key_is_a_predecessor_even_after_pruning)
{
    const tf_ref key = {.kind = TF_REF_KEY, .key = "build"};
    tf_future *build = SUBMIT(.argv = MARK("build"), .key = "build", .delay_ms = 30);
    assert_succeeds(SUBMIT(.argv = MARK("test"), AFTER_REF(key)));
    assert_ok(tf_prune(client(), ONLY(build), NULL, &(tf_pruned){0}));
    assert_succeeds(SUBMIT(.argv = MARK("deploy"), AFTER_REF(key)));
    assert_trail("build test deploy ");
}

TEST(naming_a_predecessor_twice_takes_the_stricter_kind)
{
    gate_create("g");
    tf_future *good = SUBMIT(.argv = ARGV("hold", "g"));
    tf_future *bad = SUBMIT(.argv = ARGV("hold", "g", "1"));
    const tf_dependency after[] = {{.ref = ref_to(good)},
                                   {.ref = ref_to(good)},
                                   {.ref = ref_to(bad), .any = true},
                                   {.ref = ref_to(bad)}};
    tf_future *runs = SUBMIT(.argv = ARGV("true"), .after = after, .after_count = 3);
    tf_future *skipped = SUBMIT(.argv = ARGV("true"), .after = after, .after_count = 4);
    server_crash_and_recover();
    gate_open("g");
    assert_succeeds(runs);
    assert_ends(skipped, TF_FAILED, TF_REASON_DEPENDENCY);
}

TEST(unknown_predecessors_and_cycles_are_refused)
{
    const tf_ref own_key = {.kind = TF_REF_KEY, .key = "self"};
    assert_status(TRY_SUBMIT(.argv = ARGV("true"), AFTER_REF((tf_ref){.id = 1})), TF_NOT_FOUND);
    assert_refused(TRY_SUBMIT(.argv = ARGV("true"), .key = "self", AFTER_REF(own_key)),
                   TF_NOT_FOUND, "self");
    assert_status(TRY_SUBMIT(.argv = ARGV("true"), AFTER_REF(BATCH_REF((tf_batch){.id = 9}))),
                  TF_NOT_FOUND);
    assert_status(
        TRY_SUBMIT(.argv = ARGV("true"), .after = &(tf_dependency){.earlier = 1}, .after_count = 1),
        TF_INVALID);
    assert_int_equal(stats_now()->counts.queued, 0);
}

TEST(a_task_after_a_refused_one_of_the_same_call_is_refused)
{
    const tf_task_spec specs[] = {
        {.argv = MARK("first"), .queue = "typo"},
        {.argv = MARK("second"), .after = &(tf_dependency){.earlier = 1}, .after_count = 1},
    };
    tf_status statuses[2];
    assert_status(tf_submit_many(client(), specs, 2, NULL, statuses), TF_NOT_FOUND);
    assert_int_not_equal(statuses[1], TF_OK);
    await_all();
    assert_trail("");
}

TEST(blocked_tasks_count_against_capacity_though_workers_are_idle)
{
    server_start("--workers 4 --capacity 2");
    tf_future *first = occupy(NULL, "g");
    SUBMIT(.argv = ARGV("true"), AFTER(first));
    SUBMIT(.argv = ARGV("true"), AFTER(first));
    assert_status(TRY_SUBMIT(.argv = ARGV("true"), AFTER(first)), TF_QUEUE_FULL);
}

typedef struct graph {
    tf_task_spec specs[NODES];
    tf_dependency after[NODES][EDGES];
    tf_reason expected[NODES];
} graph;

static graph *random_graph(rng *random)
{
    static const char *const passes[] = {"sh", "-c", "echo $TASKFORGE_TASK_ID >> ran", NULL};
    static const char *const fails[] = {"sh", "-c", "echo $TASKFORGE_TASK_ID >> ran; false", NULL};
    graph *made = keep(calloc(1, sizeof *made));
    for (uint32_t node = 0; node < NODES; node++) {
        const bool failing = rng_one_in(random, 12);
        made->expected[node] = failing ? TF_REASON_EXIT : TF_REASON_NONE;
        made->specs[node] = (tf_task_spec){.argv = failing ? fails : passes,
                                           .priority = (int32_t)rng_below(random, 3),
                                           .after = made->after[node],
                                           .after_count = node ? rng_below(random, EDGES + 1) : 0};
        for (size_t i = 0; i < made->specs[node].after_count; i++) {
            tf_dependency *edge = &made->after[node][i];
            *edge = (tf_dependency){.earlier = 1 + rng_below(random, node),
                                    .any = rng_one_in(random, 3)};
            if (!edge->any && made->expected[edge->earlier - 1] != TF_REASON_NONE)
                made->expected[node] = TF_REASON_DEPENDENCY;
        }
    }
    return made;
}

TEST(a_random_graph_from_one_call_ends_as_the_model_says_through_crashes)
{
    server_start("--workers 3");
    rng random = rng_seeded(5);
    const graph *model = random_graph(&random);
    tf_future *futures[NODES];
    assert_ok(tf_submit_many(client(), model->specs, NODES, futures, NULL));
    size_t runs = 0;
    for (size_t node = 0; node < NODES; node++) {
        const tf_result *result = await_result(keep_future(futures[node]));
        assert_int_equal(result->reason, model->expected[node]);
        if (node % 30 == 0)
            server_crash_and_recover();
        if (result->reason == TF_REASON_DEPENDENCY)
            continue;
        runs++;
        for (size_t i = 0; i < model->specs[node].after_count; i++) {
            const tf_result *before = await_result(futures[model->after[node][i].earlier - 1]);
            assert_true(before->finished_at_us <= result->started_at_us);
        }
    }
    assert_int_equal(file_lines("ran"), runs);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(a_dependant_waits_across_queues_and_a_crash_and_holds_no_worker),
        CASE(a_dependant_sees_its_predecessors_result),
        CASE(a_failure_skips_dependants_naming_the_cause_but_not_those_after_any),
        CASE(a_cancel_skips_dependants_and_leaves_predecessors),
        CASE(a_predecessor_that_has_ended_decides_at_once),
        CASE(a_key_is_a_predecessor_even_after_pruning),
        CASE(naming_a_predecessor_twice_takes_the_stricter_kind),
        CASE(unknown_predecessors_and_cycles_are_refused),
        CASE(a_task_after_a_refused_one_of_the_same_call_is_refused),
        CASE(blocked_tasks_count_against_capacity_though_workers_are_idle),
        CASE(a_random_graph_from_one_call_ends_as_the_model_says_through_crashes),
    };
    return RUN_TESTS(tests, argc, argv);
}

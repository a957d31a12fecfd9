/* Submits many tasks through the library, times them from the first submission to the goal, and
 * then checks every one. Each call's tasks are described while the clock runs, as a user's are. */
#include "bench.h"
#include "driver.h"
#include "plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static tf_dependency *edges_of(const plan *work, size_t index, size_t *count)
{
    *count = plan_predecessors(work, index, NULL);
    tf_dependency *edges = bench_allocate(*count, sizeof(tf_dependency));
    plan_predecessors(work, index, edges);
    return edges;
}

static tf_task_spec describe(const plan *work, size_t index)
{
    /* An odd factor keeps keys distinct and scatters them over the index, as hashes would be. */
    const uint64_t scattered = index * UINT64_C(0x9e3779b97f4a7c15);
    tf_task_spec spec = work->spec;
    if (work->key_prefix != NULL)
        spec.key = bench_format("%s%016" PRIx64, work->key_prefix, scattered);
    if (work->queues > 0)
        spec.queue = bench_format("q%zu", index % work->queues);
    if (work->shape != SHAPE_FLAT)
        spec.after = edges_of(work, index, &spec.after_count);
    return spec;
}

static void release(const plan *work, const tf_task_spec *spec)
{
    if (work->key_prefix != NULL)
        free((void *)spec->key);
    if (work->queues > 0)
        free((void *)spec->queue);
    if (work->shape != SHAPE_FLAT)
        free((void *)spec->after);
}

static void submit_in_calls(tf_client *client, const plan *work, tf_future **futures)
{
    tf_task_spec *specs = bench_allocate(work->per_call, sizeof(tf_task_spec));
    for (size_t first = 0; first < work->count; first += work->per_call) {
        const size_t left = work->count - first;
        const size_t count = left < work->per_call ? left : work->per_call;
        for (size_t i = 0; i < count; i++)
            specs[i] = describe(work, first + i);
        must(tf_submit_many(client, specs, count, futures + first, NULL));
        for (size_t i = 0; i < count; i++)
            release(work, &specs[i]);
    }
    free(specs);
}

/* Part of the environment, and changed in place: setenv() is not safe beside other threads. */
static char varying[48] = "BENCH_TASK=";

static void submit_async(tf_client *client, const plan *work, tf_future **futures)
{
    for (size_t i = 0; i < work->count; i++) {
        if (work->vary_env)
            snprintf(varying, sizeof varying, "BENCH_TASK=%zu", i);
        const tf_task_spec spec = describe(work, i);
        must(tf_submit_async(client, &spec, &futures[i]));
        release(work, &spec);
    }
    must(tf_flush(client, TF_FOREVER));
}

static void check(const plan *work, tf_future *const *futures, size_t index)
{
    const tf_receipt receipt = tf_future_receipt(futures[index]);
    if (receipt.id == 0 || receipt.joined != (work->goal == GOAL_ALREADY_DONE))
        errx(1, "task %zu has id %" PRIu64 " and %s", index, receipt.id,
             receipt.joined ? "joined another" : "is new");
    if (work->goal == GOAL_STORED)
        return;
    const tf_result *result = driver_success(futures[index]);
    if (result->stdout_bytes != work->output_bytes)
        errx(1, "task %zu printed %" PRIu64 " bytes", index, result->stdout_bytes);
    size_t count = 0;
    tf_dependency *edges = edges_of(work, index, &count);
    for (size_t i = 0; i < count; i++)
        if (driver_success(futures[edges[i].earlier - 1])->finished_at_us > result->started_at_us)
            errx(1, "task %zu started before task %zu had ended", index, edges[i].earlier - 1);
    free(edges);
}

int main(int argc, char **argv)
{
    plan work;
    plan_parse(&work, argc, argv);
    if (work.vary_env)
        putenv(varying);
    tf_future **futures = bench_allocate(work.count, sizeof(tf_future *));
    tf_client *client = driver_connect();

    const double start = bench_seconds();
    if (work.per_call > 0)
        submit_in_calls(client, &work, futures);
    else
        submit_async(client, &work, futures);
    if (work.goal != GOAL_STORED)
        must(tf_future_wait_all(futures, work.count, TF_FOREVER));
    const double seconds = bench_seconds() - start;

    for (size_t i = 0; i < work.count; i++)
        check(&work, futures, i);
    bench_report("seconds", seconds);
    for (size_t i = 0; i < work.count; i++)
        tf_future_unref(futures[i]);
    free((void *)futures);
    tf_close(client);
    return 0;
}

#include "common.h"

#include <stdlib.h>
#include <string.h>

tf_future *occupy(const char *queue, const char *gate)
{
    gate_create(gate);
    tf_future *holder = SUBMIT(.argv = ARGV("hold", gate), .queue = queue);
    gate_await(gate, 1);
    await_state(tf_future_id(holder), TF_RUNNING);
    return holder;
}

tf_task_spec *copies_of(const tf_task_spec *spec, size_t count)
{
    tf_task_spec *specs = keep(calloc(count, sizeof *specs));
    for (size_t i = 0; i < count; i++)
        specs[i] = *spec;
    return specs;
}

tf_future *future_of(uint64_t id)
{
    tf_future *future = NULL;
    assert_ok(tf_future_open(client(), (tf_ref){.id = id}, &future));
    return keep_future(future);
}

const tf_task *task_of(const tf_future *future)
{
    return task_now(tf_future_id(future));
}

const tf_queue_info *queue_now(const char *name)
{
    const tf_stats *stats = stats_now();
    for (size_t i = 0; i < stats->queue_count; i++)
        if (strcmp(stats->queues[i].name, name) == 0)
            return &stats->queues[i];
    return NULL;
}

void cancel(const tf_future *future)
{
    assert_ok(
        tf_cancel(client(), ONLY(future), &(tf_cancel_options){.timeout_ms = PATIENCE_MS}, NULL));
}

uint64_t await_all(void)
{
    uint64_t unsuccessful = 0;
    assert_ok(tf_wait_all(client(), NULL, 2 * PATIENCE_MS, &unsuccessful));
    return unsuccessful;
}

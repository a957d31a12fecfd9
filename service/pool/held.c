/* The tasks that one worker has handed to its runner, oldest first. */

#include "base/thread.h"
#include "pool/internal.h"

void tf_held_add(tf_worker *worker, tf_live_task *task, tf_holding *holding)
{
    task->holder = worker;
    worker->pool->running_tasks++;
    TF_PUSH(&worker->held, (tf_held){.task = task, .holding = holding});
}

tf_held *tf_held_find(const tf_worker *worker, uint64_t task)
{
    for (size_t i = 0; i < worker->held.count; i++)
        if (worker->held.items[i].task->job.id == task)
            return &worker->held.items[i];
    return NULL;
}

void tf_held_release(tf_worker *worker, tf_held *held, tf_change *change)
{
    held->task->holder = NULL;
    if (change && change->kind == TF_CHANGE_RETURNED)
        tf_pool_expect_back(worker->pool, worker->queue, held->task);
    worker->pool->running_tasks--;
    tf_policy_remove(&worker->pool->policy, &held->task->job);
    tf_holding_release(worker->pool, held->holding);
    const tf_held *last = &worker->held.items[--worker->held.count];
    memmove(held, held + 1, (size_t)(last - held) * sizeof *held);
    if (change)
        tf_changes_append(&worker->changes, change);
}

void tf_pool_stop(tf_live_task *task, Tf__Result__Reason reason, uint64_t grace_ms)
{
    tf_held *held = task->holder ? tf_held_find(task->holder, task->job.id) : NULL;
    if (!held || (held->stop_reason && held->grace_ms <= grace_ms))
        return;
    if (!held->stop_reason)
        held->stop_reason = reason;
    held->grace_ms = grace_ms;
    held->stop_unsent = true;
    task->holder->stops_unsent = true;
    tf_doorbell_ring(task->holder->doorbell);
}

void tf_held_collect_stops(tf_worker *worker, Tf__Order *order, tf_arena *arena)
{
    if (!worker->stops_unsent)
        return;
    worker->stops_unsent = false;
    order->stops = tf_arena_array(arena, worker->held.count, sizeof(Tf__Stop *));
    for (size_t i = 0; i < worker->held.count; i++) {
        tf_held *held = &worker->held.items[i];
        if (!held->stop_unsent)
            continue;
        held->stop_unsent = false;
        Tf__Stop *stop = tf_arena_message(arena, &tf__stop__descriptor);
        stop->task = held->task->job.id;
        stop->grace_ms = held->grace_ms;
        stop->reason = held->stop_reason;
        order->stops[order->n_stops++] = stop;
    }
}

void tf_held_repeat_stops(tf_worker *worker)
{
    for (size_t i = 0; i < worker->held.count; i++) {
        tf_held *held = &worker->held.items[i];
        held->stop_unsent = held->stop_reason != TF__RESULT__REASON__NO_REASON;
        worker->stops_unsent |= held->stop_unsent;
    }
}

/* A task that a running task submits, joins or depends on may be what that task waits for. A
 * shutdown or a pause that waits for the running tasks must therefore let it through, and only it.
 */
#include "ledger/family.h"
#include "ledger/live.h"
#include "ledger/queues.h"
#include "ledger/state.h"

/* Inside the pool. */
static const tf_live_task *find_running(const tf_ledger *ledger, uint64_t id)
{
    const tf_live_task *task = tf_live_find(ledger, id);
    return task && (task->holder || task->unclaimed) ? task : NULL;
}

tf_lineage tf_family_lineage_under(const tf_ledger *ledger, uint64_t parent)
{
    if (!parent)
        return (tf_lineage){0};
    tf_pool_enter(ledger->pool);
    const tf_live_task *task = find_running(ledger, parent);
    tf_pool_leave(ledger->pool);
    if (!task)
        return (tf_lineage){0};
    const tf_lineage above = task->job.lineage;
    return (tf_lineage){.depth = (uint8_t)(above.depth + (above.depth < UINT8_MAX)),
                        .of_holder = above.of_holder || task->job.demand,
                        .wanted = true};
}

/* Inside the pool. It keeps its place, since that follows from its id. */
static void set_wanted(tf_ledger *ledger, tf_live_task *task, bool wanted)
{
    const bool waiting = tf_pool_withdraw(ledger->pool, task);
    task->job.lineage.wanted = wanted;
    if (waiting)
        tf_pool_add(ledger->pool, task->queue->pooled, task);
}

void tf_family_want(tf_ledger *ledger, tf_node node, uint64_t parent)
{
    tf_live_task *task = parent && node > 0 ? tf_live_find(ledger, (uint64_t)node) : NULL;
    if (!task)
        return;
    tf_pool_enter(ledger->pool);
    task->parent = parent;
    set_wanted(ledger, task, true);
    tf_pool_leave(ledger->pool);
    ledger->has_wanted = true;
}

void tf_family_review(tf_ledger *ledger)
{
    if (!ledger->has_wanted || !ledger->attempt_ended ||
        (!ledger->facts.all_paused && ledger->phase != TF_FINISHING_RUNNING))
        return;
    ledger->attempt_ended = false;
    ledger->has_wanted = false;
    tf_pool_enter(ledger->pool);
    for (tf_live_task *task = ledger->tasks; task; task = task->hh.next) {
        if (task->job.lineage.wanted && !find_running(ledger, task->parent))
            set_wanted(ledger, task, false);
        ledger->has_wanted |= task->job.lineage.wanted;
    }
    tf_pool_leave(ledger->pool);
}

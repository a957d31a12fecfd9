/* Retry. It gathers a page of the chosen tasks and those that were skipped after them, checks that
 * all can be admitted, makes every successor, and only then joins them up, since a task can wait
 * for one that is younger than it. If a queue fills up, it stops at what fits. */
#include <stdlib.h>

#include "ledger/admit.h"
#include "ledger/batch.h"
#include "ledger/dependency.h"
#include "ledger/live.h"
#include "ledger/outcome.h"
#include "ledger/queues.h"
#include "ledger/selection.h"
#include "ledger/shutdown.h"
#include "ledger/state.h"
#include "store/keys.h"
#include "store/tasks.h"

enum { PAGE_TASKS = 1000 };

typedef struct candidate {
    uint64_t id;
    uint64_t batch;
    bool named;
    bool skipped;
    bool uses_resources;
    size_t bytes;
    tf_ledger_queue *queue;
    tf_live_task *successor;
    UT_hash_handle hh;
} candidate;

typedef struct plan {
    tf_ledger *ledger;
    tf_call *call;
    const Tf__Selection *selection;
    Tf__RetryResponse *response;
    tf_arena scratch;
    candidate *candidates;
    bool has_batches;
    uint64_t last_earlier_task;
    tf_id_list answers;
    tf_edge_list edges;
} plan;

static candidate *find_candidate(const plan *self, uint64_t id)
{
    candidate *found = NULL;
    HASH_FIND(hh, self->candidates, &id, sizeof id, found);
    return found;
}

static bool read_task(plan *self, uint64_t id, tf_row_detail detail, tf_task_row *row)
{
    tf_arena_reset(&self->scratch);
    return tf_store_find_task(self->ledger->store, id, detail, &self->scratch, row);
}

static bool is_open_to_retry(const tf_task_row *row)
{
    return tf_task_is_unsuccessful(row->state) && !row->superseded_by;
}

static bool was_skipped(const tf_task_row *row)
{
    return row->result->reason == TF__RESULT__REASON__DEPENDENCY;
}

static void add_candidate(plan *self, const tf_task_row *row, bool named)
{
    if (find_candidate(self, row->id))
        return;
    candidate *added = tf_arena_array(&self->call->arena, 1, sizeof *added);
    *added = (candidate){
        .id = row->id, .batch = row->batch, .named = named, .skipped = was_skipped(row)};
    HASH_ADD(hh, self->candidates, id, sizeof added->id, added);
}

static bool choose(plan *self, uint64_t id)
{
    tf_task_row row;
    const bool named = self->selection->n_refs > 0;
    if (!read_task(self, id, TF_ROW_BRIEF, &row))
        return !named || TF_REFUSE(self->call, NOT_FOUND,
                                   "task %" PRIu64 " has been pruned; submit it afresh", id);
    if (named && row.superseded_by)
        TF_PUSH(&self->answers, row.superseded_by);
    else if (named && !tf_task_is_unsuccessful(row.state))
        return TF_REFUSE(self->call, FAILED_PRECONDITION, "task %" PRIu64 " %s: nothing to retry",
                         id, row.state == TF_TASK_SUCCEEDED ? "has succeeded" : "has not ended");
    if (is_open_to_retry(&row) && id <= self->response->horizon &&
        tf_selection_covers(self->selection, row.queue, self->selection->batch))
        add_candidate(self, &row, named);
    return true;
}

/* A batch that will run again is a candidate too, by its node, for the sake of its dependants. */
static void add_batch(plan *self, tf_node node)
{
    if (find_candidate(self, (uint64_t)node))
        return;
    candidate *added = tf_arena_array(&self->call->arena, 1, sizeof *added);
    added->id = (uint64_t)node;
    self->has_batches = true;
    HASH_ADD(hh, self->candidates, id, sizeof added->id, added);
}

static void add_followers(plan *self, const candidate *source)
{
    if (source->batch)
        add_batch(self, tf_batch_node(source->batch));
    tf_store_edges_from(self->ledger->store, (tf_node)source->id, &self->edges);
    for (size_t i = 0; i < self->edges.count; i++) {
        const tf_node target = self->edges.items[i].target;
        tf_task_row row;
        if (target < 0)
            add_batch(self, target);
        else if (!find_candidate(self, (uint64_t)target) &&
                 read_task(self, (uint64_t)target, TF_ROW_BRIEF, &row) && is_open_to_retry(&row) &&
                 was_skipped(&row))
            add_candidate(self, &row, false);
    }
}

static bool would_be_skipped_again(plan *self, uint64_t id)
{
    tf_store_edges_to(self->ledger->store, (tf_node)id, UINT32_MAX, &self->edges);
    for (size_t i = 0; i < self->edges.count; i++) {
        const tf_edge edge = self->edges.items[i];
        const tf_ended source = tf_dependency_state(self->ledger, edge.source);
        if (source.state != TF_TASK_QUEUED && !tf_dependency_is_met(source, edge.any) &&
            !find_candidate(self, (uint64_t)source.node))
            return true;
    }
    return false;
}

static bool can_run_again(plan *self, candidate *next, tf_verdict verdict)
{
    tf_ledger *ledger = self->ledger;
    tf_task_row row;
    if (!read_task(self, next->id, TF_ROW_SPEC, &row))
        return false;
    const Tf__TaskSpec *spec = tf_store_unpack_spec(ledger->store, row.packed_spec, &self->scratch);
    next->bytes = row.packed_spec.len;
    next->uses_resources = spec->n_use > 0;
    if (!(next->queue = tf_queue_require(ledger, row.queue, verdict)) ||
        !tf_admit_check_uses(ledger, spec->use, spec->n_use, verdict))
        return false;
    return tf_queue_is_warm(next->queue->config) == (row.context == 0) ||
           TF_REJECT(verdict, FAILED_PRECONDITION,
                     "queue \"%s\" has gained or lost its warm worker since the task ran",
                     row.queue);
}

/* A task that was named refuses the call if it cannot run. Any other is left, with a note. */
static bool stays(plan *self, candidate *next)
{
    if ((tf_node)next->id < 0 ||
        (next->skipped && !next->named && would_be_skipped_again(self, next->id)))
        return false;
    Tf__Status status = TF__STATUS__INIT;
    tf_arena *arena = &self->call->arena;
    if (can_run_again(self, next, (tf_verdict){&status, arena}))
        return true;
    if (next->named)
        self->call->status = status;
    else if (!self->response->note.len)
        self->response->note = tf_bytes_of_text(
            tf_arena_format(arena, "task %" PRIu64 " and any like it are not retried: %.*s",
                            next->id, TF_BYTES_FORMAT(status.message)));
    return false;
}

static int by_id(const candidate *a, const candidate *b)
{
    return (a->id > b->id) - (a->id < b->id);
}

static bool gather(plan *self)
{
    tf_id_list ids = {0};
    bool ok = tf_selection_page(self->ledger, self->call, self->selection,
                                (tf_task_scan){.state = TF_TASK_FAILED}, PAGE_TASKS, &ids,
                                &self->response->cursor);
    for (size_t i = 0; ok && i < ids.count; i++)
        ok = choose(self, ids.items[i]);
    free(ids.items);
    if (self->selection && self->selection->all &&
        self->response->cursor >= self->response->horizon)
        self->response->cursor = 0;
    /* The list grows as it is walked. */
    for (const candidate *each = self->candidates; ok && each; each = each->hh.next)
        add_followers(self, each);
    HASH_SORT(self->candidates, by_id);
    candidate *each = NULL;
    candidate *next = NULL;
    HASH_ITER (hh, self->candidates, each, next)
        if (ok && !stays(self, each))
            HASH_DEL(self->candidates, each);
    return !tf_call_is_refused(self->call);
}

static bool fits(plan *self, const candidate *next, size_t *bytes)
{
    tf_ledger *ledger = self->ledger;
    tf_ledger_queue *queue = next->queue;
    *bytes += next->bytes;
    queue->planned++;
    queue->planned_at_once +=
        !next->skipped && !next->uses_resources && queue->gate.opening == TF_OPEN;
    if (tf_admit_has_memory(ledger, *bytes) &&
        tf_admit_has_room(ledger, queue, queue->planned, queue->planned_at_once))
        return true;
    tf_arena *arena = &self->call->arena;
    self->response->cursor = 0;
    self->response->full = tf_arena_message(arena, &tf__status__descriptor);
    tf_admit_refuse_for_room(ledger, queue, *bytes, (tf_verdict){self->response->full, arena});
    return false;
}

static void keep_what_fits(plan *self)
{
    size_t bytes = 0;
    candidate *each = NULL;
    candidate *next = NULL;
    HASH_ITER (hh, self->candidates, each, next)
        if (self->response->full || !fits(self, each, &bytes))
            HASH_DEL(self->candidates, each);
    for (tf_ledger_queue *queue = self->ledger->queues; queue; queue = queue->hh.next)
        queue->planned = queue->planned_at_once = 0;
}

static void make_successor(plan *self, candidate *next)
{
    tf_ledger *ledger = self->ledger;
    tf_task_row row;
    if (!read_task(self, next->id, TF_ROW_SPEC, &row))
        return;
    Tf__TaskSpec *spec = tf_store_unpack_spec(ledger->store, row.packed_spec, &self->scratch);
    spec->priority = row.priority;
    tf_key_row key = {0};
    if (!spec->key.len || !tf_store_find_key(ledger->store, spec->key, &self->scratch, &key) ||
        tf_key_state_of(&key) == TF__KEY__STATE__FAILED) {
        const tf_bytes cwd = spec->key.len && row.context
                                 ? tf_store_context_cwd(ledger->store, row.context, &self->scratch)
                                 : (tf_bytes){0};
        const tf_admission admission = {.spec = spec,
                                        .packed_spec = row.packed_spec,
                                        .queue = next->queue,
                                        .context = tf_context_load(ledger, row.context),
                                        .batch = tf_batch_find(ledger, row.batch) ? row.batch : 0,
                                        .record = row.record,
                                        .retry_of = row.id,
                                        .lineage.depth = row.lineage.depth,
                                        .fingerprint = tf_admit_fingerprint(spec, cwd)};
        next->successor = tf_admit(ledger, &admission);
        tf_store_count_context(ledger->store, row.context, 1);
        tf_context_release(ledger, admission.context);
        key.task = next->successor->job.id;
    }
    tf_admit_supersede(ledger, &row, key.task);
    TF_PUSH(&self->answers, key.task);
}

/* Edges from one successor to a younger one form no cycle. Others can, since a key that ran again
 * or a batch may have turned the order round. */
static bool could_close_cycle(const plan *self, tf_node source, tf_node target)
{
    return source >= target || (self->has_batches && source <= (tf_node)self->last_earlier_task);
}

/* The edges that could close a cycle come last, and each only if it does not. */
static void join_up(plan *self, const candidate *next, bool risky)
{
    tf_ledger *ledger = self->ledger;
    tf_live_task *task = next->successor;
    if (!task || tf_task_has_ended(task->facts.state))
        return;
    tf_store_edges_to(ledger->store, (tf_node)next->id, UINT32_MAX, &self->edges);
    tf_ended failed = {0};
    for (size_t i = 0; i < self->edges.count; i++) {
        const tf_edge edge = self->edges.items[i];
        tf_ended source = tf_dependency_state(ledger, edge.source);
        if (risky != could_close_cycle(self, source.node, (tf_node)task->job.id))
            continue;
        if (risky && source.state == TF_TASK_QUEUED &&
            tf_store_reaches(ledger->store, (tf_node)task->job.id, source.node))
            source = (tf_ended){edge.source, TF_TASK_FAILED};
        if (!tf_dependency_add(ledger, task, source, edge.any))
            failed = source;
    }
    if (failed.node)
        tf_outcome_skip(ledger, task, failed);
}

void tf_ledger_retry(tf_ledger *ledger, tf_call *call)
{
    const Tf__RetryRequest *request = call->request;
    Tf__RetryResponse *response = call->response;
    plan self = {
        .ledger = ledger, .call = call, .selection = request->selection, .response = response};
    response->horizon = request->horizon ? request->horizon : ledger->facts.last_task;
    if (tf_shutdown_admits(ledger, call, false) && gather(&self)) {
        keep_what_fits(&self);
        self.last_earlier_task = ledger->facts.last_task;
        for (candidate *next = self.candidates; next; next = next->hh.next)
            make_successor(&self, next);
        for (const candidate *next = self.candidates; next; next = next->hh.next)
            join_up(&self, next, false);
        for (const candidate *next = self.candidates; next; next = next->hh.next)
            join_up(&self, next, true);
        response->n_ids = self.answers.count;
        response->ids = (uint64_t *)(void *)tf_need(
            tf_arena_copy(&call->arena, self.answers.items, self.answers.count * sizeof(uint64_t)));
    }
    HASH_CLEAR(hh, self.candidates);
    tf_arena_free(&self.scratch);
    free(self.answers.items);
    free(self.edges.items);
}

/* Retry. It gathers the chosen tasks and those that were skipped after them, checks that all can
 * be admitted, makes every successor, and only then joins them up, since a task can wait for a
 * batch whose tasks are younger than it. All of that is one transaction. */
#include <stdlib.h>

#include "ledger/internal.h"
#include "pool/launch.h"

typedef struct candidate {
    uint64_t id;
    uint64_t batch;
    tf_ledger_queue *queue;
    tf_live_task *successor;
    UT_hash_handle hh;
} candidate;

typedef struct plan {
    tf_ledger *ledger;
    tf_call *call;
    tf_arena scratch;
    candidate *candidates;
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

static void add_candidate(plan *self, const tf_task_row *row)
{
    if (find_candidate(self, row->id))
        return;
    candidate *added = tf_arena_array(&self->call->arena, 1, sizeof *added);
    *added = (candidate){.id = row->id, .batch = row->batch};
    HASH_ADD(hh, self->candidates, id, sizeof added->id, added);
}

/* A source that is still failed, and would only skip the task again; or NULL. */
static const tf_edge *failed_source(plan *self, uint64_t id)
{
    tf_store_edges_to(self->ledger->store, (tf_node)id, UINT32_MAX, &self->edges);
    for (size_t i = 0; i < self->edges.count; i++) {
        const tf_ended source = tf_dependency_state(self->ledger, self->edges.items[i].source);
        if (source.state != TF_TASK_QUEUED &&
            !tf_dependency_is_met(source, self->edges.items[i].any))
            return &self->edges.items[i];
    }
    return NULL;
}

static bool choose(plan *self, const Tf__Selection *selection, uint64_t id)
{
    tf_task_row row;
    const bool named = selection->n_refs > 0;
    if (!read_task(self, id, TF_ROW_BRIEF, &row))
        return !named || TF_REFUSE(self->call, NOT_FOUND,
                                   "task %" PRIu64 " has been pruned; submit it afresh", id);
    if (named && row.superseded_by)
        TF_PUSH(&self->answers, row.superseded_by);
    else if (named && !tf_task_is_unsuccessful(row.state))
        return TF_REFUSE(self->call, FAILED_PRECONDITION, "task %" PRIu64 " %s: nothing to retry",
                         id, row.state == TF_TASK_SUCCEEDED ? "has succeeded" : "has not ended");
    if (is_open_to_retry(&row) && tf_selection_covers(selection, row.queue, row.batch) &&
        !(selection->all && was_skipped(&row) && failed_source(self, id)))
        add_candidate(self, &row);
    return true;
}

static void add_skipped_after(plan *self, tf_node source)
{
    tf_store_edges_from(self->ledger->store, source, &self->edges);
    for (size_t i = 0; i < self->edges.count; i++) {
        const tf_node target = self->edges.items[i].target;
        tf_task_row row;
        if (target > 0 && !find_candidate(self, (uint64_t)target) &&
            read_task(self, (uint64_t)target, TF_ROW_BRIEF, &row) && is_open_to_retry(&row) &&
            was_skipped(&row))
            add_candidate(self, &row);
    }
}

static int by_id(const candidate *a, const candidate *b)
{
    return (a->id > b->id) - (a->id < b->id);
}

static bool gather(plan *self, const Tf__Selection *selection)
{
    tf_id_list ids = {0};
    uint64_t cursor = 0;
    bool ok = tf_selection_page(self->ledger, self->call, selection,
                                (tf_task_scan){.state = TF_TASK_FAILED}, UINT32_MAX, &ids, &cursor);
    for (size_t i = 0; ok && i < ids.count; i++)
        ok = choose(self, selection, ids.items[i]);
    free(ids.items);
    uint64_t last_batch = 0;
    /* The list grows as it is walked. */
    for (const candidate *next = self->candidates; ok && next; next = next->hh.next) {
        add_skipped_after(self, (tf_node)next->id);
        if (next->batch && next->batch != last_batch)
            add_skipped_after(self, tf_batch_node(last_batch = next->batch));
    }
    HASH_SORT(self->candidates, by_id);
    return ok;
}

static bool check_candidate(plan *self, candidate *next, size_t *bytes)
{
    tf_ledger *ledger = self->ledger;
    const tf_verdict verdict = tf_verdict_of(self->call);
    tf_task_row row;
    if (!read_task(self, next->id, TF_ROW_SPEC, &row))
        return false;
    const Tf__TaskSpec *spec = tf_store_unpack_spec(ledger->store, row.packed_spec, &self->scratch);
    if (!(next->queue = tf_queue_require(ledger, row.queue, verdict)) ||
        !tf_admit_check_uses(ledger, spec->use, spec->n_use, verdict))
        return false;
    if (tf_queue_is_warm(next->queue->config) != (row.context == 0))
        return TF_REJECT(verdict, FAILED_PRECONDITION,
                         "queue \"%s\" has gained or lost its warm worker since task %" PRIu64
                         " ran",
                         row.queue, row.id);
    *bytes += row.packed_spec.len;
    tf_touch_queue(ledger, next->queue);
    return tf_admit_check_room(ledger, next->queue, ++next->queue->planned, *bytes,
                               !was_skipped(&row), verdict);
}

static bool check(plan *self)
{
    size_t bytes = 0;
    bool ok = true;
    for (candidate *next = self->candidates; ok && next; next = next->hh.next)
        ok = check_candidate(self, next, &bytes);
    for (const candidate *next = self->candidates; next && next->queue; next = next->hh.next)
        next->queue->planned = 0;
    return ok;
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
                                        .queue = next->queue,
                                        .context = tf_context_load(ledger, row.context),
                                        .batch = tf_batch_find(ledger, row.batch) ? row.batch : 0,
                                        .record = row.record,
                                        .retry_of = row.id,
                                        .fingerprint = tf_admit_fingerprint(spec, cwd)};
        next->successor = tf_admit(ledger, &admission);
        tf_store_count_context(ledger->store, row.context, 1);
        tf_context_release(ledger, admission.context);
        key.task = next->successor->job.id;
    }
    tf_admit_supersede(ledger, &row, key.task);
    TF_PUSH(&self->answers, key.task);
}

static void join_up(plan *self, const candidate *next)
{
    tf_ledger *ledger = self->ledger;
    tf_store_edges_to(ledger->store, (tf_node)next->id, UINT32_MAX, &self->edges);
    tf_ended failed = {0};
    for (size_t i = 0; i < self->edges.count; i++) {
        const tf_ended source = tf_dependency_state(ledger, self->edges.items[i].source);
        if (!tf_dependency_add(ledger, next->successor, source, self->edges.items[i].any))
            failed = source;
    }
    if (failed.node)
        tf_outcome_skip(ledger, next->successor, failed);
}

void tf_ledger_retry(tf_ledger *ledger, tf_call *call)
{
    Tf__RetryResponse *response = call->response;
    plan self = {.ledger = ledger, .call = call};
    if (tf_shutdown_admits(ledger, call, false) &&
        gather(&self, ((const Tf__RetryRequest *)call->request)->selection) && check(&self)) {
        for (candidate *next = self.candidates; next; next = next->hh.next)
            make_successor(&self, next);
        for (const candidate *next = self.candidates; next; next = next->hh.next)
            if (next->successor)
                join_up(&self, next);
        response->n_ids = self.answers.count;
        response->ids = (uint64_t *)(void *)tf_need(
            tf_arena_copy(&call->arena, self.answers.items, self.answers.count * sizeof(uint64_t)));
    }
    HASH_CLEAR(hh, self.candidates);
    tf_arena_free(&self.scratch);
    free(self.answers.items);
    free(self.edges.items);
}

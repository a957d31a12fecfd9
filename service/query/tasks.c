/* Get, List, ListCompletions and ListKeys. */
#include <inttypes.h>

#include "bounds.h"
#include "query/describe.h"
#include "store/graph.h"
#include "store/queues.h"

enum { PAGE_ROWS = 1000, BRIEF_PAGE_ROWS = 4000 };

typedef struct page {
    const tf_call *call;
    size_t start_bytes;
} page;

static page begin_page(const tf_call *call)
{
    return (page){call, call->arena.total_bytes};
}

static bool is_full(page self)
{
    return self.call->arena.total_bytes - self.start_bytes > 4 * TF_MIB;
}

static Tf__Task *get_one(tf_reader *reader, const Tf__Ref *ref, Tf__GetRequest__Detail detail,
                         tf_arena *arena)
{
    uint64_t id = ref->to_case == TF__REF__TO_TASK ? ref->task : 0;
    tf_key_row key;
    if (ref->to_case == TF__REF__TO_KEY &&
        tf_store_find_key(reader->store, ref->key, arena, &key)) {
        if (key.pruned)
            return tf_describe_pruned_key(&key, arena);
        id = key.task;
    }
    tf_task_row row;
    if (!tf_store_find_task(reader->store, id, tf_row_detail_for(detail), arena, &row)) {
        Tf__Task *unknown = tf_arena_message(arena, &tf__task__descriptor);
        unknown->result = tf_arena_message(arena, &tf__result__descriptor);
        return unknown;
    }
    Tf__Task *task = tf_describe_task(reader, &row, detail, arena);
    if (detail == TF__GET_REQUEST__DETAIL__FULL)
        tf_describe_earlier_attempts(reader, &row, task, arena);
    return task;
}

void tf_query_get(tf_reader *reader, tf_call *call)
{
    const Tf__GetRequest *request = call->request;
    Tf__GetResponse *response = call->response;
    const size_t most =
        request->n_refs < TF_MAX_REFS_PER_CALL ? request->n_refs : TF_MAX_REFS_PER_CALL;
    response->tasks = tf_arena_array(&call->arena, most, sizeof(Tf__Task *));
    for (const page self = begin_page(call); response->n_tasks < most && !is_full(self);) {
        const Tf__Ref *ref = request->refs[response->n_tasks];
        if (ref->to_case != TF__REF__TO_TASK && ref->to_case != TF__REF__TO_KEY) {
            TF_REFUSE(call, INVALID_ARGUMENT, "Get takes tasks and keys only");
            return;
        }
        response->tasks[response->n_tasks++] = get_one(reader, ref, request->detail, &call->arena);
    }
}

static bool check_queue(tf_reader *reader, tf_call *call, const char *queue)
{
    return !*queue || tf_store_has_queue(reader->store, queue) ||
           TF_REFUSE(call, NOT_FOUND, "there is no queue \"%.64s\"; see tf-cli queue list", queue);
}

static bool check_list(tf_reader *reader, tf_call *call, const Tf__ListRequest *request)
{
    tf_batch_row batch;
    if (request->batch && !tf_store_find_batch(reader->store, request->batch, &batch))
        return TF_REFUSE(call, NOT_FOUND, "there is no batch:%" PRIu64, request->batch);
    if ((request->after_record || request->last_record) &&
        (!request->batch || request->newest_first ||
         (request->after_record | request->last_record) > INT64_MAX))
        return TF_REFUSE(call, INVALID_ARGUMENT,
                         "a range of records needs a batch, oldest first, and numbers below 2^63");
    return check_queue(reader, call, request->queue);
}

static bool matches(const tf_task_row *row, Tf__Result__State state, const char *queue)
{
    return (!state || row->result->state == state) && (!*queue || strcmp(row->queue, queue) == 0);
}

static tf_task_scan scan_for(const Tf__ListRequest *request)
{
    /* Most tasks have succeeded, so that state narrows less than a queue does. */
    const bool by_queue = *request->queue && request->state == TF__RESULT__STATE__SUCCEEDED;
    const uint64_t first_past_id = request->after_record ? INT64_MAX : 0;
    return (tf_task_scan){
        .batch = request->batch,
        .state = by_queue ? TF_TASK_UNKNOWN : (tf_task_state)request->state,
        .queue = request->queue,
        .descending = request->newest_first,
        .past_id = request->cursor ? request->cursor->id : first_past_id,
        .past_record = request->cursor ? request->cursor->record : request->after_record,
        .last_record = request->last_record,
    };
}

void tf_query_list(tf_reader *reader, tf_call *call)
{
    const Tf__ListRequest *request = call->request;
    Tf__ListResponse *response = call->response;
    if (!check_list(reader, call, request))
        return;
    const uint32_t limit =
        request->limit && request->limit < PAGE_ROWS ? request->limit : PAGE_ROWS;
    const bool filtered =
        (request->batch != 0) + (request->state != 0) + (*request->queue != 0) > 1;
    tf_task_scan scan = scan_for(request);
    const tf_task_scan start = scan;
    bool more =
        tf_store_scan_tasks(reader->store, &scan, filtered ? PAGE_ROWS : limit, &reader->ids);
    response->tasks = tf_arena_array(&call->arena, limit, sizeof(Tf__Task *));
    uint32_t seen = 0;
    for (const page self = begin_page(call);
         seen < reader->ids.count && response->n_tasks < limit && !is_full(self); seen++) {
        tf_task_row row;
        if (tf_store_find_task(reader->store, reader->ids.items[seen], TF_ROW_SPEC, &call->arena,
                               &row) &&
            matches(&row, request->state, request->queue))
            response->tasks[response->n_tasks++] =
                tf_describe_task(reader, &row, TF__GET_REQUEST__DETAIL__FULL, &call->arena);
    }
    if (seen < reader->ids.count) {
        scan = start;
        more = tf_store_scan_tasks(reader->store, &scan, seen, &reader->ids);
    }
    if (more) {
        response->cursor = tf_arena_message(&call->arena, &tf__cursor__descriptor);
        response->cursor->id = scan.past_id;
        response->cursor->record = scan.past_record;
    }
}

void tf_query_completions(tf_reader *reader, tf_call *call)
{
    const Tf__ListCompletionsRequest *request = call->request;
    Tf__ListCompletionsResponse *response = call->response;
    if (!check_queue(reader, call, request->queue))
        return;
    const Tf__GetRequest__Detail detail =
        request->brief ? TF__GET_REQUEST__DETAIL__RESULT : TF__GET_REQUEST__DETAIL__FULL;
    const uint32_t limit = request->brief ? BRIEF_PAGE_ROWS : PAGE_ROWS;
    if (!request->from_now)
        tf_store_scan_completions(reader->store, request->after_seq, limit, &reader->ids);
    response->tasks = tf_arena_array(&call->arena, reader->ids.count, sizeof(Tf__Task *));
    size_t seen = 0;
    for (const page self = begin_page(call); seen < reader->ids.count && !is_full(self); seen++) {
        tf_task_row row;
        if (!tf_store_find_task(reader->store, reader->ids.items[seen], tf_row_detail_for(detail),
                                &call->arena, &row))
            continue;
        response->seq = row.seq;
        if (matches(&row, TF__RESULT__STATE__NO_STATE, request->queue))
            response->tasks[response->n_tasks++] =
                tf_describe_task(reader, &row, detail, &call->arena);
    }
    response->more = seen < reader->ids.count || seen == limit;
    if (!response->more) {
        const uint64_t last = tf_store_last_seq(reader->store);
        response->seq = request->from_now || last > request->after_seq ? last : request->after_seq;
    }
}

void tf_query_keys(tf_reader *reader, tf_call *call)
{
    const Tf__ListKeysRequest *request = call->request;
    Tf__ListKeysResponse *response = call->response;
    tf_key_row *rows = tf_arena_array(&call->arena, PAGE_ROWS + 1, sizeof *rows);
    size_t count =
        tf_store_scan_keys(reader->store, request->cursor, PAGE_ROWS + 1, &call->arena, rows);
    if (count > PAGE_ROWS)
        response->cursor = rows[--count].name;
    response->keys = tf_arena_array(&call->arena, count, sizeof(Tf__Key *));
    for (size_t i = 0; i < count; i++) {
        const Tf__Key__State state = tf_key_state_of(&rows[i]);
        if (request->state && state != request->state)
            continue;
        Tf__Key *key = tf_arena_message(&call->arena, &tf__key__descriptor);
        key->name = rows[i].name;
        key->state = state;
        key->task = rows[i].task;
        response->keys[response->n_keys++] = key;
    }
}

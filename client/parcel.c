/* Packed messages of one type add up to one message when they are joined, so each task is packed
 * as a request of its own, behind one that holds the context. */
#include "parcel.h"

#include <errno.h>
#include <unistd.h>

#include "rpc.h"

enum { MOST_TASKS = 4096, MOST_TASK_BYTES = 1024 * 1024, ENVELOPE_BYTES = 256 };

/* Returns the array, with room for `needed` items, or NULL. */
static void *grow(void *array, size_t *capacity, size_t needed, size_t item_size)
{
    if (array && needed <= *capacity)
        return array;
    const size_t larger = (needed > *capacity * 2 ? needed : *capacity * 2) + 1;
    void *grown = reallocarray(array, larger, item_size);
    if (grown)
        *capacity = larger;
    return grown;
}

static bool append(tf_parcel *parcel, const Tf__SubmitRequest *part, size_t size)
{
    uint8_t *packed = grow(parcel->packed, &parcel->capacity, parcel->size + size, 1);
    if (!packed)
        return false;
    parcel->packed = packed;
    parcel->size += tf__submit_request__pack(part, packed + parcel->size);
    return true;
}

static tf_status pack_context(tf_parcel *parcel)
{
    char cwd[PATH_MAX];
    parcel->homeless = parcel->client->endpoint.home && !getcwd(cwd, sizeof cwd);
    const tf_status status = tf_wire_context(&parcel->context_arena, parcel->client,
                                             parcel->homeless ? "/" : cwd, &parcel->context);
    if (status != TF_OK)
        return status;
    Tf__SubmitRequest head = TF__SUBMIT_REQUEST__INIT;
    head.context = parcel->context;
    head.batch = parcel->batch;
    head.parent = tf_wire_parent(parcel->client);
    parcel->context_size = tf__submit_request__get_packed_size(&head);
    return append(parcel, &head, parcel->context_size) ? TF_OK : tf_fail_memory();
}

tf_status tf_parcel_new(tf_client *client, uint64_t batch, tf_parcel **parcel)
{
    *parcel = malloc(sizeof **parcel);
    if (!*parcel)
        return tf_fail_memory();
    **parcel = (tf_parcel){.client = client, .batch = batch};
    const tf_status status = pack_context(*parcel);
    if (status != TF_OK) {
        tf_parcel_free(*parcel);
        *parcel = NULL;
    }
    return status;
}

void tf_parcel_free(tf_parcel *parcel)
{
    if (!parcel)
        return;
    for (size_t i = 0; i < parcel->count; i++)
        tf_future_unref(parcel->entries[i].future);
    tf_arena_free(&parcel->context_arena);
    tf_arena_free(&parcel->scratch);
    free(parcel->entries);
    free(parcel->packed);
    free(parcel);
}

bool tf_parcel_is_current(const tf_parcel *parcel)
{
    const Tf__Context *context = parcel->context;
    if (!context)
        return true;
    char cwd[PATH_MAX];
    if (!getcwd(cwd, sizeof cwd)
            ? !parcel->homeless
            : parcel->homeless || !tf_bytes_equal(context->cwd, tf_bytes_of_text(cwd)))
        return false;
    const char *kept = (const char *)context->env.data;
    const char *end = kept + context->env.len;
    for (char **entry = environ; entry && *entry; entry++) {
        if (kept == end || strcmp(kept, *entry) != 0)
            return false;
        kept += strlen(kept) + 1;
    }
    return kept == end;
}

static tf_status add_entry(tf_parcel *parcel, const Tf__SubmitRequest *part, size_t size,
                           tf_future **future)
{
    tf_parcel_entry *entries =
        grow(parcel->entries, &parcel->entry_capacity, parcel->count + 1, sizeof *entries);
    if (!entries)
        return tf_fail_memory();
    parcel->entries = entries;
    tf_future *made = future ? tf_board_new_future(parcel->client) : NULL;
    if ((future && !made) || !append(parcel, part, size)) {
        tf_future_unref(made);
        return tf_fail_memory();
    }
    entries[parcel->count++] = (tf_parcel_entry){.future = made};
    if (future) {
        made->references++;
        *future = made;
    }
    return TF_OK;
}

tf_status tf_parcel_add(tf_parcel *parcel, const tf_task_spec *spec, tf_spec_place place,
                        tf_future **future, bool *added)
{
    *added = false;
    if (parcel->count == MOST_TASKS)
        return TF_OK;
    if (parcel->homeless && tf_spec_needs_directory(spec))
        return tf_fail(TF_INVALID, "the current directory has been removed or its path is too "
                                   "long; change to another, or give the task an absolute one");
    Tf__TaskSpec wire;
    Tf__TaskSpec *tasks = &wire;
    tf_arena_reset(&parcel->scratch);
    tf_status status = tf_spec_to_wire(&parcel->scratch, spec, place, &wire);
    if (status != TF_OK)
        return status;
    Tf__SubmitRequest part = TF__SUBMIT_REQUEST__INIT;
    part.n_tasks = 1;
    part.tasks = &tasks;
    const size_t size = tf__submit_request__get_packed_size(&part);
    if (parcel->context_size + size > TF_MAX_REQUEST_BYTES - ENVELOPE_BYTES)
        return tf_fail(TF_LIMIT, "a task of %zu bytes is past the limit of %zu MiB for a request",
                       parcel->context_size + size, TF_MAX_REQUEST_BYTES / TF_MIB);
    if (parcel->count && parcel->size - parcel->context_size + size > MOST_TASK_BYTES)
        return TF_OK;
    status = add_entry(parcel, &part, size, future);
    *added = status == TF_OK;
    return status;
}

void tf_parcel_refuse(tf_parcel *parcel, tf_status status)
{
    tf_client_lock(parcel->client);
    for (size_t i = 0; i < parcel->count; i++) {
        parcel->entries[i].status = status;
        if (parcel->entries[i].future)
            tf_board_end(parcel->entries[i].future, status, tf_last_error());
    }
    tf_client_unlock(parcel->client);
}

static void take_answer(tf_parcel_entry *entry, const Tf__Answer *answer, uint64_t sent_tick)
{
    tf_future *future = entry->future;
    entry->status = tf_fail_as_told(answer->status);
    if (entry->status != TF_OK) {
        if (future)
            tf_board_end(future, entry->status, tf_last_error());
        return;
    }
    entry->id = answer->id;
    if (!future)
        return;
    future->receipt = (tf_receipt){.id = answer->id,
                                   .joined = answer->joined,
                                   .done = answer->result || answer->pruned,
                                   .differs = answer->differs,
                                   .pruned = answer->pruned};
    if (answer->result)
        tf_board_resolve(future, answer->result);
    else /* a repeated answer leaves out the result of a task that ended long ago */
        tf_board_post(future, answer->joined ? 0 : sent_tick);
}

static tf_status take_answers(tf_parcel *parcel, const Tf__SubmitResponse *response,
                              uint64_t sent_tick, tf_failure *refusal)
{
    tf_status rest = TF_OK;
    tf_client_lock(parcel->client);
    for (size_t i = 0; i < parcel->count; i++) {
        take_answer(&parcel->entries[i], response->answers[i], sent_tick);
        tf_failure_keep(refusal, parcel->entries[i].status);
        if (parcel->entries[i].status == TF_QUEUE_FULL)
            rest = TF_QUEUE_FULL;
    }
    tf_client_unlock(parcel->client);
    tf_client_note(parcel->client, response->note);
    return rest;
}

tf_status tf_parcel_send(tf_parcel *parcel, tf_failure *refusal)
{
    tf_client *client = parcel->client;
    tf_client_lock(client);
    const uint64_t sent_tick = client->board.tick;
    tf_client_unlock(client);
    tf_rpc rpc = {.client = client, .changes = true};
    tf_status status =
        tf_rpc_call_packed(&rpc, "Submit", tf_bytes_of(parcel->packed, parcel->size));
    const Tf__SubmitResponse *response = rpc.reply;
    if (status == TF_OK && response->n_answers == parcel->count)
        return tf_rpc_end(&rpc, take_answers(parcel, response, sent_tick, refusal));
    if (status == TF_OK)
        status = tf_fail_malformed();
    tf_failure_keep(refusal, status);
    tf_parcel_refuse(parcel, status);
    /* The outcome for tasks that are never sent is known. */
    if (status == TF_OUTCOME_UNKNOWN)
        status = rpc.instance ? TF_STORAGE : TF_NO_SERVER;
    return tf_rpc_end(&rpc, status);
}

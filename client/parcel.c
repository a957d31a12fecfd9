/* Packed messages of one type add up to one message when they are joined, so each task is packed
 * as a request of its own, with its context if that is new, behind one that holds the first. */
#include "parcel.h"

#include <unistd.h>

#include "env_share.h"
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

static tf_status take_setting(const tf_client *client, tf_arena *arena, tf_parcel_setting *setting)
{
    char cwd[PATH_MAX];
    setting->homeless = client->endpoint.home && !getcwd(cwd, sizeof cwd);
    return tf_wire_context(arena, client, setting->homeless ? "/" : cwd, &setting->context);
}

static bool same_setting(tf_parcel_setting one, tf_parcel_setting other)
{
    const Tf__Context *a = one.context;
    const Tf__Context *b = other.context;
    if (a == b)
        return true;
    bool same = one.homeless == other.homeless && a->umask == b->umask &&
                tf_bytes_equal(a->cwd, b->cwd) && tf_bytes_equal(a->env, b->env);
    for (size_t i = 0; same && i < a->n_limits; i++)
        same = a->limits[i]->soft == b->limits[i]->soft && a->limits[i]->hard == b->limits[i]->hard;
    return same;
}

static tf_status pack_head(tf_parcel *parcel)
{
    const tf_status status = take_setting(parcel->client, &parcel->setting_arena, &parcel->setting);
    if (status != TF_OK)
        return status;
    Tf__SubmitRequest head = TF__SUBMIT_REQUEST__INIT;
    head.context = parcel->setting.context;
    head.batch = parcel->batch;
    head.parent = parcel->parent;
    parcel->head_size = tf__submit_request__get_packed_size(&head);
    return append(parcel, &head, parcel->head_size) ? TF_OK : tf_fail_memory();
}

tf_status tf_parcel_new(tf_client *client, uint64_t batch, tf_parcel **parcel)
{
    *parcel = malloc(sizeof **parcel);
    if (!*parcel)
        return tf_fail_memory();
    **parcel = (tf_parcel){.client = client, .batch = batch, .parent = tf_wire_parent(client)};
    const tf_status status = pack_head(*parcel);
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
    tf_arena_free(&parcel->setting_arena);
    tf_arena_free(&parcel->scratch);
    free(parcel->entries);
    free(parcel->packed);
    free(parcel);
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

/* Keeps the setting in the scratch arena, as that of the latest task. */
static void keep_setting(tf_parcel *parcel, tf_parcel_setting setting)
{
    const tf_arena spare = parcel->setting_arena;
    parcel->setting_arena = parcel->scratch;
    parcel->scratch = spare;
    parcel->setting = setting;
    parcel->more_contexts++;
}

/* Moves what is new in the context's environment to the task. */
static void share_environment(tf_parcel *parcel, Tf__Context *context, Tf__TaskSpec *task)
{
    const tf_bytes earlier = parcel->setting.context->env;
    const tf_env_split split = tf_env_split_against(context->env, earlier, &parcel->scratch);
    task->own_env = split.own;
    task->own_env_offset = (uint32_t)split.offset;
    context->env = split.shared;
}

static tf_status add_task(tf_parcel *parcel, tf_parcel_setting setting, const tf_task_spec *spec,
                          tf_spec_place place, tf_future **future, bool *added)
{
    if (setting.homeless && tf_spec_needs_directory(spec))
        return tf_fail(TF_INVALID, "the current directory has been removed or its path is too "
                                   "long; change to another, or give the task an absolute one");
    Tf__TaskSpec wire;
    Tf__TaskSpec *tasks = &wire;
    tf_status status = tf_spec_to_wire(&parcel->scratch, spec, place, &wire);
    if (status != TF_OK)
        return status;
    if (setting.context != parcel->setting.context)
        share_environment(parcel, setting.context, &wire);
    const bool changed = !same_setting(setting, parcel->setting);
    wire.context = parcel->more_contexts + changed;
    Tf__SubmitRequest part = TF__SUBMIT_REQUEST__INIT;
    part.n_tasks = 1;
    part.tasks = &tasks;
    part.n_more_contexts = changed;
    part.more_contexts = &setting.context;
    const size_t size = tf__submit_request__get_packed_size(&part);
    if (parcel->count == MOST_TASKS ||
        (parcel->count && parcel->size - parcel->head_size + size > MOST_TASK_BYTES))
        return TF_OK;
    if (parcel->head_size + size > TF_MAX_REQUEST_BYTES - ENVELOPE_BYTES)
        return tf_fail(TF_LIMIT, "a task of %zu bytes is past the limit of %zu MiB for a request",
                       parcel->head_size + size, TF_MAX_REQUEST_BYTES / TF_MIB);
    status = add_entry(parcel, &part, size, future);
    *added = status == TF_OK;
    if (*added && changed)
        keep_setting(parcel, setting);
    return status;
}

tf_status tf_parcel_add(tf_parcel *parcel, const tf_task_spec *spec, tf_spec_place place,
                        tf_future **future, bool *added)
{
    *added = false;
    tf_arena_reset(&parcel->scratch);
    return add_task(parcel, parcel->setting, spec, place, future, added);
}

tf_status tf_parcel_add_later(tf_parcel *parcel, const tf_task_spec *spec, tf_future **future,
                              bool *added)
{
    *added = false;
    if (spec->batch != parcel->batch || tf_wire_parent(parcel->client) != parcel->parent)
        return TF_OK;
    tf_arena_reset(&parcel->scratch);
    tf_parcel_setting now;
    const tf_status status = take_setting(parcel->client, &parcel->scratch, &now);
    return status == TF_OK ? add_task(parcel, now, spec, (tf_spec_place){0}, future, added)
                           : status;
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
    entry->answer = (tf_spec_answer){.id = answer->id, .done = answer->result || answer->pruned};
    if (!future)
        return;
    future->receipt = (tf_receipt){.id = answer->id,
                                   .joined = answer->joined,
                                   .done = entry->answer.done,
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

/* Following a future's output. The last read carries the result, so this needs no events. */
#include "future.h"
#include "rpc.h"

/* Sets the reader's task and position. Leaves the task 0 if there is nothing to read. */
static tf_status locate(tf_future *future, tf_reader *reader)
{
    if (future->resolved && future->status != TF_OK)
        return tf_future_outcome(future);
    const tf_result *result = &future->result;
    const bool one_attempt = future->receipt.joined || result->attempt <= 1;
    if (future->resolved && one_attempt && !result->stdout_bytes && !result->stderr_bytes)
        return TF_OK;
    reader->task = future->receipt.id;
    reader->position = future->followed;
    future->followed = (tf_output_position){0};
    if (!reader->position.attempt && !future->receipt.joined)
        reader->position.attempt = 1;
    /* A submission has engaged the server already, unless that has been shut down since. */
    reader->rpc->engage =
        !future->resolved && !reader->position.offsets[0] && !reader->position.offsets[1];
    return TF_OK;
}

static void conclude(tf_future *future, const tf_reader *reader, tf_status status,
                     const Tf__Result *result)
{
    tf_future *shared = future->leader ? future->leader : future;
    if (status == TF_OK) {
        tf_board_resolve(shared, result);
    } else if (status == TF_ON_HOLD) {
        tf_board_end(shared, status, tf_last_error());
    } else if (status == TF_TIMED_OUT) {
        future->followed = reader->position;
    }
}

tf_status tf_future_follow(tf_future *future, int64_t timeout_ms, tf_output_sink *sink, void *user)
{
    tf_status status = sink ? tf_future_check(future) : tf_fail_missing("the sink");
    if (status != TF_OK)
        return status;
    tf_client *client = future->client;
    tf_rpc rpc = {.client = client, .deadline_us = tf_deadline_of(timeout_ms)};
    if (!tf_future_id(future) && (status = tf_outbox_drain(client, rpc.deadline_us)) != TF_OK)
        return status;
    tf_reader reader = {.rpc = &rpc, .sink = sink, .user = user};
    tf_client_lock(client);
    status = locate(future, &reader);
    tf_client_unlock(client);
    if (!reader.task)
        return status;
    const Tf__Result *result = NULL;
    status = tf_reader_follow(&reader, &result);
    tf_client_lock(client);
    conclude(future, &reader, status, result);
    tf_client_unlock(client);
    return tf_rpc_end(&rpc, status);
}

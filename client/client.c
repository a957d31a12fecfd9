/* Making and closing a client. */
#include "client.h"

#include <stdlib.h>

tf_status tf_client_check(const tf_client *client)
{
    if (tf_forked())
        return TF_FORKED;
    return client ? TF_OK : tf_fail_missing("the client");
}

void tf_client_release(tf_client *client)
{
    if (atomic_fetch_sub(&client->references, 1) != 1)
        return;
    tf_endpoint_free(&client->endpoint);
    pthread_mutex_destroy(&client->outbox.lock);
    pthread_mutex_destroy(&client->lock);
    free(client->last_note);
    free(client);
}

void tf_client_note(tf_client *client, tf_bytes note)
{
    if (!note.len || !client->on_note)
        return;
    char *text = strndup((const char *)note.data, note.len);
    if (!text)
        return;
    tf_client_lock(client);
    const bool repeated = client->last_note && strcmp(client->last_note, text) == 0;
    free(client->last_note);
    client->last_note = strdup(text);
    tf_client_unlock(client);
    if (!repeated)
        client->on_note(text, client->user);
    free(text);
}

void tf_client_pause(tf_client *client, int64_t deadline_us)
{
    while (!client->closed && tf_cond_wait_until(&client->changed, &client->lock, deadline_us))
        continue;
}

static tf_client *new_client(const tf_client_options *options)
{
    enum { DEFAULT_CALL_TIMEOUT_MS = 30000 };
    tf_client *client = malloc(sizeof *client);
    if (!client)
        return NULL;
    *client = (tf_client){
        .references = 1,
        .no_start = options->no_start,
        .one_wait = options->one_wait,
        .call_timeout_ms =
            options->call_timeout_ms ? options->call_timeout_ms : DEFAULT_CALL_TIMEOUT_MS,
        .on_note = options->on_note,
        .user = options->user,
        .outbox = {.lock = PTHREAD_MUTEX_INITIALIZER,
                   .filled = PTHREAD_COND_INITIALIZER,
                   .answered = PTHREAD_COND_INITIALIZER},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .calls = {.client = client, .port = TF_PORT_CALLS},
        .events = {.client = client, .port = TF_PORT_EVENTS},
        .callbacks = {.ready = PTHREAD_COND_INITIALIZER},
    };
    return client;
}

static tf_status connect_first(tf_client *client)
{
    const bool may_start = client->endpoint.home && !client->no_start;
    const int64_t deadline_us = tf_deadline_us(client->call_timeout_ms);
    tf_channel_try_directly(&client->calls, deadline_us);
    tf_absence absence;
    tf_client_lock(client);
    const tf_status status = tf_channel_reach(
        &client->calls, may_start ? TF_REACH_FIRST : TF_REACH_RUNNING, deadline_us, &absence);
    tf_client_unlock(client);
    return status;
}

tf_status tf_connect(const tf_client_options *options, tf_client **client)
{
    if (!client)
        return tf_fail_missing("the place for the client");
    *client = NULL;
    if (tf_forked())
        return TF_FORKED;
    tf_watch_forks();
    const tf_client_options chosen = options ? *options : (tf_client_options){0};
    tf_client *made = new_client(&chosen);
    if (!made)
        return tf_fail_memory();
    tf_status status = tf_endpoint_init(&made->endpoint, &chosen);
    if (status == TF_OK)
        status = tf_channel_open(&made->calls);
    if (status == TF_OK && !chosen.lazy)
        status = connect_first(made);
    if (status == TF_OK)
        *client = made;
    else
        tf_close(made);
    return status;
}

void tf_close(tf_client *client)
{
    if (!client || tf_forked())
        return;
    tf_outbox_close(client);

    tf_client_lock(client);
    client->closed = true;
    tf_channel_interrupt(&client->calls);
    tf_board_end_all(client, TF_CLOSED, "the client was closed before the task ended");
    tf_client_unlock(client);

    tf_channel_close(&client->calls);
    tf_watcher_close(client);
    tf_batch_keeper_close(client);
    tf_callbacks_close(client);
    tf_client_release(client);
}

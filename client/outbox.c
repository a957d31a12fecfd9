#include "outbox.h"

#include <utlist.h>

#include "client.h"

enum { MOST_UNANSWERED_TASKS = 16384, MOST_UNSENT_BYTES = 8 * 1024 * 1024 };

static tf_parcel *take_first(tf_outbox *outbox)
{
    tf_parcel *parcel = outbox->unsent;
    DL_DELETE(outbox->unsent, parcel);
    outbox->unsent_bytes -= parcel->size;
    return parcel;
}

/* Called with the lock held, which it gives up meanwhile. */
static void send_first(tf_outbox *outbox)
{
    tf_parcel *parcel = take_first(outbox);
    const size_t count = parcel->count;
    tf_failure refusal = {0};
    pthread_mutex_unlock(&outbox->lock);
    const tf_status rest = tf_parcel_send(parcel, &refusal);
    tf_parcel_free(parcel);
    pthread_mutex_lock(&outbox->lock);
    tf_failure_keep(&outbox->refusal, tf_failure_raise(&refusal));
    outbox->answered_count += count;
    /* Each of them would wait for the lost server as long again. */
    while (rest == TF_NO_SERVER && outbox->unsent) {
        parcel = take_first(outbox);
        tf_parcel_refuse(parcel,
                         tf_fail(rest, "the task was not sent: the server is out of reach"));
        outbox->answered_count += parcel->count;
        tf_parcel_free(parcel);
    }
    pthread_cond_broadcast(&outbox->answered);
}

static void *sender_main(void *argument)
{
    tf_outbox *outbox = argument;
    pthread_mutex_lock(&outbox->lock);
    while (outbox->unsent || !outbox->closing) {
        if (outbox->unsent)
            send_first(outbox);
        else
            pthread_cond_wait(&outbox->filled, &outbox->lock);
    }
    pthread_mutex_unlock(&outbox->lock);
    return NULL;
}

static tf_status add(tf_client *client, const tf_task_spec *spec, tf_future **future)
{
    tf_outbox *outbox = &client->outbox;
    tf_parcel *parcel = outbox->unsent ? outbox->unsent->prev : NULL;
    bool added = false;
    if (parcel) {
        const size_t size = parcel->size;
        const tf_status status = tf_parcel_add_later(parcel, spec, future, &added);
        outbox->unsent_bytes += parcel->size - size;
        if (status != TF_OK || added)
            return status;
    }
    tf_status status = tf_parcel_new(client, spec->batch, &parcel);
    if (status == TF_OK)
        status = tf_parcel_add(parcel, spec, (tf_spec_place){0}, future, &added);
    if (status != TF_OK) {
        tf_parcel_free(parcel);
        return status;
    }
    DL_APPEND(outbox->unsent, parcel);
    outbox->unsent_bytes += parcel->size;
    pthread_cond_signal(&outbox->filled);
    return TF_OK;
}

tf_status tf_submit_async(tf_client *client, const tf_task_spec *spec, tf_future **future)
{
    if (future)
        *future = NULL;
    tf_status status = tf_client_check(client);
    if (status != TF_OK)
        return status;
    if (!spec)
        return tf_fail_missing("a task's spec");
    tf_outbox *outbox = &client->outbox;
    pthread_mutex_lock(&outbox->lock);
    while (outbox->taken_count - outbox->answered_count >= MOST_UNANSWERED_TASKS ||
           outbox->unsent_bytes >= MOST_UNSENT_BYTES)
        pthread_cond_wait(&outbox->answered, &outbox->lock);
    status =
        outbox->closing ? tf_fail_closed() : tf_thread_start(&outbox->sender, sender_main, outbox);
    if (status == TF_OK)
        status = add(client, spec, future);
    outbox->taken_count += status == TF_OK;
    pthread_mutex_unlock(&outbox->lock);
    return status;
}

tf_status tf_outbox_drain(tf_client *client, int64_t deadline_us)
{
    const tf_status status = tf_client_check(client);
    if (status != TF_OK)
        return status;
    tf_outbox *outbox = &client->outbox;
    pthread_mutex_lock(&outbox->lock);
    const uint64_t taken_count = outbox->taken_count;
    while (outbox->answered_count < taken_count &&
           tf_cond_wait_until(&outbox->answered, &outbox->lock, deadline_us))
        continue;
    const bool drained = outbox->answered_count >= taken_count;
    pthread_mutex_unlock(&outbox->lock);
    return drained ? TF_OK : tf_fail(TF_TIMED_OUT, "some submissions still have no answer");
}

tf_status tf_flush(tf_client *client, int64_t timeout_ms)
{
    tf_status status = tf_outbox_drain(client, tf_deadline_of(timeout_ms));
    if (status != TF_OK)
        return status;
    tf_outbox *outbox = &client->outbox;
    pthread_mutex_lock(&outbox->lock);
    status = tf_failure_raise(&outbox->refusal);
    outbox->refusal.status = TF_OK;
    pthread_mutex_unlock(&outbox->lock);
    return status;
}

void tf_outbox_close(tf_client *client)
{
    tf_outbox *outbox = &client->outbox;
    pthread_mutex_lock(&outbox->lock);
    outbox->closing = true;
    pthread_cond_signal(&outbox->filled);
    pthread_mutex_unlock(&outbox->lock);
    tf_thread_join(&outbox->sender);
}

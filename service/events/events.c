#include "events/events.h"

#include <stdio.h>
#include <string.h>

#include "bounds.h"
#include "clock.h"

enum {
    COMPLETIONS_PER_MESSAGE = 2000,
    /* Every subscriber receives every hello, so when many arrive together they share them. */
    HELLO_SPACING_US_PER_SUBSCRIBER = 50,
};

static void send_event(tf_events *events, const char *prefix, const char *queue, Tf__Event *event)
{
    if (!events->subscribers)
        return;
    char topic[sizeof TF_TOPIC_DONE + TF_MAX_NAME_BYTES + 2];
    const size_t length =
        (size_t)snprintf(topic, sizeof topic, "%s%s%s\n", prefix, queue, *queue ? "/" : "");
    event->instance = events->instance;
    event->store = events->store;
    event->number = events->number;
    nng_msg *message = NULL;
    if (nng_msg_alloc(&message, length + tf__event__get_packed_size(event)) != 0)
        return;
    uint8_t *body = nng_msg_body(message);
    memcpy(body, topic, length);
    tf__event__pack(event, body + length);
    if (nng_sendmsg(events->socket, message, 0) != 0)
        nng_msg_free(message);
}

void tf_events_publish(tf_events *events, const char *queue, uint64_t *previous,
                       Tf__Completion **completions, size_t count)
{
    pthread_mutex_lock(&events->lock);
    for (size_t sent = 0; sent < count; sent += COMPLETIONS_PER_MESSAGE) {
        Tf__Event event = TF__EVENT__INIT;
        event.previous = *previous;
        event.completions = completions + sent;
        event.n_completions =
            count - sent < COMPLETIONS_PER_MESSAGE ? count - sent : COMPLETIONS_PER_MESSAGE;
        *previous = ++events->number;
        send_event(events, TF_TOPIC_DONE, queue, &event);
    }
    pthread_mutex_unlock(&events->lock);
}

static void send_beat(tf_events *events)
{
    Tf__Event event = TF__EVENT__INIT;
    event.farewell = events->farewell;
    events->hello_owed = false;
    events->last_beat_us = tf_monotonic_us();
    send_event(events, TF_TOPIC_BEAT, "", &event);
}

static int64_t next_beat_us(const tf_events *events)
{
    const size_t subscribers = events->subscribers;
    if (!subscribers)
        return TF_NEVER;
    if (events->hello_owed)
        return events->last_beat_us + (int64_t)(subscribers - 1) * HELLO_SPACING_US_PER_SUBSCRIBER;
    return events->last_beat_us + (int64_t)TF_HEARTBEAT_MS * 1000;
}

int64_t tf_events_beat(tf_events *events)
{
    pthread_mutex_lock(&events->lock);
    if (next_beat_us(events) <= tf_monotonic_us())
        send_beat(events);
    const int64_t next_us = next_beat_us(events);
    pthread_mutex_unlock(&events->lock);
    return next_us;
}

void tf_events_say_farewell(tf_events *events, Tf__Event__Farewell farewell)
{
    pthread_mutex_lock(&events->lock);
    events->farewell = farewell;
    send_beat(events);
    pthread_mutex_unlock(&events->lock);
}

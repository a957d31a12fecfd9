/* Publishes what has been committed. PUB/SUB drops messages, so each is numbered, and beats tell a
 * subscriber the latest number. Any thread may call. */
#ifndef TF_EVENTS_H
#define TF_EVENTS_H

#include <nng/nng.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "taskforge.pb-c.h"

typedef struct tf_events {
    nng_socket socket;
    uint64_t instance;
    uint64_t store;
    atomic_size_t subscribers;
    atomic_bool hello_owed;
    pthread_mutex_t lock; /* keeps messages in the order of their numbers */
    uint64_t number;
    int64_t last_beat_us;
    Tf__Event__Farewell farewell;
} tf_events;

/* *previous is the number of this queue's last message, and is brought up to date. */
void tf_events_publish(tf_events *events, const char *queue, uint64_t *previous,
                       Tf__Completion **completions, size_t count);

/* Sends a beat if one is due, and returns when the next will be. */
int64_t tf_events_beat(tf_events *events);

/* Sends a beat with this farewell, which every later beat repeats. */
void tf_events_say_farewell(tf_events *events, Tf__Event__Farewell farewell);

#endif

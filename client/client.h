/* What a client is made of. Its memory lasts until it is closed and its last future is gone. */
#ifndef TF_CLIENT_H
#define TF_CLIENT_H

#include <stdatomic.h>

#include "batch.h"
#include "board.h"
#include "callbacks.h"
#include "channel.h"
#include "outbox.h"
#include "shutdown.h"
#include "watcher.h"

struct tf_client {
    atomic_size_t references;

    /* Fixed by tf_connect(). */
    tf_endpoint endpoint;
    bool no_start;
    bool one_wait;
    uint32_t call_timeout_ms;
    void (*on_note)(const char *note, void *user);
    void *user;

    tf_outbox outbox; /* has a lock of its own, which is taken first */

    /* Guards the rest, and every future. It is never held while waiting for nng. */
    pthread_mutex_t lock;
    pthread_cond_t changed; /* a connection came or went, or a background thread has work */
    bool closed;
    uint64_t instance;    /* of the server that answered last; 0 before any has */
    uint64_t store;       /* that first answered */
    uint32_t unheld_pipe; /* with one_wait, where an answer last came from a server not on hold */
    char *last_note;
    tf_channel calls;
    tf_channel events;
    tf_board board;
    tf_watcher watcher;
    tf_callbacks callbacks;
    tf_batch_keeper keeper;
    tf_shutdown_target stopping;
};

/* TF_OK if a public call may go on: not in a forked child, and `client` is not NULL. */
tf_status tf_client_check(const tf_client *client);

void tf_client_release(tf_client *client);

/* Passes a server's remark to the user, unless it repeats the one before. */
void tf_client_note(tf_client *client, tf_bytes note);

/* With the lock held: sleeps until the deadline, or until the client is closed. */
void tf_client_pause(tf_client *client, int64_t deadline_us);

static inline void tf_client_lock(tf_client *client)
{
    pthread_mutex_lock(&client->lock);
}

static inline void tf_client_unlock(tf_client *client)
{
    pthread_mutex_unlock(&client->lock);
}

#endif

/* One nng socket and its connection to the server, which is made on demand and never behind the
 * library's back. nng's dial takes no deadline, so each attempt runs on a short-lived thread that
 * callers wait for as long as each of them may. The client's lock guards a channel. */
#ifndef TF_CHANNEL_H
#define TF_CHANNEL_H

#include "endpoint.h"
#include "failure.h"
#include "thread.h"

/* What to do when no server listens. */
typedef enum tf_reach {
    TF_REACH_USUAL,          /* start one or, where that is not allowed, wait for one */
    TF_REACH_FIRST,          /* start one, and give up soon if that fails */
    TF_REACH_UNLESS_STOPPED, /* as usual, but give up after a clean shutdown */
    TF_REACH_RUNNING,        /* give up */
    TF_REACH_RETURNING,      /* wait for one */
    TF_REACH_SUCCESSOR,      /* start one, even for a client with no_start */
} tf_reach;

typedef struct tf_channel {
    tf_client *client;
    tf_port port;
    nng_socket socket;
    uint32_t pipe;     /* names the connection; 0 while there is none */
    uint32_t arriving; /* a connection that nng is still setting up */
    pid_t peer;        /* the server's process, if it is one that this process can see */
    bool foreign;      /* the last peer ran as another user */
    bool released;     /* the connection is being given up, or was, on purpose */
    unsigned rebuffs;  /* connections in a row that ended at once, with no answer */
    int64_t connected_us;
    struct tf_exchange *exchanges;
    size_t users; /* threads that are in nng on its behalf */

    bool dialing; /* a detached thread is making an attempt */
    tf_reach reach;
    _Atomic nng_dialer dialer;
    int64_t dial_limit_us;
    tf_failure failure; /* of the last attempt */
    tf_absence absence;
} tf_channel;

tf_status tf_channel_open(tf_channel *channel);

/* Without the lock, before the client is shared. If the server is local and there is time for nng's
 * own limit, tries once on this thread, which spares a short program starting one. */
void tf_channel_try_directly(tf_channel *channel, int64_t deadline_us);

/* Without the lock, once the client is marked as closed. */
void tf_channel_close(tf_channel *channel);

/* The rest are called with the lock held. */

/* Returns once there is a connection. *absence is set on failure. */
tf_status tf_channel_reach(tf_channel *channel, tf_reach reach, int64_t deadline_us,
                           tf_absence *absence);

/* Ends the connection if it is still `pipe`. */
void tf_channel_drop(tf_channel *channel, uint32_t pipe);

/* Hangs up as soon as no call is under way, since a server that stops waits for that. */
void tf_channel_release(tf_channel *channel);

/* Wakes everything that waits on the channel. */
void tf_channel_interrupt(tf_channel *channel);

/* The next of a series of growing pauses between attempts; the first follows 0. */
int64_t tf_longer_pause_us(int64_t pause_us);

#endif

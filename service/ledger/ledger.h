/* The only writer. Its thread takes all pending changes, decides each, commits them in one synced
 * transaction, and only then acts: queues tasks, replies, publishes. Any thread may call. */
#ifndef TF_LEDGER_H
#define TF_LEDGER_H

#include "events/events.h"
#include "pool/pool.h"
#include "query/reader.h"
#include "store/store.h"

typedef struct tf_ledger tf_ledger;

typedef struct tf_ledger_options {
    tf_store *store; /* the ledger's thread uses it from start to stop */
    tf_inbox *inbox;
    tf_pool *pool;
    tf_reader *reader;
    tf_events *events;
    int doorbell; /* rung when tf_ledger_ending() changes */
    tf_host host;
    uint32_t umask;   /* that the server was started with */
    bool background;  /* a client started this server */
    uint32_t workers; /* for the default queue; 0 leaves it */
    bool set_capacity;
    uint64_t capacity;
} tf_ledger_options;

/* From the gentlest on. A request for an earlier one than is under way changes nothing. */
typedef enum tf_phase {
    TF_SERVING,
    TF_YIELDING, /* to another server, or for want of clients; granted only to an unused one */
    TF_DRAINING,
    TF_FINISHING_RUNNING,
    TF_STOPPING_NOW,
    TF_RESTARTING,
    TF_DETACHING, /* as a restart, with no successor */
} tf_phase;

/* Whether running tasks are left to another server. */
static inline bool tf_phase_hands_over(tf_phase phase)
{
    return phase == TF_YIELDING || phase >= TF_RESTARTING;
}

/* Refuses journals of a newer format. Call before anything is written. */
bool tf_ledger_check_journals(void);

/* Loads the store and recovers from the journals. NULL, with the cause logged, on failure. */
tf_ledger *tf_ledger_start(const tf_ledger_options *options);

/* Takes the call, and finishes it. */
void tf_ledger_post(tf_ledger *ledger, tf_call *call);

/* Tells that a connection has ended. */
void tf_ledger_note_hangup(tf_ledger *ledger);

void tf_ledger_request_phase(tf_ledger *ledger, tf_phase phase);

/* TF_SERVING until no task needs this server any more; from then on it refuses changes. */
tf_phase tf_ledger_ending(const tf_ledger *ledger);

bool tf_ledger_is_on_hold(const tf_ledger *ledger);

/* Returns once what was posted has been committed, or has failed to be. */
void tf_ledger_flush(tf_ledger *ledger);

/* The pool must be closed, and nothing more may be posted. Free it once no call is open. */
void tf_ledger_stop(tf_ledger *ledger);
void tf_ledger_free(tf_ledger *ledger);

/* The handlers, which run on that thread. */
void tf_ledger_submit(tf_ledger *ledger, tf_call *call);
void tf_ledger_cancel(tf_ledger *ledger, tf_call *call);
void tf_ledger_retry(tf_ledger *ledger, tf_call *call);
void tf_ledger_set_priority(tf_ledger *ledger, tf_call *call);
void tf_ledger_prune(tf_ledger *ledger, tf_call *call);
void tf_ledger_finish_prune(tf_ledger *ledger, tf_call *call);
void tf_ledger_forget_keys(tf_ledger *ledger, tf_call *call);
void tf_ledger_open_batch(tf_ledger *ledger, tf_call *call);
void tf_ledger_close_batch(tf_ledger *ledger, tf_call *call);
void tf_ledger_set_queue(tf_ledger *ledger, tf_call *call);
void tf_ledger_remove_queue(tf_ledger *ledger, tf_call *call);
void tf_ledger_set_resource(tf_ledger *ledger, tf_call *call);
void tf_ledger_remove_resource(tf_ledger *ledger, tf_call *call);
void tf_ledger_await(tf_ledger *ledger, tf_call *call);
void tf_ledger_stats(tf_ledger *ledger, tf_call *call);
void tf_ledger_shutdown(tf_ledger *ledger, tf_call *call);

#endif

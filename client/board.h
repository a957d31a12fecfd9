/* A client's unresolved futures, by task id. Events resolve them; where an event may have been
 * missed, a future that somebody waits for becomes doubtful, and the watcher asks about it.
 *
 * Ticks order what the client learns. A future is safe to leave to events if the request that
 * showed its task unfinished was sent after the last break in the events. That request may be
 * answered after the task's event, so the ids of completions that matched no future are kept too,
 * in a filter whose false hits cost only a question.
 *
 * Everything here is called with the client's lock held, unless it says otherwise. */
#ifndef TF_BOARD_H
#define TF_BOARD_H

#define HASH_NONFATAL_OOM 1
/* Task ids are consecutive, so their low bits spread as well as any hash. */
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)*(const uint64_t *)(key))
#include <uthash.h>

#include "output.h"
#include "thread.h"
#include "wire.h"

/* A thread that sleeps until a number of futures are resolved. */
typedef struct tf_waiter {
    pthread_cond_t wake;
    size_t remaining;
} tf_waiter;

/* Is told once, and then is no longer in its future's list. */
typedef struct tf_listener {
    struct tf_listener *prev, *next;
    tf_waiter *waiter; /* or, if that is NULL: */
    tf_future_callback *callback;
    void *user;
    tf_future *future;
} tf_listener;

struct tf_future {
    tf_client *client;
    size_t references;
    tf_receipt receipt;
    bool resolved;
    bool wanted;   /* somebody has waited for it */
    bool posted;   /* it is in the table */
    bool doubtful; /* it is in the board's list */
    int fd;
    tf_status status;
    tf_result result;
    char *text; /* holds the result's strings, or the message of another status */
    tf_listener *listeners;
    tf_output_position followed; /* where a tf_future_follow() ran out of time */

    uint64_t known_tick; /* 0 if events cannot be relied on for it */
    /* Only one future of a task is in the table. The others hold a reference to it. */
    tf_future *leader;
    tf_future *followers;
    tf_future *prev, *next; /* among the followers, or the doubtful */
    UT_hash_handle hh;
};

enum { TF_STRAY_SLOTS = 8192 };

typedef struct tf_board {
    tf_future *table;
    tf_future *doubtful;
    size_t wanted_count;
    uint64_t tick;
    uint64_t break_tick;
    uint64_t *strays; /* TF_STRAY_SLOTS ticks, while the watcher runs */
} tf_board;

/* Without the lock. NULL if memory has run out. */
tf_future *tf_board_new_future(tf_client *client);

/* Drops a reference. Returns how many futures were freed, each of which held the client. */
size_t tf_board_drop(tf_future *future);

/* Enters a future whose task was unfinished when a request sent at `sent_tick` was answered. */
void tf_board_post(tf_future *future, uint64_t sent_tick);

/* Somebody waits for the future from now on. */
tf_status tf_board_want(tf_future *future);

/* These do nothing to a future that is resolved. */
void tf_board_listen(tf_future *future, tf_listener *listener);
void tf_board_unlisten(tf_future *future, tf_listener *listener);
void tf_board_resolve(tf_future *future, const Tf__Result *result);
void tf_board_end(tf_future *future, tf_status status, const char *message);

/* Resolves the future if an answer to Get settles it. */
void tf_board_settle(tf_future *future, const Tf__Task *task);

tf_future *tf_board_find(tf_board *board, uint64_t task);
void tf_board_take_completion(tf_board *board, const Tf__Completion *completion);

/* Events may have been missed until now. */
void tf_board_note_break(tf_board *board);

/* Makes every future doubtful, also those that nobody has waited for. */
void tf_board_doubt_all(tf_board *board);

/* Takes up to `most` tasks off the doubtful list, and returns how many. */
size_t tf_board_take_doubtful(tf_board *board, tf_ref *refs, size_t most);

void tf_board_end_all(tf_client *client, tf_status status, const char *message);

#endif

#include "board.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "client.h"

tf_future *tf_board_new_future(tf_client *client)
{
    tf_future *future = malloc(sizeof *future);
    if (!future)
        return NULL;
    *future = (tf_future){.client = client, .references = 1, .fd = -1};
    atomic_fetch_add(&client->references, 1);
    return future;
}

tf_future *tf_board_find(tf_board *board, uint64_t task)
{
    tf_future *future = NULL;
    HASH_FIND(hh, board->table, &task, sizeof task, future);
    return future;
}

static void doubt(tf_board *board, tf_future *future)
{
    if (future->doubtful)
        return;
    if (!board->doubtful)
        pthread_cond_broadcast(&future->client->changed);
    future->doubtful = true;
    DL_APPEND(board->doubtful, future);
}

static void undoubt(tf_board *board, tf_future *future)
{
    if (future->doubtful)
        DL_DELETE(board->doubtful, future);
    future->doubtful = false;
}

/* Takes an unresolved future out of everything that points to it. */
static void withdraw(tf_future *future)
{
    tf_board *board = &future->client->board;
    undoubt(board, future);
    if (future->posted)
        HASH_DELETE(hh, board->table, future);
    else if (future->leader)
        DL_DELETE(future->leader->followers, future);
    future->posted = false;
    board->wanted_count -= future->wanted;
}

size_t tf_board_drop(tf_future *future)
{
    size_t freed = 0;
    for (; future && --future->references == 0; freed++) {
        tf_future *leader = future->leader;
        if (!future->resolved)
            withdraw(future);
        if (future->fd >= 0)
            close(future->fd);
        free(future->text);
        free(future);
        future = leader;
    }
    return freed;
}

void tf_board_listen(tf_future *future, tf_listener *listener)
{
    if (!future->resolved)
        DL_APPEND(future->listeners, listener);
}

void tf_board_unlisten(tf_future *future, tf_listener *listener)
{
    if (!future->resolved)
        DL_DELETE(future->listeners, listener);
}

static void announce(tf_future *future, tf_status status)
{
    withdraw(future);
    future->status = status;
    future->resolved = true;
    if (future->fd >= 0)
        (void)eventfd_write(future->fd, UINT32_MAX);
    while (future->listeners) {
        tf_listener *listener = future->listeners;
        DL_DELETE(future->listeners, listener);
        if (!listener->waiter)
            tf_callbacks_queue(future->client, listener);
        else if (listener->waiter->remaining && --listener->waiter->remaining == 0)
            pthread_cond_signal(&listener->waiter->wake);
    }
}

static bool keep_result(tf_future *future, const Tf__Result *result)
{
    future->result = tf_wire_to_numbers(result);
    const size_t host_size = strlen(result->host);
    if (!host_size && !result->error.len)
        return true;
    char *text = future->text = calloc(1, host_size + result->error.len + 2);
    if (text && host_size)
        future->result.host = memcpy(text, result->host, host_size);
    if (text && result->error.len)
        future->result.error = memcpy(text + host_size + 1, result->error.data, result->error.len);
    return text != NULL;
}

/* With a result, or else with `status` and `message`. Followers go first, and leave the list. */
static void conclude(tf_future *future, const Tf__Result *result, tf_status status,
                     const char *message)
{
    while (!future->resolved) {
        tf_future *next = future->followers ? future->followers : future;
        if (!result)
            next->text = strdup(message);
        announce(next, !result ? status : keep_result(next, result) ? TF_OK : TF_NO_MEMORY);
    }
}

void tf_board_resolve(tf_future *future, const Tf__Result *result)
{
    conclude(future, result, TF_OK, "");
}

void tf_board_end(tf_future *future, tf_status status, const char *message)
{
    conclude(future, NULL, status, message);
}

void tf_board_settle(tf_future *future, const Tf__Task *task)
{
    /* A future made from a key that was pruned already gets the state that the key keeps. */
    if (!task->id || (task->pruned && !future->receipt.pruned)) {
        char message[80];
        (void)snprintf(message, sizeof message, "task %" PRIu64 " has been pruned, with its result",
                       future->receipt.id);
        tf_board_end(future, TF_PRUNED, message);
    } else if (tf_wire_has_ended(task->result)) {
        tf_board_resolve(future, task->result);
    }
}

static bool is_left_to_events(const tf_future *future)
{
    return tf_watcher_hears(future->client) &&
           future->known_tick >= future->client->board.break_tick;
}

static bool is_unasked(const tf_future *future)
{
    return future && !future->doubtful && !is_left_to_events(future);
}

/* A program that waits for its futures in turn would otherwise pay a request for each. */
static void doubt_with_neighbours(tf_board *board, tf_future *future)
{
    enum { EACH_WAY = 2000 };
    if (future->doubtful)
        return;
    doubt(board, future);
    tf_future *next = future->hh.next;
    for (size_t i = 0; i < EACH_WAY && is_unasked(next); i++, next = next->hh.next)
        doubt(board, next);
    next = future->hh.prev;
    for (size_t i = 0; i < EACH_WAY && is_unasked(next); i++, next = next->hh.prev)
        doubt(board, next);
}

/* Returns whether the watcher has to ask about a future that has just become wanted or posted. */
static bool review(tf_future *future)
{
    tf_board *board = &future->client->board;
    if (future->leader) {
        future = future->leader;
        if (future->wanted)
            return false;
        future->wanted = true;
        board->wanted_count++;
    }
    if (!future->posted || is_left_to_events(future))
        return false;
    doubt_with_neighbours(board, future);
    return true;
}

void tf_board_post(tf_future *future, uint64_t sent_tick)
{
    tf_board *board = &future->client->board;
    const uint64_t task = future->receipt.id;
    if (future->client->closed) {
        tf_board_end(future, TF_CLOSED, "the client was closed");
        return;
    }
    future->leader = tf_board_find(board, task);
    if (future->leader) {
        future->leader->references++;
        DL_APPEND(future->leader->followers, future);
    } else {
        HASH_ADD(hh, board->table, receipt.id, sizeof task, future);
        future->posted = future->hh.tbl != NULL;
        if (!future->posted) {
            tf_board_end(future, TF_NO_MEMORY, "out of memory");
            return;
        }
        const bool overtaken = board->strays && board->strays[task % TF_STRAY_SLOTS] > sent_tick;
        future->known_tick = overtaken ? 0 : sent_tick;
    }
    if (future->wanted)
        review(future);
}

tf_status tf_board_want(tf_future *future)
{
    if (future->resolved || future->wanted)
        return TF_OK;
    tf_client *client = future->client;
    const tf_status status = tf_watcher_start(client);
    if (status != TF_OK)
        return status;
    future->wanted = true;
    if (client->board.wanted_count++ == 0 && client->watcher.idle)
        pthread_cond_broadcast(&client->changed);
    if (review(future))
        client->watcher.engage = true;
    return TF_OK;
}

void tf_board_take_completion(tf_board *board, const Tf__Completion *completion)
{
    tf_future *future = tf_board_find(board, completion->task);
    if (!future)
        board->strays[completion->task % TF_STRAY_SLOTS] = ++board->tick;
    else if (completion->result)
        tf_board_resolve(future, completion->result);
}

void tf_board_note_break(tf_board *board)
{
    board->break_tick = ++board->tick;
    for (tf_future *future = board->table; future; future = future->hh.next)
        if (future->wanted)
            doubt(board, future);
}

void tf_board_doubt_all(tf_board *board)
{
    for (tf_future *future = board->table; future; future = future->hh.next) {
        board->wanted_count += !future->wanted;
        future->wanted = true;
        doubt(board, future);
    }
}

size_t tf_board_take_doubtful(tf_board *board, tf_ref *refs, size_t most)
{
    size_t count = 0;
    for (; count < most && board->doubtful; count++) {
        refs[count] = (tf_ref){.kind = TF_REF_TASK, .id = board->doubtful->receipt.id};
        undoubt(board, board->doubtful);
    }
    return count;
}

void tf_board_end_all(tf_client *client, tf_status status, const char *message)
{
    while (client->board.table)
        tf_board_end(client->board.table, status, message);
}

/* Each function here holds the client's lock, except while it sleeps or calls the server. */
#include "watcher.h"

#include <utlist.h>

#include "hold.h"
#include "lookup.h"

enum { RESTART_PAUSE_US = 10000 };

typedef struct {
    tf_client *client;
    int64_t redial_us; /* not before */
    int64_t pause_us;
} watch;

static void end_subscriptions(tf_client *client, tf_status status)
{
    while (client->watcher.doorbells) {
        tf_doorbell *bell = client->watcher.doorbells;
        DL_DELETE(client->watcher.doorbells, bell);
        tf_failure_keep(&bell->ending, status);
    }
    pthread_cond_broadcast(&client->changed);
}

/* The server is out of reach for good, for the reason in this thread's last message. */
static void give_up(tf_client *client, tf_status status, bool shut_down)
{
    if (shut_down)
        status = tf_fail(TF_ON_HOLD, "%s", tf_hold_message);
    tf_board_end_all(client, status, tf_last_error());
    end_subscriptions(client, shut_down ? TF_SHUTTING_DOWN : status);
    client->watcher.engage = false;
}

/* Settles the futures of as many refs as one answer covers, and adds that number to *asked.
 * *held is the instance that is known to be on hold, or 0. */
static tf_status ask(tf_rpc *rpc, const tf_ref *refs, size_t count, size_t *asked, uint64_t *held)
{
    tf_client *client = rpc->client;
    const Tf__GetResponse *page = NULL;
    const uint64_t sent_tick = client->board.tick;
    tf_client_unlock(client);
    const tf_status status = tf_lookup(rpc, refs, count, TF__GET_REQUEST__DETAIL__RESULT, &page);
    tf_client_lock(client);
    if (status != TF_OK)
        return status;
    for (size_t i = 0; i < page->n_tasks; i++) {
        tf_future *future = tf_board_find(&client->board, refs[i].id);
        if (!future)
            continue;
        future->known_tick = rpc->on_hold ? 0 : sent_tick;
        tf_board_settle(future, page->tasks[i]);
        if (rpc->on_hold && *held == rpc->instance)
            tf_board_end(future, TF_ON_HOLD, tf_hold_message);
    }
    *asked += page->n_tasks;
    /* Only an answer made after the hold began is the last word on a task. Futures that nobody has
     * waited for end too, or a program that waits for them one by one would lift the hold. */
    if (rpc->on_hold && *held != rpc->instance) {
        *held = rpc->instance;
        tf_board_doubt_all(&client->board);
    }
    return TF_OK;
}

static void clear_doubts(tf_client *client, uint64_t held)
{
    tf_rpc rpc = {.client = client};
    tf_ref *refs = malloc(TF_LOOKUP_PAGE * sizeof *refs);
    tf_status status = refs ? TF_OK : tf_fail_memory();
    while (status == TF_OK && client->board.doubtful) {
        rpc.engage = client->watcher.engage && !held;
        client->watcher.engage = false;
        const size_t count = tf_board_take_doubtful(&client->board, refs, TF_LOOKUP_PAGE);
        for (size_t asked = 0; status == TF_OK && asked < count;)
            status = ask(&rpc, refs + asked, count - asked, &asked, &held);
    }
    if (status != TF_OK)
        give_up(client, status, tf_hold_barred(&rpc, status));
    if (held && !client->watcher.doorbells) {
        tf_channel_drop(&client->events, client->events.pipe);
        tf_channel_release(&client->calls);
    }
    free(refs);
    tf_rpc_end(&rpc, status);
}

/* A subscription with completions left to fetch hangs up itself when it has them. */
static bool subscriptions_need_server(const tf_client *client)
{
    const tf_doorbell *bell;
    DL_FOREACH (client->watcher.doorbells, bell)
        if (bell->rung)
            return true;
    return false;
}

static void take_farewell(watch *self)
{
    tf_client *client = self->client;
    const bool stopping = client->watcher.farewell == TF__EVENT__FAREWELL__STOPPING;
    client->watcher.farewell = TF__EVENT__FAREWELL__NONE;
    if (stopping) {
        tf_board_doubt_all(&client->board);
        clear_doubts(client, client->watcher.instance);
        if (!subscriptions_need_server(client))
            tf_channel_release(&client->calls);
        end_subscriptions(client, tf_fail(TF_SHUTTING_DOWN, "the server was shut down"));
    } else {
        tf_channel_drop(&client->calls, client->calls.pipe);
    }
    tf_channel_drop(&client->events, client->events.pipe);
    self->redial_us = tf_monotonic_us() + RESTART_PAUSE_US;
}

/* If events cannot be had though calls can, the silence makes the watcher ask now and then. */
static void reconnect(watch *self)
{
    tf_client *client = self->client;
    tf_absence absence;
    const tf_status status = tf_channel_reach(&client->calls, TF_REACH_USUAL,
                                              tf_deadline_us(client->call_timeout_ms), &absence);
    if (status == TF_OK)
        tf_channel_reach(&client->events, TF_REACH_RUNNING, tf_deadline_us(TF_HEARTBEAT_MS),
                         &absence);
    else
        give_up(client, status, absence == TF_ABSENCE_STOPPED);
    self->pause_us = tf_longer_pause_us(self->pause_us);
    self->redial_us = tf_monotonic_us() + self->pause_us;
}

static void take_silence(tf_client *client)
{
    /* A network that has gone dead ends neither connection by itself. */
    if (!client->endpoint.home && tf_watcher_hears(client))
        tf_channel_drop(&client->calls, client->calls.pipe);
    tf_channel_drop(&client->events, client->events.pipe);
    tf_watcher_note_break(client);
    clear_doubts(client, 0);
    client->watcher.silence_us = tf_deadline_us(TF_SILENCE_MS);
}

static void rest(tf_client *client)
{
    client->watcher.engage = false;
    client->watcher.idle = true;
    pthread_cond_wait(&client->changed, &client->lock);
    client->watcher.idle = false;
    if (!client->events.pipe)
        client->watcher.silence_us = tf_deadline_us(TF_SILENCE_MS);
}

static void *watcher_main(void *argument)
{
    tf_client *client = argument;
    tf_watcher *watcher = &client->watcher;
    watch self = {.client = client};
    tf_client_lock(client);
    watcher->silence_us = tf_deadline_us(TF_SILENCE_MS);
    while (!client->closed) {
        const int64_t now_us = tf_monotonic_us();
        const int64_t redial_us = client->events.pipe ? TF_NEVER : self.redial_us;
        if (tf_watcher_hears(client))
            self.pause_us = 0;
        /* An event has answered the new wait, and an older one must not lift a later hold. */
        if (!client->board.doubtful)
            watcher->engage = false;
        if (watcher->farewell != TF__EVENT__FAREWELL__NONE)
            take_farewell(&self);
        else if (!client->board.wanted_count && !watcher->doorbells)
            rest(client);
        else if (client->board.doubtful && tf_watcher_hears(client))
            clear_doubts(client, 0);
        else if (now_us >= watcher->silence_us)
            take_silence(client);
        else if (now_us >= redial_us)
            reconnect(&self);
        else
            tf_cond_wait_until(&client->changed, &client->lock,
                               tf_earlier(watcher->silence_us, redial_us));
    }
    end_subscriptions(client, tf_fail_closed());
    tf_client_unlock(client);
    return NULL;
}

tf_status tf_watcher_start(tf_client *client)
{
    if (client->closed)
        return tf_fail_closed();
    const tf_status status = tf_events_open(client);
    return status == TF_OK ? tf_thread_start(&client->watcher.thread, watcher_main, client)
                           : status;
}

void tf_watcher_close(tf_client *client)
{
    tf_thread_join(&client->watcher.thread);
    tf_channel_close(&client->events);
    nng_aio_free(client->watcher.receiving);
    tf_arena_free(&client->watcher.arena);
    free(client->board.strays);
}

#include "load.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "plan.h"

enum { MAX_BURST = 8, KEYS_IN_PLAY = 6, SUBMISSIONS_PER_NEW_KEY = 6, HUNG_MS = 2 * PATIENCE_MS };

typedef struct submitter {
    load *shared;
    pthread_t thread;
    rng random;
    tf_client *client;
} submitter;

struct load {
    bool may_be_lost;
    atomic_bool stopping;
    atomic_bool stopped;
    atomic_size_t violations;
    atomic_uint keyed_submissions;
    pthread_mutex_t lock; /* over found.told */
    findings found;
    submitter submitters[LOAD_CLIENTS];
    pthread_t watcher;
    tf_client *watcher_client;
    tf_subscription *events;
    _Atomic uint64_t last_seq;
};

typedef struct burst {
    size_t count;
    tf_task_spec specs[MAX_BURST];
    char keys[MAX_BURST][16];
    const char *argv[MAX_BURST][3];
    tf_dependency after[MAX_BURST];
    bool cancelled[MAX_BURST];
    tf_future *futures[MAX_BURST];
} burst;

static bool expect(load *shared, bool holds, uint64_t task, const char *otherwise)
{
    if (!holds) {
        shared->violations++;
        (void)fprintf(stderr, "task %" PRIu64 ": %s\n", task, otherwise);
    }
    return holds;
}

static bool expect_ok(load *shared, tf_status status, uint64_t task)
{
    return expect(shared, status == TF_OK, task, tf_last_error());
}

/* The clients fight over a few keys, and move on together. */
static void compose(submitter *self, burst *next)
{
    *next = (burst){.count = 1 + rng_below(&self->random, MAX_BURST)};
    for (size_t i = 0; i < next->count; i++) {
        tf_task_spec *spec = &next->specs[i];
        next->argv[i][0] = SOAK_TASK;
        *spec = (tf_task_spec){
            .argv = next->argv[i], .retries = rng_one_in(&self->random, 4), .backoff_ms = 1};
        if (rng_one_in(&self->random, 3)) {
            const unsigned oldest = self->shared->keyed_submissions++ / SUBMISSIONS_PER_NEW_KEY;
            (void)snprintf(next->keys[i], sizeof next->keys[i], "key%u",
                           oldest + rng_below(&self->random, KEYS_IN_PLAY));
            spec->key = next->argv[i][1] = next->keys[i];
        } else if (i > 0 && rng_one_in(&self->random, 6)) {
            next->after[i] = (tf_dependency){.earlier = i};
            spec->after = &next->after[i];
            spec->after_count = 1;
        }
        next->cancelled[i] = !spec->key && rng_one_in(&self->random, 12);
    }
}

typedef struct reading {
    char expected;
    size_t matching;
    size_t size;
} reading;

static bool read_piece(uint64_t task, tf_stream stream, const void *data, size_t size, void *user)
{
    (void)task, (void)stream;
    reading *output = user;
    for (size_t i = 0; i < size; i++)
        output->matching += ((const char *)data)[i] == output->expected;
    output->size += size;
    return true;
}

static void check_against_plan(submitter *self, uint64_t task, const tf_result *result)
{
    const plan planned = plan_of(task, result->attempt);
    const bool success = !planned.signal && !planned.exit_code;
    expect(self->shared,
           result->state == (success ? TF_SUCCEEDED : TF_FAILED) &&
               result->signal == planned.signal &&
               (planned.signal || result->exit_code == planned.exit_code),
           task, "its status is not the one it ended with");
    reading output = {.expected = planned.output_byte};
    if (expect_ok(self->shared, tf_output_read(self->client, task, NULL, read_piece, &output),
                  task))
        expect(self->shared, output.size == planned.output_bytes && output.matching == output.size,
               task, "its output is not what it printed");
}

static void check_result(submitter *self, const burst *sent, size_t i, bool *succeeded)
{
    load *shared = self->shared;
    const tf_receipt receipt = tf_future_receipt(sent->futures[i]);
    const tf_result *result = NULL;
    if (!expect_ok(shared, tf_future_wait(sent->futures[i], HUNG_MS, &result), receipt.id))
        return;
    const bool doomed = sent->specs[i].after && !*succeeded;
    *succeeded = result->state == TF_SUCCEEDED;
    if (result->reason == TF_REASON_CANCEL)
        expect(shared, sent->cancelled[i], receipt.id, "it was cancelled unasked");
    else if (doomed || result->reason == TF_REASON_DEPENDENCY)
        expect(shared, doomed && result->reason == TF_REASON_DEPENDENCY, receipt.id,
               "it did not follow its predecessor's result");
    else if (result->reason == TF_REASON_LOST)
        expect(shared, shared->may_be_lost, receipt.id, "it was lost");
    else
        check_against_plan(self, receipt.id, result);
    pthread_mutex_lock(&shared->lock);
    TF_PUSH(&shared->found.told, (testimony){receipt.id, receipt.joined, result->state,
                                             result->reason, result->attempt});
    pthread_mutex_unlock(&shared->lock);
}

static void play(submitter *self, burst *next)
{
    const tf_status status =
        tf_submit_many(self->client, next->specs, next->count, next->futures, NULL);
    if (expect_ok(self->shared, status, 0)) {
        for (size_t i = 0; i < next->count; i++) {
            const tf_ref ref = {.kind = TF_REF_TASK, .id = tf_future_id(next->futures[i])};
            const tf_selection one = {.refs = &ref, .count = 1};
            const tf_cancel_options options = {.no_wait = true};
            if (next->cancelled[i])
                expect_ok(self->shared, tf_cancel(self->client, &one, &options, NULL), ref.id);
        }
        bool succeeded = false;
        for (size_t i = 0; i < next->count; i++)
            check_result(self, next, i, &succeeded);
    }
    for (size_t i = 0; i < next->count; i++)
        tf_future_unref(next->futures[i]);
}

static void *submitter_main(void *argument)
{
    submitter *self = argument;
    load *shared = self->shared;
    while (!shared->stopping && expect_ok(shared, tf_connect(NULL, &self->client), 0)) {
        do {
            burst next;
            compose(self, &next);
            play(self, &next);
        } while (!shared->stopping && !rng_one_in(&self->random, 10));
        tf_close(self->client);
    }
    return NULL;
}

static void *watcher_main(void *argument)
{
    load *shared = argument;
    while (!shared->stopped) {
        const tf_task *task = NULL;
        const tf_status status = tf_subscription_next(shared->events, 20, &task);
        if (status == TF_TIMED_OUT)
            continue;
        if (!expect_ok(shared, status, 0))
            break;
        expect(shared, task->seq == shared->last_seq + 1, task->id, "its event is out of sequence");
        shared->last_seq = task->seq;
        TF_PUSH(&shared->found.published, task->id);
    }
    return NULL;
}

static void stop_submitters(load *shared)
{
    if (atomic_exchange(&shared->stopping, true))
        return;
    for (size_t i = 0; i < LOAD_CLIENTS; i++)
        pthread_join(shared->submitters[i].thread, NULL);
}

static void stop_all(load *shared)
{
    stop_submitters(shared);
    if (atomic_exchange(&shared->stopped, true))
        return;
    pthread_join(shared->watcher, NULL);
    tf_subscription_close(shared->events);
    tf_close(shared->watcher_client);
}

static void release(void *argument)
{
    load *shared = argument;
    stop_all(shared);
    free(shared->found.told.items);
    free(shared->found.published.items);
}

load *load_start(uint64_t seed, bool may_be_lost)
{
    load *shared = keep(malloc(sizeof *shared));
    *shared = (load){.may_be_lost = may_be_lost,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .last_seq = stats_now()->seq};
    assert_ok(tf_connect(NULL, &shared->watcher_client));
    assert_ok(tf_subscribe(shared->watcher_client, NULL, &shared->events));
    assert_int_equal(pthread_create(&shared->watcher, NULL, watcher_main, shared), 0);
    for (size_t i = 0; i < LOAD_CLIENTS; i++) {
        submitter *one = &shared->submitters[i];
        *one = (submitter){.shared = shared, .random = rng_seeded(seed * LOAD_CLIENTS + i)};
        assert_int_equal(pthread_create(&one->thread, NULL, submitter_main, one), 0);
    }
    defer(release, shared);
    return shared;
}

const findings *load_stop(load *running)
{
    stop_submitters(running);
    const uint64_t last_seq = stats_now()->seq;
    WAIT_UNTIL(running->last_seq >= last_seq);
    stop_all(running);
    running->found.violations = running->violations;
    return &running->found;
}

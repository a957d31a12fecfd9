/* Times each library call that reaches the server. The steps run in order, each once on every
 * subject, so a step finds what the steps before it left: a task to cancel, a queue to remove.
 * A figure's name starts with "write:" if the call needs a sync, and otherwise with "read:". */
#include "bench.h"
#include "driver.h"

#include <stdlib.h>
#include <unistd.h>

#define HELD_QUEUE "held"

typedef struct subject {
    tf_client *client;
    const char *const *argv;
    char *name; /* of its queue and its resource */
    char *key;
    tf_ref finished;
    tf_ref waiting;
    tf_batch batch;
} subject;

static bool skip_task(const tf_task *task, void *user)
{
    (void)task, (void)user;
    return true;
}

static bool skip_key(const char *key, tf_key_state state, uint64_t task, void *user)
{
    (void)key, (void)state, (void)task, (void)user;
    return true;
}

static bool skip_output(uint64_t task, tf_stream stream, const void *data, size_t size, void *user)
{
    (void)task, (void)stream, (void)data, (void)size, (void)user;
    return true;
}

static bool keep_id(uint64_t task, void *user)
{
    *(uint64_t *)user = task;
    return true;
}

static void connect_and_close(subject *it)
{
    (void)it;
    tf_close(driver_connect());
}

static void submit_and_wait(subject *it)
{
    tf_future *future = NULL;
    must(tf_submit(it->client, &(tf_task_spec){.argv = it->argv, .key = it->key}, &future));
    driver_success(future);
    it->finished.id = tf_future_id(future);
    tf_future_unref(future);
}

static void submit_and_follow(subject *it)
{
    tf_future *future = NULL;
    must(tf_submit_async(it->client, &(tf_task_spec){.argv = it->argv}, &future));
    must(tf_future_follow(future, TF_FOREVER, skip_output, NULL));
    driver_success(future);
    tf_future_unref(future);
}

static void submit(subject *it)
{
    tf_future *future = NULL;
    must(tf_submit(it->client, &(tf_task_spec){.argv = it->argv, .queue = HELD_QUEUE}, &future));
    it->waiting.id = tf_future_id(future);
    tf_future_unref(future);
}

static void open_future(subject *it)
{
    tf_future *future = NULL;
    must(tf_future_open(it->client, it->finished, &future));
    driver_success(future);
    tf_future_unref(future);
}

static void get_task(subject *it)
{
    tf_task *task = NULL;
    must(tf_task_get(it->client, it->finished, &task));
    tf_task_free(task);
}

static void subscribe(subject *it)
{
    tf_subscription *subscription = NULL;
    const tf_task *task = NULL;
    must(tf_subscribe(it->client, &(tf_subscribe_options){.replay = true}, &subscription));
    must(tf_subscription_next(subscription, TF_FOREVER, &task));
    tf_subscription_close(subscription);
}

static void get_stats(subject *it)
{
    tf_stats *stats = NULL;
    must(tf_stats_get(it->client, &stats));
    tf_stats_free(stats);
}

static tf_selection only(const tf_ref *ref)
{
    return (tf_selection){.refs = ref, .count = 1};
}

/* A step that is one call. It may use `client`, `it` and the selection `waiting`. */
#define STEP(function, call)                                                                       \
    static void function(subject *it)                                                              \
    {                                                                                              \
        tf_client *client = it->client;                                                            \
        const tf_selection waiting = only(&it->waiting);                                           \
        (void)waiting;                                                                             \
        must(call);                                                                                \
    }

STEP(list, tf_list(client, &(tf_list_options){.limit = 20}, skip_task, NULL))
STEP(read_output, tf_output_read(client, it->finished.id, NULL, skip_output, NULL))
STEP(read_outputs, tf_output_read_many(client, &it->finished.id, 1, TF_STDOUT, skip_output, NULL))
STEP(set_priority, tf_priority_set(client, it->waiting, 1))
STEP(cancel, tf_cancel(client, &waiting, NULL, NULL))
STEP(retry, tf_retry(client, &waiting, keep_id, &it->waiting.id))
STEP(prune, tf_prune(client, &waiting, NULL, &(tf_pruned){0}))
STEP(wait_all, tf_wait_all(client, NULL, TF_FOREVER, &(uint64_t){0}))
STEP(wait_idle, tf_wait_idle(client, NULL, TF_FOREVER))
STEP(wait_room, tf_wait_room(client, NULL, TF_FOREVER))
STEP(wait_key, tf_wait_key(client, it->key, TF_FOREVER))
STEP(get_key, tf_key_get(client, it->key, &(tf_key_state){0}))
STEP(list_keys, tf_key_list(client, TF_KEY_NOT_FOUND, skip_key, NULL))
STEP(forget_key, tf_key_forget(client, (const char *[]){it->key}, 1, &(uint64_t){0}))
STEP(forget_prefix, tf_key_forget_prefix(client, it->key, &(uint64_t){0}, &(uint64_t){0}))
STEP(open_batch, tf_batch_open(client, 2, &it->batch))
STEP(get_batch, tf_batch_get(client, it->batch.id, &(tf_batch){0}))
STEP(close_batch, tf_batch_close(client, it->batch.id))
STEP(wait_batch, tf_batch_wait(client, it->batch.id, TF_FOREVER, &(tf_batch){0}))
STEP(abandon_batch, tf_batch_abandon(client, it->batch.id))
STEP(set_queue, tf_queue_set(client, it->name, &(tf_queue_options){.workers = 1}))
STEP(pause_queue, tf_queue_pause(client, it->name))
STEP(resume_queue, tf_queue_resume(client, it->name))
STEP(release_queue, tf_queue_release(client, it->name))
STEP(remove_queue, tf_queue_remove(client, it->name))
STEP(set_resource, tf_resource_set(client, &(tf_resource){.name = it->name, .amount = 1}))
STEP(remove_resource, tf_resource_remove(client, it->name))

static const struct {
    const char *name; /* NULL for a step that only prepares the next */
    void (*run)(subject *it);
} steps[] = {
    {"read:tf_connect", connect_and_close},
    {"write:tf_submit+tf_future_wait", submit_and_wait},
    {"write:tf_submit_async+tf_future_follow", submit_and_follow},
    {"read:tf_future_open", open_future},
    {"read:tf_task_get", get_task},
    {"read:tf_list", list},
    {"read:tf_subscribe+tf_subscription_next", subscribe},
    {"read:tf_output_read", read_output},
    {"read:tf_output_read_many", read_outputs},
    {"read:tf_stats_get", get_stats},
    {"write:tf_submit", submit},
    {"write:tf_priority_set", set_priority},
    {"write:tf_cancel", cancel},
    {"write:tf_retry", retry},
    {NULL, cancel},
    {"write:tf_prune", prune},
    {"read:tf_wait_all", wait_all},
    {"read:tf_wait_idle", wait_idle},
    {"read:tf_wait_room", wait_room},
    {"read:tf_wait_key", wait_key},
    {"read:tf_key_get", get_key},
    {"read:tf_key_list", list_keys},
    {"write:tf_key_forget", forget_key},
    {NULL, submit_and_wait},
    {"write:tf_key_forget_prefix", forget_prefix},
    {"write:tf_batch_open", open_batch},
    {"read:tf_batch_get", get_batch},
    {"write:tf_batch_close", close_batch},
    {"read:tf_batch_wait", wait_batch},
    {NULL, open_batch},
    {"write:tf_batch_abandon", abandon_batch},
    {"write:tf_queue_set", set_queue},
    {"write:tf_queue_pause", pause_queue},
    {"write:tf_queue_resume", resume_queue},
    {"read:tf_queue_release", release_queue},
    {"write:tf_queue_remove", remove_queue},
    {"write:tf_resource_set", set_resource},
    {"write:tf_resource_remove", remove_resource},
};

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: bench-calls REPEATS KEY_PREFIX CMD ARG...");
    const size_t count = bench_number(argv[1]);
    tf_client *client = driver_connect();
    must(tf_queue_set(client, HELD_QUEUE, &(tf_queue_options){.workers = 1}));
    must(tf_queue_pause(client, HELD_QUEUE));
    subject *subjects = bench_allocate(count, sizeof(subject));
    for (size_t i = 0; i < count; i++)
        subjects[i] = (subject){.client = client,
                                .argv = (const char *const *)argv + 3,
                                .name = bench_format("calls-%zu", i),
                                .key = bench_format("%s%d-%zu/", argv[2], getpid(), i)};

    for (size_t step = 0; step < sizeof steps / sizeof steps[0]; step++) {
        const double start = bench_seconds();
        for (size_t i = 0; i < count; i++)
            steps[step].run(&subjects[i]);
        if (steps[step].name != NULL)
            bench_report(steps[step].name, (bench_seconds() - start) / (double)count);
    }

    for (size_t i = 0; i < count; i++) {
        free(subjects[i].name);
        free(subjects[i].key);
    }
    free(subjects);
    tf_close(client);
    return 0;
}

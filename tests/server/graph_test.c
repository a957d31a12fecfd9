/* A seeded storm of keys, dependencies, batches, cancels, retries, prunes and crashes. Whatever
 * was accepted must end, and the counts that the server keeps must equal what it lists. */
#include "common.h"

enum { SEEDS = 6, STEPS = 250, KEYS = 8, BATCHES = 3 };

typedef struct storm {
    rng random;
    uint64_t last_task;
    uint64_t last_batch;
    tf_batch open[BATCHES];
} storm;

/* A request may be refused for the state that it meets, and for nothing else. */
static void allow(tf_status status)
{
    if (status != TF_OK && status != TF_NOT_FOUND && status != TF_CONFLICT)
        FAIL("%s: %s", tf_status_name(status), tf_last_error());
}

static const char *some_key(storm *self)
{
    return text("k%u", rng_below(&self->random, KEYS));
}

static tf_ref some_ref(storm *self)
{
    const uint32_t kind = rng_below(&self->random, 5);
    if (kind == 0)
        return (tf_ref){.kind = TF_REF_KEY, .key = some_key(self)};
    const uint64_t last = kind == 1 ? self->last_batch : self->last_task;
    const uint64_t back = rng_below(&self->random, kind == 1 ? 4 : 12);
    return (tf_ref){.kind = kind == 1 ? TF_REF_BATCH : TF_REF_TASK,
                    .id = last > back ? last - back : 1};
}

static void submit_one(storm *self)
{
    const tf_dependency after[] = {{some_ref(self), .any = rng_one_in(&self->random, 3)},
                                   {some_ref(self), .any = rng_one_in(&self->random, 3)}};
    const tf_batch *batch = &self->open[rng_below(&self->random, BATCHES)];
    const tf_task_spec spec = {
        .argv = ARGV(rng_one_in(&self->random, 2) ? "true" : "false"),
        .key = rng_one_in(&self->random, 2) ? some_key(self) : NULL,
        .after = after,
        .after_count = rng_below(&self->random, 3),
        .batch = batch->id,
        .queue = batch->id && *batch->queue ? batch->queue : NULL,
    };
    tf_future *future = NULL;
    allow(tf_submit(client(), &spec, &future));
    if (future && tf_future_id(future) > self->last_task)
        self->last_task = tf_future_id(future);
    tf_future_unref(future);
}

static void toggle_batch(storm *self, tf_batch *batch)
{
    if (batch->id) {
        allow(tf_batch_close(client(), batch->id));
        *batch = (tf_batch){0};
    } else {
        assert_ok(tf_batch_open(client(), rng_below(&self->random, 2), batch));
        self->last_batch = batch->id;
    }
}

static void step(storm *self)
{
    const tf_ref ref = some_ref(self);
    const tf_selection chosen = rng_one_in(&self->random, 6)
                                    ? (tf_selection){.all = true}
                                    : (tf_selection){.refs = &ref, .count = 1};
    const uint32_t roll = rng_below(&self->random, 100);
    if (roll < 55)
        submit_one(self);
    else if (roll < 67)
        toggle_batch(self, &self->open[rng_below(&self->random, BATCHES)]);
    else if (roll < 81)
        allow(tf_retry(client(), &chosen, NULL, NULL));
    else if (roll < 85)
        allow(tf_cancel(client(), &chosen, NULL, NULL));
    else if (roll < 88)
        allow(tf_prune(client(), &chosen, NULL, NULL));
    else if (roll < 92)
        allow(tf_key_forget(client(), ARGV(some_key(self)), 1, NULL));
    else if (roll < 99)
        assert_ok(roll % 2 ? tf_queue_resume(client(), NULL) : tf_queue_pause(client(), NULL));
    else
        server_crash_and_recover();
}

typedef struct census {
    uint64_t by_state[TF_CANCELLED + 1];
    uint64_t unsuccessful;
} census;

static bool count(const tf_task *task, void *user)
{
    census *seen = user;
    seen->by_state[task->result.state]++;
    seen->unsuccessful += task->result.state != TF_SUCCEEDED && !task->superseded_by;
    return true;
}

static void check_at_rest(const storm *self)
{
    uint64_t unsuccessful = 0;
    if (tf_wait_all(client(), NULL, PATIENCE_MS, &unsuccessful) != TF_OK)
        FAIL("these never end:\n%s", sh_ok("tf-cli list --state queued"));
    census seen = {0};
    assert_ok(tf_list(client(), NULL, count, &seen));
    const tf_counts counts = stats_now()->counts;
    assert_int_equal(counts.succeeded, seen.by_state[TF_SUCCEEDED]);
    assert_int_equal(counts.failed, seen.by_state[TF_FAILED]);
    assert_int_equal(counts.cancelled, seen.by_state[TF_CANCELLED]);
    assert_int_equal(unsuccessful, seen.unsuccessful);
    for (uint64_t id = 1; id <= self->last_batch; id++) {
        tf_batch batch = {0};
        allow(tf_batch_get(client(), id, &batch));
        assert_int_equal(batch.unfinished, 0);
        assert_in_range(batch.unsuccessful, 0, batch.records);
    }
}

TEST(every_accepted_task_ends_and_the_counts_agree)
{
    storm self = {0};
    server_start("--workers 2");
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        self.random = rng_seeded(seed);
        for (size_t i = 0; i < STEPS; i++)
            step(&self);
        for (size_t i = 0; i < BATCHES; i++)
            if (self.open[i].id)
                toggle_batch(&self, &self.open[i]);
        assert_ok(tf_queue_resume(client(), NULL));
        check_at_rest(&self);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {CASE(every_accepted_task_ends_and_the_counts_agree)};
    return RUN_TESTS(tests, argc, argv);
}

/* Every way of waiting for a future. */
#include "helpers.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static tf_future *held_at(const char *gate)
{
    gate_create(gate);
    return SUBMIT(.argv = ARGV("hold", gate));
}

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

TEST(a_result_says_how_the_task_ended)
{
    const tf_result *result =
        assert_ends(submit_sh("echo out; echo error >&2; exit 3"), TF_FAILED, TF_REASON_EXIT);
    assert_true(result->exited);
    assert_int_equal(result->exit_code, 3);
    assert_int_equal(result->stdout_bytes, 4);
    assert_int_equal(result->stderr_bytes, 6);
    assert_null(result->error);
    assert_true(result->finished_at_us >= result->started_at_us);
    result = assert_ends(SUBMIT(.argv = ARGV("nosuchprogram")), TF_FAILED, TF_REASON_SPAWN);
    assert_contains(result->error, "nosuchprogram");
}

TEST(a_wait_that_times_out_leaves_the_future_usable)
{
    tf_future *future = held_at("g");
    const int64_t began_ms = now_ms();
    assert_status(tf_future_wait(future, 50, NULL), TF_TIMED_OUT);
    assert_true(now_ms() - began_ms >= 49);
    gate_open("g");
    WAIT_UNTIL(tf_future_wait(future, 0, NULL) != TF_TIMED_OUT);
    assert_succeeds(future);
}

typedef struct {
    tf_future *future;
    const tf_result *result;
} holder;

static tf_status wait_and_release(void *argument)
{
    holder *self = argument;
    const tf_status status = tf_future_wait(self->future, PATIENCE_MS, &self->result);
    tf_future_unref(self->future);
    return status;
}

TEST(copies_on_many_threads_share_one_result)
{
    enum { THREADS = 16 };
    tf_future *future = held_at("g");
    holder *holders = keep(calloc(THREADS, sizeof *holders));
    background *threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        holders[i].future = tf_future_ref(future);
        threads[i] = in_background(wait_and_release, &holders[i]);
    }
    gate_await("g", 1);
    gate_open("g");
    for (size_t i = 0; i < THREADS; i++) {
        assert_ok(background_status(threads[i]));
        assert_ptr_equal(holders[i].result, assert_succeeds(future));
    }
}

TEST(futures_for_one_task_all_resolve_when_the_first_is_released)
{
    gate_create("g");
    tf_future *first = NULL;
    assert_ok(tf_submit(client(), SPEC(.argv = ARGV("hold", "g"), .key = "k"), &first));
    tf_future *others[] = {SUBMIT(.argv = ARGV("false"), .key = "k"),
                           open_with(client(), ref_to(first)),
                           open_with(client(), (tf_ref){.kind = TF_REF_KEY, .key = "k"})};
    tf_future_unref(first);
    assert_true(tf_future_receipt(others[0]).joined && tf_future_receipt(others[0]).differs);
    assert_status(tf_future_wait(others[1], 0, NULL), TF_TIMED_OUT);
    gate_open("g");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_succeeds(others[i]);
}

TEST(a_future_opens_on_a_task_of_another_process)
{
    gate_create("g");
    tf_ref ref;
    assert_ok(tf_ref_parse(trimmed(sh_ok("tf-cli submit -- hold g 5")), &ref));
    tf_future *during = open_with(client(), ref);
    job *elsewhere = job_sh("tf-cli wait %d", (int)ref.id);
    gate_open("g");
    assert_int_equal(await_result(during)->exit_code, 5);
    assert_exit(job_wait(elsewhere), 5);
    const tf_result *after = NULL;
    assert_ok(tf_future_wait(open_with(client_with(NULL), ref), 0, &after));
    assert_int_equal(after->finished_at_us, await_result(during)->finished_at_us);
}

TEST(one_unknown_ref_makes_no_future)
{
    const tf_ref refs[] = {ref_to(submit_spec(TRUE_SPEC)), {.id = 999}};
    tf_future *futures[2];
    assert_status(tf_future_open_many(client(), refs, 2, futures), TF_NOT_FOUND);
    assert_contains(tf_last_error(), "999");
    assert_null(futures[0]);
    assert_null(futures[1]);
}

TEST(wait_any_gives_the_one_that_ended_first_and_wait_all_needs_all)
{
    assert_ok(tf_queue_set(client(), "default", &(tf_queue_options){.workers = 3}));
    tf_future *futures[] = {held_at("a"), held_at("b"), held_at("c")};
    size_t index = 0;
    assert_status(tf_future_wait_any(futures, 3, 10, &index), TF_TIMED_OUT);
    gate_open("c");
    assert_ok(tf_future_wait_any(futures, 3, PATIENCE_MS, &index));
    assert_int_equal(index, 2);
    gate_open("a");
    assert_succeeds(futures[0]);
    assert_ok(tf_future_wait_any(futures, 3, 0, &index));
    assert_int_equal(index, 2);
    assert_status(tf_future_wait_all(futures, 3, 10), TF_TIMED_OUT);
    gate_open("b");
    assert_ok(tf_future_wait_all(futures, 3, PATIENCE_MS));
    assert_ok(tf_future_wait(futures[1], 0, NULL));
}

TEST(a_descriptor_is_readable_from_the_moment_of_resolution)
{
    tf_future *future = held_at("g");
    int fd = -1;
    assert_ok(tf_future_fd(future, &fd));
    assert_false(is_readable(fd, 10));
    gate_open("g");
    assert_true(is_readable(fd, PATIENCE_MS));
    assert_ok(tf_future_wait(future, 0, NULL));
    uint64_t value = 0;
    assert_int_equal(read(fd, &value, sizeof value), sizeof value);
    assert_true(is_readable(fd, 0));
    assert_ok(tf_future_fd(open_with(client(), ref_to(future)), &fd));
    assert_true(is_readable(fd, 0));
}

typedef struct {
    tf_client *client;
    atomic_int calls;
    _Atomic tf_status status;
} tally;

static void count_call(tf_future *future, void *user)
{
    tally *self = user;
    self->status = tf_future_wait(future, 0, NULL);
    self->calls++;
}

static void run_next_step(tf_future *future, void *user)
{
    (void)future;
    tally *self = user;
    tf_future *next = NULL;
    if (tf_submit(self->client, SPEC(.argv = ARGV("touch", "next")), &next) == TF_OK)
        self->status = tf_future_wait(next, PATIENCE_MS, NULL);
    tf_future_unref(next);
    self->calls++;
}

TEST(a_callback_runs_once_and_may_submit_and_wait)
{
    tally *seen = keep(calloc(1, sizeof *seen));
    seen->client = client();
    tf_future *future = held_at("g");
    assert_ok(tf_future_then(future, run_next_step, seen));
    assert_int_equal(seen->calls, 0);
    gate_open("g");
    WAIT_UNTIL(seen->calls == 1);
    assert_ok(seen->status);
    assert_true(file_exists("next"));
    assert_ok(tf_future_then(future, count_call, seen));
    assert_int_equal(seen->calls, 2);
}

TEST(closing_ends_unresolved_futures_and_leaves_their_tasks_running)
{
    gate_create("g");
    tf_client *brief = NULL;
    assert_ok(tf_connect(NULL, &brief));
    tf_future *finished = submit_with(brief, TRUE_SPEC);
    assert_succeeds(finished);
    tf_future *held = submit_with(brief, SPEC(.argv = ARGV("hold", "g")));
    tally seen = {0};
    assert_ok(tf_future_then(held, count_call, &seen));
    tf_close(brief);
    assert_int_equal(seen.calls, 1);
    assert_status(seen.status, TF_CLOSED);
    assert_status(tf_future_wait(held, TF_FOREVER, NULL), TF_CLOSED);
    assert_status(tf_future_follow(held, TF_FOREVER, collect, new_collected()), TF_CLOSED);
    assert_succeeds(finished);
    gate_open("g");
    assert_succeeds(open_with(client(), ref_to(held)));
}

TEST(a_future_whose_task_was_pruned_ends_with_an_error)
{
    tf_future *future = submit_with(client_with(NULL), TRUE_SPEC);
    const tf_ref ref = ref_to(future);
    assert_ok(tf_wait_all(client(), NULL, PATIENCE_MS, NULL));
    tf_pruned pruned;
    assert_ok(tf_prune(client(), &(tf_selection){.refs = &ref, .count = 1}, NULL, &pruned));
    assert_int_equal(pruned.tasks, 1);
    assert_status(tf_future_wait(future, PATIENCE_MS, NULL), TF_PRUNED);
    assert_contains(tf_last_error(), "pruned");
}

TEST(a_future_opened_on_a_pruned_key_has_the_state_of_the_key)
{
    assert_succeeds(SUBMIT(.argv = ARGV("true"), .key = "k"));
    assert_ok(tf_prune(client(), &(tf_selection){.all = true}, NULL, NULL));
    tf_future *future = open_with(client(), (tf_ref){.kind = TF_REF_KEY, .key = "k"});
    assert_true(tf_future_receipt(future).pruned);
    assert_int_equal(await_result(future)->state, TF_SUCCEEDED);
}

typedef struct {
    tf_client *client;
    rng random;
} user_thread;

static tf_status finish_somehow(user_thread *self, tf_future *future)
{
    int fd = -1;
    tf_status status = TF_OK;
    switch (rng_below(&self->random, 4)) {
    case 0:
        return tf_future_wait_any(&future, 1, PATIENCE_MS, NULL);
    case 1:
        return tf_future_follow(future, PATIENCE_MS, collect, &(collected){0});
    case 2:
        status = tf_future_fd(future, &fd);
        return status != TF_OK || is_readable(fd, PATIENCE_MS) ? status : TF_TIMED_OUT;
    default:
        return tf_future_wait(future, PATIENCE_MS, NULL);
    }
}

static tf_status use_at_random(void *argument)
{
    static const char *const lines[] = {"exit 0", "exit 1", "exit 2"};
    user_thread *self = argument;
    tf_status status = TF_OK;
    for (int round = 0; status == TF_OK && round < 40; round++) {
        const uint32_t code = rng_below(&self->random, COUNT_OF(lines));
        const tf_task_spec *spec = SPEC(.argv = ARGV("sh", "-c", lines[code]));
        tf_future *future = NULL;
        const tf_result *result = NULL;
        status = (rng_one_in(&self->random, 2) ? tf_submit : tf_submit_async)(self->client, spec,
                                                                              &future);
        if (status == TF_OK && !rng_one_in(&self->random, 5) &&
            (status = finish_somehow(self, future)) == TF_OK &&
            (status = tf_future_wait(future, 0, &result)) == TF_OK &&
            result->exit_code != (int32_t)code)
            status = TF_CONFLICT;
        tf_future_unref(future);
    }
    return status;
}

TEST(threads_that_share_a_client_each_get_their_own_results)
{
    enum { THREADS = 8 };
    user_thread *users = keep(calloc(THREADS, sizeof *users));
    background *threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        users[i] = (user_thread){.client = client(), .random = rng_seeded(i)};
        threads[i] = in_background(use_at_random, &users[i]);
    }
    for (size_t i = 0; i < THREADS; i++)
        assert_ok(background_status(threads[i]));
    assert_ok(tf_wait_all(client(), NULL, PATIENCE_MS, NULL));
    assert_int_equal(stats_now()->seq, THREADS * 40);
}

TEST(wait_any_prefers_a_result_to_an_error)
{
    tf_future **futures = futures_for(2);
    assert_ok(tf_submit_async(client(), SPEC(.argv = ARGV("true"), .queue = "nowhere"), futures));
    assert_ok(tf_submit(client(), TRUE_SPEC, &futures[1]));
    assert_ok(tf_future_wait_all(futures, 2, PATIENCE_MS));
    size_t index = 0;
    assert_ok(tf_future_wait_any(futures, 2, 0, &index));
    assert_int_equal(index, 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(a_result_says_how_the_task_ended),
        CASE(a_wait_that_times_out_leaves_the_future_usable),
        CASE(copies_on_many_threads_share_one_result),
        CASE(futures_for_one_task_all_resolve_when_the_first_is_released),
        CASE(a_future_opens_on_a_task_of_another_process),
        CASE(one_unknown_ref_makes_no_future),
        CASE(wait_any_gives_the_one_that_ended_first_and_wait_all_needs_all),
        CASE(a_descriptor_is_readable_from_the_moment_of_resolution),
        CASE(a_callback_runs_once_and_may_submit_and_wait),
        CASE(closing_ends_unresolved_futures_and_leaves_their_tasks_running),
        CASE(a_future_whose_task_was_pruned_ends_with_an_error),
        CASE(a_future_opened_on_a_pruned_key_has_the_state_of_the_key),
        CASE(threads_that_share_a_client_each_get_their_own_results),
        CASE(wait_any_prefers_a_result_to_an_error),
    };
    return RUN_TESTS(tests, argc, argv);
}

/* Output, lists and subscriptions, beyond what one answer holds. */
#include "helpers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const collected *read_with(tf_future *future, const tf_output_options *options)
{
    collected *all = new_collected();
    assert_ok(tf_output_read(client(), tf_future_id(future), options, collect, all));
    return all;
}

TEST(large_output_arrives_whole_in_its_own_stream)
{
    tf_future *future = submit_sh("seq 400000; seq 300000 >&2");
    collected *followed = new_collected();
    assert_ok(tf_future_follow(future, PATIENCE_MS, collect, followed));
    assert_ok(tf_future_wait(future, 0, NULL));
    assert_true(strcmp(followed->out, sh_ok("seq 400000")) == 0);
    assert_true(strcmp(followed->err, sh_ok("seq 300000")) == 0);
    const collected *later = read_with(future, &(tf_output_options){.stream = TF_STDERR});
    assert_int_equal(later->out_size, 0);
    assert_true(strcmp(later->err, followed->err) == 0);
}

TEST(a_tail_equals_that_of_the_tail_program)
{
    static const uint32_t longest[] = {1, 3, 200, 70000};
    rng random = rng_seeded(2);
    for (size_t round = 0; round < 12; round++) {
        const uint32_t lines = rng_below(&random, 7);
        const char *content = "";
        for (uint32_t i = 0; i < lines; i++)
            content = text("%s%s%s", content,
                           repeated('x', rng_below(&random, longest[round % COUNT_OF(longest)])),
                           i + 1 < lines || rng_one_in(&random, 2) ? "\n" : "");
        file_write("sample", content);
        tf_future *future = SUBMIT(.argv = ARGV("cat", "sample"));
        assert_succeeds(future);
        for (uint64_t wanted = 0; wanted <= lines + 1; wanted++) {
            const tf_output_options options = {.tail = true, .tail_lines = wanted};
            const outcome expected = RUN("tail", "-n", text("%" PRIu64, wanted), "sample");
            assert_true(strcmp(read_with(future, &options)->out, expected.out) == 0);
        }
    }
}

TEST(following_covers_every_attempt)
{
    tf_future *future = SUBMIT(.argv = ARGV("sh", "-c", "echo $TASKFORGE_ATTEMPT; exit 1"),
                               .retries = 2, .backoff_ms = -1);
    collected *all = new_collected();
    assert_ok(tf_future_follow(future, PATIENCE_MS, collect, all));
    assert_string_equal(all->out, "1\n2\n3\n");
    assert_string_equal(read_with(future, NULL)->out, "3\n");
    assert_string_equal(read_with(future, &(tf_output_options){.attempt = 2})->out, "2\n");
    assert_int_equal(task_now(tf_future_id(future))->earlier_count, 2);
    const tf_output_options beyond = {.attempt = 4, .follow = true};
    assert_status(tf_output_read(client(), tf_future_id(future), &beyond, collect, all),
                  TF_NOT_FOUND);
}

TEST(following_goes_on_from_where_it_timed_out)
{
    gate_create("g");
    tf_future *future = submit_sh("echo before; hold g; echo after");
    collected *all = new_collected();
    WAIT_UNTIL(tf_future_follow(future, 20, collect, all) == TF_TIMED_OUT && all->out_size > 0);
    gate_open("g");
    assert_ok(tf_future_follow(future, PATIENCE_MS, collect, all));
    assert_string_equal(all->out, "before\nafter\n");
}

static bool refuse(uint64_t task, tf_stream stream, const void *data, size_t size, void *user)
{
    return collect(task, stream, data, size, user) && false;
}

TEST(the_output_of_many_tasks_comes_in_the_order_asked_for)
{
    const uint64_t ids[] = {tf_future_id(submit_sh("echo small")), tf_future_id(submit_sh("true")),
                            tf_future_id(submit_sh("seq 50000"))};
    assert_ok(tf_wait_all(client(), NULL, PATIENCE_MS, NULL));
    const uint64_t order[] = {ids[2], ids[0], ids[1], ids[0], 999};
    collected *all = new_collected();
    assert_status(tf_output_read_many(client(), order, 5, TF_BOTH_STREAMS, collect, all),
                  TF_NOT_FOUND);
    assert_true(strcmp(all->out, sh_ok("seq 50000; echo small; echo small")) == 0);
    assert_status(tf_output_read_many(client(), order, 4, TF_STDOUT, refuse, all), TF_STOPPED);
}

enum { PAGES_OF_TASKS = 4200 };

/* Cancelled tasks with the keys k0000, k0001 and so on. */
static void make_history(void)
{
    paused_queue("q", PAGES_OF_TASKS);
    tf_task_spec *specs = copies_of(SPEC(.argv = ARGV("true"), .queue = "q"), PAGES_OF_TASKS);
    tf_ref *refs = keep(calloc(PAGES_OF_TASKS, sizeof *refs));
    for (size_t i = 0; i < PAGES_OF_TASKS; i++) {
        specs[i].key = text("k%04zu", i);
        refs[i] = (tf_ref){.kind = TF_REF_KEY, .key = specs[i].key};
    }
    assert_ok(tf_submit_many(client(), specs, PAGES_OF_TASKS, NULL, NULL));
    uint64_t count = 0;
    assert_ok(
        tf_cancel(client(), &(tf_selection){.refs = refs, .count = PAGES_OF_TASKS}, NULL, &count));
    assert_int_equal(count, PAGES_OF_TASKS);
}

static bool expect_next_task(const tf_task *task, void *seen)
{
    return task->id == ++*(uint64_t *)seen;
}

static bool expect_next_key(const char *key, tf_key_state state, uint64_t task, void *seen)
{
    return strtoull(key + 1, NULL, 10) + 1 == task && state == TF_KEY_FAILED &&
           task == ++*(uint64_t *)seen;
}

static bool count_id(uint64_t task, void *seen)
{
    ++*(uint64_t *)seen;
    return task > PAGES_OF_TASKS;
}

TEST(paged_calls_cover_everything_once)
{
    make_history();
    uint64_t seen = 0;
    assert_ok(tf_list(client(), NULL, expect_next_task, &seen));
    assert_int_equal(seen, PAGES_OF_TASKS);
    seen = 0;
    assert_ok(tf_list(client(), &(tf_list_options){.limit = 1500}, expect_next_task, &seen));
    assert_int_equal(seen, 1500);
    assert_status(tf_list(client(), NULL, expect_next_task, &seen), TF_STOPPED);
    seen = 0;
    assert_ok(tf_key_list(client(), TF_KEY_NOT_FOUND, expect_next_key, &seen));
    assert_int_equal(seen, PAGES_OF_TASKS);
    seen = 0;
    assert_ok(tf_retry(client(), &(tf_selection){.refs = &(tf_ref){.id = 1}, .count = 1}, count_id,
                       &seen));
    assert_int_equal(seen, 1);
    tf_pruned pruned;
    assert_ok(tf_prune(client(), &(tf_selection){.all = true}, NULL, &pruned));
    assert_int_equal(pruned.tasks, PAGES_OF_TASKS);
    uint64_t working = 0;
    assert_ok(tf_key_forget_prefix(client(), "k", &seen, &working));
    assert_int_equal(seen, PAGES_OF_TASKS - 1);
    assert_int_equal(working, 1);
}

TEST(a_subscription_replays_and_then_follows_its_queue)
{
    make_history();
    tf_subscription *subscription = NULL;
    const tf_subscribe_options options = {.queue = "q", .replay = true, .since_seq = 7};
    assert_ok(tf_subscribe(client(), &options, &subscription));
    const tf_task *task = NULL;
    for (uint64_t seq = 8; seq <= PAGES_OF_TASKS; seq++) {
        assert_ok(tf_subscription_next(subscription, PATIENCE_MS, &task));
        assert_int_equal(task->seq, seq);
    }
    assert_succeeds(submit_spec(TRUE_SPEC));
    assert_status(tf_subscription_next(subscription, 20, &task), TF_TIMED_OUT);
    assert_ok(tf_queue_resume(client(), "q"));
    SUBMIT(.argv = ARGV("true"), .queue = "q", .label = "live");
    assert_ok(tf_subscription_next(subscription, PATIENCE_MS, &task));
    assert_string_equal(task->label, "live");
    tf_subscription_close(subscription);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(large_output_arrives_whole_in_its_own_stream),
        CASE(a_tail_equals_that_of_the_tail_program),
        CASE(following_covers_every_attempt),
        CASE(following_goes_on_from_where_it_timed_out),
        CASE(the_output_of_many_tasks_comes_in_the_order_asked_for),
        CASE(paged_calls_cover_everything_once),
        CASE(a_subscription_replays_and_then_follows_its_queue),
    };
    return RUN_TESTS(tests, argc, argv);
}

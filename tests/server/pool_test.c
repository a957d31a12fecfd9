/* The bounded queue and its workers. */
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

TEST(four_run_ten_wait_and_the_fifteenth_is_refused)
{
    server_start("--workers 4 --capacity 10");
    gate_create("g");
    for (int i = 0; i < 14; i++)
        SUBMIT(.argv = ARGV("hold", "g"));
    assert_refused(TRY_SUBMIT(.argv = MARK("refused")), TF_QUEUE_FULL, "10");
    gate_await("g", 4);
    WAIT_UNTIL(stats_now()->counts.running == 4);
    assert_int_equal(stats_now()->counts.queued, 10);
    assert_int_equal(stats_now()->refused, 1);
    assert_int_equal(gate_arrivals("g"), 4);

    gate_open("g");
    assert_int_equal(await_all(), 0);
    assert_int_equal(gate_arrivals("g"), 14);
    assert_trail("");
}

TEST(the_bound_is_the_same_when_all_come_in_one_call)
{
    server_start("--workers 4 --capacity 10");
    gate_create("g");
    const tf_task_spec *specs = copies_of(&(tf_task_spec){.argv = ARGV("hold", "g")}, 20);
    tf_status statuses[20];
    assert_status(tf_submit_many(client(), specs, 20, NULL, statuses), TF_QUEUE_FULL);
    for (size_t i = 0; i < 20; i++)
        assert_int_equal(statuses[i], i < 14 ? TF_OK : TF_QUEUE_FULL);
}

static atomic_int accepted;

static void *submit_ten(void *connected)
{
    for (int i = 0; i < 10; i++)
        accepted += tf_submit(connected, &(tf_task_spec){.argv = ARGV("hold", "g")}, NULL) == TF_OK;
    return NULL;
}

TEST(the_bound_is_the_same_when_clients_race)
{
    server_start("--workers 4 --capacity 10");
    gate_create("g");
    pthread_t threads[6];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, submit_ten, client_with(NULL)), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(accepted, 14);
}

TEST(with_no_capacity_a_task_is_accepted_only_for_an_idle_worker)
{
    server_start("--workers 1 --capacity 0");
    tf_future *holder = occupy(NULL, "g");
    assert_status(TRY_SUBMIT(.argv = ARGV("true")), TF_QUEUE_FULL);
    gate_open("g");
    assert_succeeds(holder);
    for (int i = 0; i < 20; i++)
        assert_succeeds(SUBMIT(.argv = ARGV("true")));
}

TEST(waiting_for_room_ends_when_a_task_starts)
{
    server_start("--workers 1 --capacity 1");
    occupy(NULL, "g");
    SUBMIT(.argv = ARGV("hold", "g"));
    assert_status(tf_wait_room(client(), NULL, 20), TF_TIMED_OUT);
    gate_release("g", 1);
    assert_ok(tf_wait_room(client(), NULL, PATIENCE_MS));
    assert_ok(TRY_SUBMIT(.argv = ARGV("true")));
}

TEST(a_cancelled_queued_task_never_forks_and_frees_its_place)
{
    server_start("--workers 1 --capacity 1");
    occupy(NULL, "g");
    tf_future *doomed = SUBMIT(.argv = MARK("doomed"));
    cancel(doomed);
    const tf_result *result = assert_ends(doomed, TF_CANCELLED, TF_REASON_CANCEL);
    assert_int_equal(result->attempt, 0);
    assert_int_equal(result->started_at_us, 0);

    tf_future *next = SUBMIT(.argv = MARK("next"));
    gate_open("g");
    assert_succeeds(next);
    assert_trail("next ");
}

TEST(a_cancel_that_races_the_start_tells_the_truth)
{
    server_start("--workers 2");
    rng random = rng_seeded(1);
    tf_future *futures[100];
    for (size_t i = 0; i < COUNT_OF(futures); i++) {
        futures[i] = SUBMIT(.argv = ARGV("touch", text("ran-%zu", i)));
        if (i >= 2)
            cancel(futures[i - rng_below(&random, 3)]);
    }
    await_all();
    for (size_t i = 0; i < COUNT_OF(futures); i++) {
        const tf_result *result = await_result(futures[i]);
        assert_int_not_equal(result->state, TF_FAILED);
        if (result->state == TF_SUCCEEDED || result->attempt == 0)
            assert_int_equal(file_exists(text("ran-%zu", i)), result->state == TF_SUCCEEDED);
    }
}

TEST(cancelling_a_finished_task_changes_nothing)
{
    tf_future *done = SUBMIT(.argv = ARGV("true"));
    assert_succeeds(done);
    uint64_t count = 1;
    assert_ok(tf_cancel(client(), ONLY(done), NULL, &count));
    assert_int_equal(count, 0);
    assert_state(done, TF_SUCCEEDED);
}

TEST(a_dead_runner_is_replaced_and_its_task_is_lost)
{
    server_start("--workers 1");
    gate_create("g");
    tf_future *victim = submit_sh("echo $$ > pid; hold g");
    tf_future *next = SUBMIT(.argv = MARK("next"));
    gate_await("g", 1);
    const pid_t task = pid_from_file("pid");
    process_kill(process_parent(task));

    assert_ends(victim, TF_FAILED, TF_REASON_LOST);
    assert_false(process_alive(task));
    assert_succeeds(next);
    assert_int_equal(gate_arrivals("g"), 1);
}

TEST(the_death_of_an_idle_runner_costs_no_task)
{
    server_start("--workers 1");
    assert_succeeds(submit_sh("echo $PPID > runner"));
    process_kill(pid_from_file("runner"));
    assert_succeeds(SUBMIT(.argv = MARK("once")));
    assert_trail("once ");
}

TEST(a_task_that_its_runner_never_began_keeps_its_place)
{
    server_start("--workers 1");
    assert_succeeds(submit_sh("echo $PPID > runner"));
    const pid_t runner = pid_from_file("runner");
    kill(runner, SIGSTOP);
    SUBMIT(.argv = MARK("first"));
    SUBMIT(.argv = MARK("second"));
    process_kill(runner);
    assert_int_equal(await_all(), 0);
    assert_trail("first second ");
}

TEST(a_task_that_waits_for_its_own_task_finishes_on_one_worker)
{
    server_start("--workers 1");
    tf_future *outer = submit_sh("tf-cli run -- tf-cli run -- echo innermost");
    assert_succeeds(outer);
    assert_string_equal(task_output(tf_future_id(outer), TF_STDOUT), "innermost\n");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(four_run_ten_wait_and_the_fifteenth_is_refused),
        CASE(the_bound_is_the_same_when_all_come_in_one_call),
        CASE(the_bound_is_the_same_when_clients_race),
        CASE(with_no_capacity_a_task_is_accepted_only_for_an_idle_worker),
        CASE(waiting_for_room_ends_when_a_task_starts),
        CASE(a_cancelled_queued_task_never_forks_and_frees_its_place),
        CASE(a_cancel_that_races_the_start_tells_the_truth),
        CASE(cancelling_a_finished_task_changes_nothing),
        CASE(a_dead_runner_is_replaced_and_its_task_is_lost),
        CASE(the_death_of_an_idle_runner_costs_no_task),
        CASE(a_task_that_its_runner_never_began_keeps_its_place),
        CASE(a_task_that_waits_for_its_own_task_finishes_on_one_worker),
    };
    return RUN_TESTS(tests, argc, argv);
}

/* Nothing is reported before it is synced. A kill cannot show that, since the kernel keeps what
 * was written, so these tests hold syncs back or drop all that was not synced. */
#include "changes.h"
#include "machine.h"

enum { SLOW_SYNC_US = 20000, QUIET_MS = 100 };

static fault_panel *machine_that_can_lose_power(void)
{
    fault_panel *faults = faults_install();
    power_cut_prepare(faults);
    return faults;
}

TEST(every_change_survives_a_power_cut_at_the_moment_of_its_answer)
{
    fault_panel *faults = machine_that_can_lose_power();
    for (const change *kind = changes; kind < changes + change_count; kind++) {
        subject *it = change_prepare(kind);
        faults->sync_delay_us = SLOW_SYNC_US;
        assert_ok(kind->make(it));
        power_cut(faults);
        faults->sync_delay_us = 0;
        if (!kind->shows(it))
            FAIL("%s was answered before it was synced", kind->name);
    }
}

TEST(the_simulated_power_cut_does_lose_what_never_reached_the_disk)
{
    fault_panel *faults = machine_that_can_lose_power();
    const change *submit = &changes[0];
    subject *synced = change_prepare(submit);
    subject *dropped = change_prepare(submit);
    assert_ok(submit->make(synced));
    faults->keeps_durable_copy = false;
    assert_ok(submit->make(dropped));
    power_cut(faults);
    assert_true(submit->shows(synced));
    assert_false(submit->shows(dropped));
}

static tf_future *open_key(const char *key)
{
    tf_future *future = NULL;
    assert_ok(tf_future_open(client(), (tf_ref){.kind = TF_REF_KEY, .key = key}, &future));
    return keep_future(future);
}

TEST(after_a_power_cut_a_running_task_is_lost_and_a_waiting_one_runs)
{
    fault_panel *faults = machine_that_can_lose_power();
    gate_create("g");
    assert_ok(tf_queue_set(client(), "default", &(tf_queue_options){.workers = 1}));
    const tf_task_spec specs[] = {{.argv = ARGV("hold", "g"), .key = "running"},
                                  {.argv = ARGV("true"), .key = "waiting"}};
    assert_ok(tf_submit_many(client(), specs, COUNT_OF(specs), NULL, NULL));
    gate_await("g", 1);
    await_state(1, TF_RUNNING);
    power_cut(faults);
    assert_ends(open_key("running"), TF_FAILED, TF_REASON_LOST);
    assert_succeeds(open_key("waiting"));
    assert_int_equal(gate_arrivals("g"), 1);
}

/* The server may also keep the question waiting. */
static void assert_key_does_not_show(const char *unsynced)
{
    job *query = job_sh("tf-cli key state k");
    for (int ms = 0; ms < QUIET_MS && job_running(query); ms++)
        sleep_ms(1);
    assert_lacks(job_out(query), unsynced);
}

TEST(a_submission_is_neither_answered_nor_shown_nor_run_before_its_sync)
{
    fault_panel *faults = faults_install();
    assert_succeeds(submit_sh("true"));
    faults->syncs_wait = true;
    tf_future *task = NULL;
    const tf_task_spec spec = {.argv = ARGV("touch", "ran"), .key = "k"};
    assert_ok(tf_submit_async(client(), &spec, &task));
    keep_future(task);
    WAIT_UNTIL(faults->a_sync_is_waiting);
    assert_status(tf_flush(client(), QUIET_MS), TF_TIMED_OUT);
    assert_key_does_not_show("working");
    assert_false(file_exists("ran"));
    faults->syncs_wait = false;
    assert_succeeds(task);
}

static void close_subscription(void *subscription)
{
    tf_subscription_close(subscription);
}

TEST(a_result_is_neither_published_nor_shown_nor_acted_on_before_its_sync)
{
    fault_panel *faults = faults_install();
    gate_create("g");
    tf_future *task = SUBMIT(.argv = ARGV("hold", "g"), .key = "k");
    tf_future *dependant = SUBMIT(.argv = ARGV("touch", "ran"), .after_count = 1,
                                  .after = &(tf_dependency){.ref = ref_to(task)});
    tf_subscription *events = NULL;
    assert_ok(tf_subscribe(client(), NULL, &events));
    defer(close_subscription, events);
    await_state(tf_future_id(task), TF_RUNNING);

    faults->syncs_wait = true;
    gate_open("g");
    WAIT_UNTIL(faults->a_sync_is_waiting);
    const tf_task *ended = NULL;
    assert_status(tf_subscription_next(events, QUIET_MS, &ended), TF_TIMED_OUT);
    assert_status(tf_future_wait(task, 0, NULL), TF_TIMED_OUT);
    assert_key_does_not_show("success");
    assert_false(file_exists("ran"));

    faults->syncs_wait = false;
    assert_ok(tf_subscription_next(events, PATIENCE_MS, &ended));
    assert_int_equal(ended->id, tf_future_id(task));
    assert_succeeds(dependant);
}

/* This bounds what a power cut can find still queued though it began. */
TEST(workers_take_nothing_while_a_commit_is_over_a_second_late)
{
    fault_panel *faults = faults_install();
    server_start("--workers 1");
    gate_create("g");
    tf_future *first = SUBMIT(.argv = ARGV("hold", "g"));
    tf_future *second = submit_sh("touch ran");
    await_state(tf_future_id(first), TF_RUNNING);
    faults->syncs_wait = true;
    assert_ok(tf_submit_async(client(), &(tf_task_spec){.argv = ARGV("true")}, NULL));
    WAIT_UNTIL(faults->a_sync_is_waiting);
    sleep_ms(1000 + QUIET_MS);
    gate_open("g");
    sleep_ms(QUIET_MS);
    assert_false(file_exists("ran"));
    faults->syncs_wait = false;
    assert_succeeds(second);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(every_change_survives_a_power_cut_at_the_moment_of_its_answer),
        CASE(the_simulated_power_cut_does_lose_what_never_reached_the_disk),
        CASE(after_a_power_cut_a_running_task_is_lost_and_a_waiting_one_runs),
        CASE(a_submission_is_neither_answered_nor_shown_nor_run_before_its_sync),
        CASE(a_result_is_neither_published_nor_shown_nor_acted_on_before_its_sync),
        CASE(workers_take_nothing_while_a_commit_is_over_a_second_late),
    };
    return RUN_TESTS(tests, argc, argv);
}

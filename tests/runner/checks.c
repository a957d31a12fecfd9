#include "checks.h"

#include <string.h>

const tf_queue_info *queue_now(void)
{
    const tf_stats *stats = stats_now();
    for (size_t i = 0; i < stats->queue_count; i++)
        if (strcmp(stats->queues[i].name, "q") == 0)
            return &stats->queues[i];
    FAIL("there is no queue q");
}

const char *await_problem(void)
{
    const char *problem = NULL;
    WAIT_UNTIL((problem = queue_now()->problem) != NULL);
    return problem;
}

tf_future *queue_sh(const char *line)
{
    return SUBMIT(.argv = ARGV("sh", "-c", line), .queue = "q");
}

tf_future *request(const char *line)
{
    return SUBMIT(.argv = ARGV(line), .queue = "q");
}

const char *output_of(tf_future *future)
{
    assert_succeeds(future);
    return task_output(tf_future_id(future), TF_STDOUT);
}

const char *errors_of(const tf_future *future)
{
    return task_output(tf_future_id(future), TF_STDERR);
}

void cancel_with_grace(const tf_future *future, int64_t grace_ms)
{
    const tf_ref ref = ref_to(future);
    const tf_selection selection = {.refs = &ref, .count = 1};
    const tf_cancel_options options = {.grace_ms = grace_ms, .no_wait = true};
    assert_ok(tf_cancel(client(), &selection, &options, NULL));
}

void check_cancel_kills_the_tree(void)
{
    tf_future *task = queue_sh("setsid sh -c 'echo $$ > stray; exec sleep 999' & wait");
    const pid_t stray = pid_from_file("stray");
    cancel_with_grace(task, PATIENCE_MS);
    assert_ends(task, TF_CANCELLED, TF_REASON_CANCEL);
    assert_false(process_alive(stray));
}

void check_retry_follows_death(bool kill_guardian)
{
    static const char line[] =
        "test $TASKFORGE_ATTEMPT = 2 && { test ! -e /proc/$(cat stray); exit; }; "
        "setsid -f sh -c 'echo $$ > stray; exec sleep 999'; echo $PPID > runner; sleep 999";
    tf_future *task =
        SUBMIT(.argv = ARGV("sh", "-c", line), .queue = "q", .retries = 1, .backoff_ms = -1);
    (void)pid_from_file("stray");
    const pid_t runner = pid_from_file("runner");
    process_kill(kill_guardian ? process_parent(runner) : runner);
    assert_int_equal(assert_succeeds(task)->attempt, 2);
    assert_int_equal(task_now(tf_future_id(task))->earlier[0].reason, TF_REASON_LOST);
}

void check_time_limit(void)
{
    assert_ends(SUBMIT(.argv = ARGV("sleep", "999"), .queue = "q", .timeout_ms = 50), TF_FAILED,
                TF_REASON_TIMEOUT);
    assert_int_equal(processes_named("sleep").count, 0);
}

void check_output_can_be_followed(void)
{
    gate_create("follow");
    tf_future *task = queue_sh("echo early; hold follow; echo late");
    job *follower = job_sh("tf-cli logs --follow %ju", (uintmax_t)tf_future_id(task));
    WAIT_UNTIL(contains(job_out(follower), "early\n"));
    gate_open("follow");
    assert_string_equal(job_wait(follower).out, "early\nlate\n");
}

void check_adoption_after_a_crash(void)
{
    gate_create("adopt");
    SET_QUEUE(.workers = 2);
    tf_future *ending = queue_sh("echo before; hold adopt; echo after; exit 7");
    tf_future *endless = queue_sh("echo $$ > endless; exec sleep 999");
    gate_await("adopt", 1);
    const pid_t pid = pid_from_file("endless");
    server_crash_and_recover();
    cancel_with_grace(endless, PATIENCE_MS);
    assert_ends(endless, TF_CANCELLED, TF_REASON_CANCEL);
    assert_false(process_alive(pid));
    gate_open("adopt");
    assert_int_equal(assert_ends(ending, TF_FAILED, TF_REASON_EXIT)->exit_code, 7);
    assert_string_equal(task_output(tf_future_id(ending), TF_STDOUT), "before\nafter\n");
    assert_int_equal(gate_arrivals("adopt"), 1);
}

void check_large_orders_and_reports(void)
{
    static const size_t sizes[] = {1, 999, 1024, 30000, 200000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *input = repeated(i % 2 ? '\n' : 'x', sizes[i]);
        assert_string_equal(output_of(SUBMIT(.argv = ARGV("cat"), .queue = "q", .stdin_data = input,
                                             .stdin_size = sizes[i])),
                            input);
    }
}

void check_a_window_of_requests(void)
{
    enum { COUNT = 200 };
    SET_QUEUE(.workers = 2, .window = 16, .program = ARGV(SCRIPTED_WORKER));
    tf_task_spec specs[COUNT];
    const char *words[COUNT][2] = {0};
    tf_future *futures[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        words[i][0] = text("answer %zu", i);
        specs[i] = (tf_task_spec){.argv = words[i], .queue = "q"};
    }
    assert_ok(tf_submit_many(client(), specs, COUNT, futures, NULL));
    for (size_t i = 0; i < COUNT; i++)
        assert_string_equal(output_of(keep_future(futures[i])), text("%zu", i));
    assert_in_range(file_lines("starts"), 1, 2);
}

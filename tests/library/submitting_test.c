/* Submitting one task, many at once, and without waiting. */
#include "helpers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bounds.h"

/* More than one request holds. */
enum { MANY = 4200 };

static const char *output_of(tf_future *future)
{
    assert_succeeds(future);
    return task_output(tf_future_id(future), TF_STDOUT);
}

TEST(a_shell_line_gets_its_arguments_as_text_and_fails_with_its_pipeline)
{
    tf_future *future = SUBMIT(.argv = ARGV("printf '[%s]' \"$@\"", "a b", "$HOME"), .shell = true);
    assert_string_equal(output_of(future), "[a b][$HOME]");
    assert_true(task_now(tf_future_id(future))->shell);
    assert_ends(SUBMIT(.argv = ARGV("false | true"), .shell = true), TF_FAILED, TF_REASON_EXIT);
}

TEST(each_task_of_a_call_has_its_own_answer)
{
    const tf_dependency on_refused = {.earlier = 2};
    const tf_dependency on_first = {.earlier = 1};
    const tf_task_spec specs[] = {
        {.argv = ARGV("true")},
        {.argv = ARGV("true"), .key = repeated('k', TF_MAX_KEY_BYTES + 1)},
        {.argv = ARGV("true"), .queue = "nowhere"},
        {.argv = ARGV("true"), .after = &on_refused, .after_count = 1},
        {.argv = ARGV("true"), .after = &on_first, .after_count = 1},
    };
    const tf_status expected[] = {TF_OK, TF_LIMIT, TF_NOT_FOUND, TF_INVALID, TF_OK};
    tf_status statuses[COUNT_OF(specs)];
    tf_future **futures = futures_for(COUNT_OF(specs));
    assert_status(tf_submit_many(client(), specs, COUNT_OF(specs), futures, statuses), TF_LIMIT);
    assert_contains(tf_last_error(), "4 KiB");
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        assert_status(statuses[i], expected[i]);
        assert_int_equal(futures[i] != NULL, expected[i] == TF_OK);
    }
    assert_succeeds(futures[4]);
}

TEST(dependencies_hold_across_the_requests_of_one_call)
{
    paused_queue("q", MANY);
    tf_task_spec *specs = copies_of(SPEC(.argv = ARGV("true"), .queue = "q"), MANY);
    tf_dependency *after = keep(calloc(MANY, sizeof *after));
    bool *doomed = keep(calloc(MANY, sizeof *doomed));
    rng random = rng_seeded(1);
    doomed[0] = true;
    for (uint32_t i = 2; i < MANY; i++) {
        const uint32_t reach = rng_one_in(&random, 2) && i > 50 ? 50 : i;
        after[i].earlier = i - rng_below(&random, reach);
        specs[i].after = &after[i];
        specs[i].after_count = 1;
        doomed[i] = doomed[after[i].earlier - 1];
    }
    tf_future **futures = futures_for(MANY);
    assert_ok(tf_submit_many(client(), specs, MANY, futures, NULL));
    const tf_ref root = ref_to(futures[0]);
    assert_ok(tf_cancel(client(), &(tf_selection){.refs = &root, .count = 1}, NULL, NULL));
    assert_ok(tf_wait_idle(client(), "q", PATIENCE_MS));
    uint64_t count = 0;
    assert_ok(tf_cancel(client(), &(tf_selection){.all = true}, NULL, &count));
    assert_true(count > 0 && count < MANY - 1);
    assert_ok(tf_future_wait_all(futures, MANY, PATIENCE_MS));
    const uint64_t last_doomed_seq = MANY - count;
    for (size_t i = 0; i < MANY; i += i < MANY - 200 ? 50 : 1)
        assert_int_equal(task_now(tf_future_id(futures[i]))->seq <= last_doomed_seq, doomed[i]);
}

TEST(after_one_queue_full_the_rest_get_the_same)
{
    paused_queue("q", 10);
    tf_task_spec *specs = copies_of(SPEC(.argv = ARGV("true"), .queue = "q"), MANY);
    specs[MANY - 1].queue = NULL;
    tf_status *statuses = keep(calloc(MANY, sizeof *statuses));
    assert_status(tf_submit_many(client(), specs, MANY, NULL, statuses), TF_QUEUE_FULL);
    for (size_t i = 0; i < MANY; i++)
        assert_status(statuses[i], i < 10 ? TF_OK : TF_QUEUE_FULL);
    assert_int_equal(stats_now()->counts.queued, 10);
    assert_status(tf_wait_room(client(), "q", 0), TF_TIMED_OUT);
    assert_ok(tf_queue_resume(client(), "q"));
    assert_ok(tf_wait_room(client(), "q", PATIENCE_MS));
}

TEST(a_call_larger_than_a_request_is_split)
{
    const size_t size = 12 * TF_MIB;
    const tf_task_spec *spec =
        SPEC(.argv = ARGV("wc", "-c"), .stdin_data = repeated('x', size), .stdin_size = size);
    tf_future **futures = futures_for(3);
    assert_ok(tf_submit_many(client(), copies_of(spec, 3), 3, futures, NULL));
    for (size_t i = 0; i < 3; i++)
        assert_string_equal(output_of(futures[i]), "12582912\n");
}

static void assert_refused(const tf_task_spec *spec, tf_status status, const char *words)
{
    assert_status(tf_submit(client(), spec, NULL), status);
    assert_contains(tf_last_error(), words);
    assert_status(tf_submit_async(client(), spec, NULL), status);
}

TEST(a_bad_spec_is_refused_with_its_cause)
{
    const char *huge = repeated('x', TF_MAX_REQUEST_BYTES);
    const tf_dependency on_itself = {.earlier = 1};
    assert_refused(NULL, TF_INVALID, "NULL");
    assert_refused(SPEC(.argv = NULL), TF_INVALID, "command");
    assert_refused(SPEC(.argv = ARGV("true"), .key = ""), TF_INVALID, "empty");
    assert_refused(SPEC(.argv = ARGV("true"), .label = repeated('l', TF_MAX_LABEL_BYTES + 1)),
                   TF_LIMIT, "4 KiB");
    assert_refused(
        SPEC(.argv = ARGV("cat"), .stdin_data = huge, .stdin_size = TF_MAX_STDIN_BYTES + 1),
        TF_LIMIT, "16 MiB");
    assert_refused(SPEC(.argv = ARGV("echo", huge)), TF_LIMIT, "32 MiB");
    assert_refused(SPEC(.argv = ARGV("true"), .after = &on_itself, .after_count = 1), TF_INVALID,
                   "not before it");
    assert_refused(
        SPEC(.argv = ARGV("true"), .after = &on_itself, .after_count = TF_MAX_DEPENDENCIES + 1),
        TF_LIMIT, "100000");
    assert_int_equal(tf_future_id(submit_spec(TRUE_SPEC)), 1);
}

TEST(tasks_submitted_without_waiting_keep_their_order)
{
    paused_queue("q", MANY);
    tf_future **futures = futures_for(MANY);
    for (size_t i = 0; i < MANY; i++)
        assert_ok(tf_submit_async(client(), SPEC(.argv = ARGV("true"), .queue = "q"), &futures[i]));
    tf_future *last = submit_spec(TRUE_SPEC);
    for (size_t i = 0; i < MANY; i++)
        assert_int_equal(tf_future_id(futures[i]), i + 1);
    assert_int_equal(tf_future_id(last), MANY + 1);
}

TEST(each_gets_the_directory_and_environment_of_its_own_call)
{
    enum { TASKS = 24 };
    sh_ok("mkdir 0 1 2");
    tf_future **futures = futures_for(TASKS);
    static char entry[] = "TF_TEST_VALUE=0";
    putenv(entry);
    for (int i = 0; i < TASKS; i++) {
        assert_int_equal(chdir(text("%s/%d", test_work(), i / 8)), 0);
        entry[sizeof entry - 2] = (char)('0' + i / 3);
        assert_ok(tf_submit_async(
            client(), SPEC(.argv = ARGV("sh", "-c", "echo $TF_TEST_VALUE $(basename $(pwd -P))")),
            &futures[i]));
    }
    for (int i = 0; i < TASKS; i++)
        assert_string_equal(output_of(futures[i]), text("%d %d\n", i / 3, i / 8));
    unsetenv("TF_TEST_VALUE");
}

static void change_environment(rng *random)
{
    for (uint32_t changes = rng_below(random, 3); changes > 0; changes--) {
        const char *name =
            text("%sVARYING_%u", rng_one_in(random, 2) ? "UN" : "", rng_below(random, 4));
        if (rng_one_in(random, 3))
            unsetenv(name);
        else
            setenv(name, repeated('v', rng_below(random, rng_one_in(random, 10) ? 9000 : 3)), 1);
    }
}

TEST(an_environment_that_changes_a_little_between_calls_arrives_exactly)
{
    enum { TASKS = 200 };
    rng random = rng_seeded(2);
    paused_queue("q", TASKS);
    tf_future **futures = futures_for(TASKS);
    const char *expected[TASKS];
    setenv("VARYING_0", "", 1);
    setenv("PADDING", repeated('p', 3000), 1);
    for (size_t i = 0; i < TASKS; i++) {
        change_environment(&random);
        expected[i] = "";
        for (char **entry = environ; *entry; entry++)
            if (contains(*entry, "VARYING_") || starts_with(*entry, "PADDING="))
                expected[i] = text("%s%s\n", expected[i], *entry);
        assert_ok(tf_submit_async(client(), SPEC(.argv = ARGV("env"), .queue = "q"), &futures[i]));
    }
    assert_ok(tf_queue_resume(client(), "q"));
    for (size_t i = 0; i < TASKS; i++) {
        const char *found = "";
        char *rest = text("%s", output_of(futures[i]));
        for (const char *line; (line = strsep(&rest, "\n"));)
            if (contains(line, "VARYING_") || starts_with(line, "PADDING="))
                found = text("%s%s\n", found, line);
        assert_string_equal(found, expected[i]);
    }
}

TEST(pruning_a_task_erases_its_own_variables_though_others_shared_the_rest)
{
    enum { TASKS = 50 };
    tf_future **futures = futures_for(TASKS);
    setenv("PADDING", repeated('p', 3000), 1);
    for (size_t i = 0; i < TASKS; i++) {
        setenv("TOKEN", text(i + 1 < TASKS ? "hunter%zu" : "open%zu", i), 1);
        assert_ok(tf_submit_async(client(), TRUE_SPEC, &futures[i]));
    }
    assert_ok(tf_future_wait_all(futures, TASKS, PATIENCE_MS));
    sh_ok("tf-cli prune $(seq %d) && tf-cli shutdown", TASKS - 1);
    assert_exit(sh("grep -rq TOKEN=open \"$TASKFORGE_HOME\""), 0);
    assert_exit(sh("grep -rq TOKEN=hunter \"$TASKFORGE_HOME\""), 1);
}

TEST(a_removed_directory_stops_only_the_tasks_that_need_it)
{
    client();
    sh_ok("mkdir gone");
    assert_int_equal(chdir("gone"), 0);
    assert_int_equal(rmdir("../gone"), 0);
    assert_refused(TRUE_SPEC, TF_INVALID, "removed");
    assert_string_equal(output_of(SUBMIT(.argv = ARGV("pwd"), .cwd = "/")), "/\n");
}

TEST(a_late_refusal_reaches_the_future_and_the_next_flush)
{
    tf_future **future = futures_for(1);
    assert_ok(tf_submit_async(client(), SPEC(.argv = ARGV("true"), .queue = "nowhere"), future));
    assert_ok(tf_submit_async(client(), TRUE_SPEC, NULL));
    assert_status(tf_future_wait(*future, PATIENCE_MS, NULL), TF_NOT_FOUND);
    assert_contains(tf_last_error(), "nowhere");
    assert_status(tf_flush(client(), PATIENCE_MS), TF_NOT_FOUND);
    assert_ok(tf_flush(client(), PATIENCE_MS));
}

TEST(closing_a_batch_or_a_client_sends_what_is_unsent)
{
    tf_client *brief = NULL;
    assert_ok(tf_connect(NULL, &brief));
    tf_batch batch;
    assert_ok(tf_batch_open(brief, 2, &batch));
    const tf_task_spec *spec = SPEC(.argv = ARGV("true"), .queue = batch.queue, .batch = batch.id);
    for (int i = 0; i < 20; i++)
        assert_ok(tf_submit_async(brief, spec, NULL));
    assert_ok(tf_batch_close(brief, batch.id));
    assert_ok(tf_submit_async(brief, SPEC(.argv = ARGV("touch", "last")), NULL));
    tf_close(brief);
    assert_ok(tf_wait_all(client(), NULL, PATIENCE_MS, NULL));
    assert_ok(tf_batch_get(client(), batch.id, &batch));
    assert_int_equal(batch.records, 20);
    assert_true(file_exists("last"));
}

TEST(a_key_that_has_succeeded_resolves_with_the_answer)
{
    const tf_task_spec *spec = SPEC(.argv = ARGV("echo", "once"), .key = "k");
    assert_succeeds(submit_spec(spec));
    tf_future *again = submit_with(client_with(NULL), spec);
    const tf_result *result = NULL;
    assert_true(tf_future_receipt(again).done);
    assert_ok(tf_future_wait(again, 0, &result));
    assert_int_equal(result->stdout_bytes, 5);
}

TEST(each_gets_the_umask_and_limits_of_its_own_call)
{
    enum { TASKS = 24 };
    tf_future **futures = futures_for(TASKS);
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    const tf_task_spec *spec = SPEC(.argv = ARGV("sh", "-c", "umask; ulimit -n"));
    client();
    const mode_t mask = umask(0);
    for (unsigned i = 0; i < TASKS; i++) {
        umask(i / 4);
        assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){200 + i / 3, before.rlim_max}),
                         0);
        assert_ok(tf_submit_async(client(), spec, &futures[i]));
    }
    umask(mask);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
    for (unsigned i = 0; i < TASKS; i++)
        assert_string_equal(output_of(futures[i]), text("%04o\n%u\n", i / 4, 200 + i / 3));
}

TEST(an_empty_queue_name_does_not_select_every_queue)
{
    paused_queue("q", 1);
    SUBMIT(.argv = ARGV("true"), .queue = "q");
    assert_status(tf_cancel(client(), &(tf_selection){.all = true, .queue = ""}, NULL, NULL),
                  TF_INVALID);
    assert_int_equal(task_now(1)->result.state, TF_QUEUED);
}

TEST(a_task_may_follow_a_pruned_success_of_an_earlier_request)
{
    const tf_task_spec *keyed = SPEC(.argv = ARGV("true"), .key = "k");
    assert_succeeds(submit_spec(keyed));
    assert_ok(tf_prune(client(), &(tf_selection){.all = true}, NULL, NULL));
    tf_task_spec *specs = copies_of(keyed, MANY);
    tf_future *failed = submit_sh("false");
    const tf_dependency after[] = {{.earlier = 1}, {.ref = ref_to(failed)}};
    specs[MANY - 2] = *SPEC(.argv = ARGV("true"), .after = after, .after_count = 1);
    specs[MANY - 1] = *SPEC(.argv = ARGV("true"), .after = after, .after_count = 2);
    tf_future **futures = futures_for(MANY);
    assert_ok(tf_submit_many(client(), specs, MANY, futures, NULL));
    assert_succeeds(futures[MANY - 2]);
    assert_ends(futures[MANY - 1], TF_FAILED, TF_REASON_DEPENDENCY);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(a_shell_line_gets_its_arguments_as_text_and_fails_with_its_pipeline),
        CASE(each_task_of_a_call_has_its_own_answer),
        CASE(dependencies_hold_across_the_requests_of_one_call),
        CASE(after_one_queue_full_the_rest_get_the_same),
        CASE(a_call_larger_than_a_request_is_split),
        CASE(a_bad_spec_is_refused_with_its_cause),
        CASE(tasks_submitted_without_waiting_keep_their_order),
        CASE(each_gets_the_directory_and_environment_of_its_own_call),
        CASE(an_environment_that_changes_a_little_between_calls_arrives_exactly),
        CASE(pruning_a_task_erases_its_own_variables_though_others_shared_the_rest),
        CASE(a_removed_directory_stops_only_the_tasks_that_need_it),
        CASE(a_late_refusal_reaches_the_future_and_the_next_flush),
        CASE(closing_a_batch_or_a_client_sends_what_is_unsent),
        CASE(a_key_that_has_succeeded_resolves_with_the_answer),
        CASE(each_gets_the_umask_and_limits_of_its_own_call),
        CASE(an_empty_queue_name_does_not_select_every_queue),
        CASE(a_task_may_follow_a_pruned_success_of_an_earlier_request),
    };
    return RUN_TESTS(tests, argc, argv);
}

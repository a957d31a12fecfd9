/* map --resume does only what has not succeeded, and prints what an unbroken run would. */
#include "map_support.h"

#include <signal.h>

#define RESUME "tf-cli map -k --resume job "
#define WORK "--shell -- 'test ! -e broken-{} && echo {} | tee -a ran'"

TEST(second_run_does_only_what_failed_and_prints_everything)
{
    assert_exit(sh("touch broken-b; " RESUME WORK " ::: a b c"), 123);
    outcome result = sh("rm broken-b ran; " RESUME WORK " ::: d c b a");
    assert_prints(result, "d\nc\nb\na\n");
    assert_contains(result.err, "2 skipped");
    assert_prints(sh("sort ran"), "b\nd\n");
}

TEST(crash_early_in_a_pipeline_is_a_failure_and_is_redone)
{
    file_write_script("align", "#!/bin/sh\ntest -e mended || kill -KILL $$\necho \"$1\"\n");
    assert_exit(sh(RESUME "--shell -- './align {} | sort' ::: a"), 123);
    assert_prints(sh("touch mended; " RESUME "--shell -- './align {} | sort' ::: a"), "a\n");
}

TEST(random_lists_run_each_occurrence_once)
{
    enum { LETTERS = 4 };
    rng random = rng_seeded(404);
    size_t most[LETTERS] = {0};
    for (uint32_t round = 1; round <= 8; round++) {
        size_t counts[LETTERS] = {0};
        const char *list = "";
        for (uint32_t left = 1 + rng_below(&random, 4 * round); left > 0; left--) {
            uint32_t letter = rng_below(&random, LETTERS);
            counts[letter]++;
            list = text("%s%c\n", list, 'a' + letter);
        }
        file_write("in", list);
        assert_prints(sh(RESUME "-a in %s " WORK, round % 2 ? "" : "-j1 --halt 1"), list);
        for (int i = 0; i < LETTERS; i++) {
            most[i] = counts[i] > most[i] ? counts[i] : most[i];
            assert_int_equal(occurrences(file_text("ran"), text("%c", 'a' + i)), most[i]);
        }
    }
}

TEST(whatever_decides_the_result_is_part_of_the_key)
{
    static const char *const changes[] = {
        "",          "--resume other",    "--env A=1",   "--env A=2",
        "--cwd sub", "--stdin /dev/null", "--clean-env",
    };
    sh_ok("mkdir sub");
    const char *work = text("--shell -- 'echo {} >> %s/ran'", test_work());
    for (size_t i = 0; i < 2 * COUNT_OF(changes); i++)
        sh_ok(RESUME "%s %s ::: a", changes[i % COUNT_OF(changes)], work);
    sh_ok(RESUME "-j3 --label x --timeout 1h --retries 2 %s ::: a", work);
    assert_int_equal(file_lines("ran"), COUNT_OF(changes));
    sh_ok("cd sub && " RESUME "%s ::: a", work);
    sh_ok(RESUME "%s '#' ::: a", work);
    assert_int_equal(file_lines("ran"), COUNT_OF(changes) + 2);
}

TEST(renamed_columns_and_moved_boundaries_are_other_work)
{
    assert_prints(MAP_OVER("a,b\n1,2\n", "--csv", "--resume", "job", SHOW, "{a}"), "[1]");
    assert_prints(MAP_OVER("b,a\n1,2\n", "--csv", "--resume", "job", SHOW, "{a}"), "[2]");
    assert_prints(MAP("--resume", "job", SHOW, ":::", "ab", ":::", "c"), "[ab][c]");
    assert_prints(MAP("--resume", "job", SHOW, ":::", "a", ":::", "bc"), "[a][bc]");
}

/* A key that changed between versions would run users' finished work again. */
TEST(keys_do_not_change)
{
    sh_ok(RESUME "--cwd / -- true ::: a a");
    const char *keys = sh_ok("tf-cli key list");
    assert_contains(keys, "resume/job/3cb30b1252a9fff1d1cd4d064adb1f47/1");
    assert_contains(keys, "resume/job/3cb30b1252a9fff1d1cd4d064adb1f47/2");
}

TEST(run_after_a_kill_joins_the_tasks_that_ran_on)
{
    gate_create("gate");
    const char *line = RESUME "-j2 --shell -- 'hold gate; echo {} | tee -a ran' ::: a b c";
    job *first = job_sh("%s", line);
    gate_await("gate", 2);
    job_signal(first, SIGKILL);
    job_wait(first);
    job *second = job_sh("%s", line);
    tf_batch batch;
    WAIT_UNTIL(tf_batch_get(client(), 2, &batch) == TF_OK && batch.phase == TF_BATCH_CLOSED);
    gate_open("gate");
    assert_prints(job_wait(second), "a\nb\nc\n");
    assert_int_equal(file_lines("ran"), 3);
}

TEST(pruned_output_is_an_error_unless_none_is_asked_for)
{
    sh_ok(RESUME "-- printf ::: a '' && tf-cli prune batch:1");
    assert_prints(sh(RESUME "-- printf ::: ''"), "");
    outcome result = assert_exit(sh(RESUME "-- printf ::: a b"), 125);
    assert_contains(result.err, "1 skipped task was pruned");
    assert_string_equal(result.out, "b");
    assert_prints(sh(RESUME "--no-replay -- printf ::: a b c"), "c");
    assert_prints(sh("tf-cli key forget --resume job >&2 && " RESUME "-- printf ::: a b"), "ab");
}

TEST(dry_run_shows_what_is_left)
{
    sh_ok(RESUME "-- echo ::: a");
    assert_prints(sh(RESUME "--dry-run -- echo ::: a b a"), "echo b\necho a\n");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(second_run_does_only_what_failed_and_prints_everything),
        CASE(crash_early_in_a_pipeline_is_a_failure_and_is_redone),
        CASE(random_lists_run_each_occurrence_once),
        CASE(whatever_decides_the_result_is_part_of_the_key),
        CASE(renamed_columns_and_moved_boundaries_are_other_work),
        CASE(keys_do_not_change),
        CASE(run_after_a_kill_joins_the_tasks_that_ran_on),
        CASE(pruned_output_is_an_error_unless_none_is_asked_for),
        CASE(dry_run_shows_what_is_left),
    };
    return RUN_TESTS(tests, argc, argv);
}

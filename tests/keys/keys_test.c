/* Keys as scripts use them, also many scripts at once. */
#include "support.h"

#include <string.h>

static const char *state_of(const char *key)
{
    return trimmed(sh_ok("tf-cli key state %s", key));
}

/* Each key fails twice and then succeeds, and each racer keeps at a key until it has. */
TEST(racing_scripts_run_no_key_twice_at_once_or_after_its_success_across_crashes)
{
    file_write_script("work", "#!/bin/sh\n"
                              "exec 9>> $1.runs; flock -n 9 || echo $1 >> overlaps\n"
                              "echo >&9; sleep 0.01; [ $(wc -l < $1.runs) -ge 3 ]\n");
    file_write_script("race",
                      "#!/bin/sh\n"
                      "i=0; until [ -e enough ]; do i=$((i + 1))\n"
                      "  until tf-cli run --key k$i -- ./work k$i; do\n"
                      "    [ $? = 1 ] && [ $(tf-cli key state k$i) != not_found ] || exit 1\n"
                      "  done\n"
                      "  [ $(tf-cli key state k$i) = success ] || exit 2\n"
                      "done\n");
    job *racers[4];
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        racers[i] = job_start(ARGV("./race"));
    rng random = rng_seeded(1);
    for (size_t key = 1; key <= 8; key++) {
        WAIT_UNTIL(files_count("*.runs") >= key);
        sleep_ms(rng_below(&random, 30));
        server_kill();
    }
    file_write("enough", "");
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        assert_exit(job_wait(racers[i]), 0);
    assert_false(file_exists("overlaps"));
    for (char **runs = files_matching("*.runs"); *runs; runs++)
        assert_int_equal(file_lines(*runs), 3);
}

TEST(pruned_keys_keep_their_state_across_a_crash)
{
    sh("tf-cli run --key good -- true; tf-cli run --key bad -- false; tf-cli prune --older-than 0");
    server_crash_and_recover();
    assert_string_equal(sh_ok("tf-cli list --json"), "");
    assert_string_equal(state_of("bad"), "failed");
    sh_ok("tf-cli wait key:good && tf-cli run --key good -- false && tf-cli run --key bad -- true");
}

TEST(a_key_that_was_skipped_or_timed_out_has_failed_and_runs_again)
{
    sh_ok("tf-cli submit --key slow --timeout 10ms -- sleep 999 &&"
          "tf-cli submit --key next --after key:slow -- true");
    assert_exit(sh("tf-cli wait key:slow key:next"), 123);
    assert_string_equal(state_of("slow"), "failed");
    assert_string_equal(state_of("next"), "failed");
    sh_ok("tf-cli run --key slow -- true && tf-cli run --key next -- true && tf-cli wait --all");
}

TEST(a_key_that_was_refused_stays_unknown)
{
    sh_ok("tf-cli queue set default --capacity 1 && tf-cli submit --delay 1d -- true");
    assert_exit(sh("tf-cli submit --key k --delay 1d -- true"), 75);
    assert_string_equal(state_of("k"), "not_found");
    assert_string_equal(state_of("--quick k"), "working");
}

TEST(waiting_for_an_expected_key_outlasts_a_crash)
{
    assert_exit(sh("tf-cli wait key:k"), 125);
    job *waiter = job_sh("tf-cli wait --expect key:k");
    server_crash_and_recover();
    sh_ok("tf-cli submit --key k -- sh -c 'exit 4'");
    assert_exit(job_wait(waiter), 4);
}

static bool check_order(const char *key, tf_key_state state, uint64_t task, void *previous)
{
    (void)state, (void)task;
    const char **last = previous;
    assert_true(strcmp(*last, key) < 0);
    *last = text("%s", key);
    return true;
}

TEST(keys_are_bytes_and_none_is_taken_for_another)
{
    const char *const keys[] = {"k", "K", "k ", "k\n", "k%", "k_", "k'--", "\xff\xfe", "1", "01"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        tf_future *task = SUBMIT(.argv = ARGV("true"), .key = keys[i]);
        assert_false(tf_future_receipt(task).joined);
        assert_succeeds(task);
    }
    const char *last = "";
    assert_ok(tf_key_list(client(), TF_KEY_SUCCESS, check_order, (void *)&last));
    assert_string_equal(last, "\xff\xfe");
    uint64_t forgotten = 0;
    uint64_t working = 0;
    assert_ok(tf_key_forget_prefix(client(), "k%", &forgotten, &working));
    assert_int_equal(forgotten, 1);
    assert_ok(tf_key_forget_prefix(client(), "\xff", &forgotten, &working));
    assert_int_equal(forgotten, 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(racing_scripts_run_no_key_twice_at_once_or_after_its_success_across_crashes),
        CASE(pruned_keys_keep_their_state_across_a_crash),
        CASE(a_key_that_was_skipped_or_timed_out_has_failed_and_runs_again),
        CASE(a_key_that_was_refused_stays_unknown),
        CASE(waiting_for_an_expected_key_outlasts_a_crash),
        CASE(keys_are_bytes_and_none_is_taken_for_another),
    };
    return RUN_TESTS(tests, argc, argv);
}

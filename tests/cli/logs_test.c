/* logs and prune. */
#include "helpers.h"

TEST(logs_gives_the_exact_bytes_of_each_stream)
{
    sh("head -c 300000 /dev/urandom > data; tf-cli run --shell -- 'cat data; printf oops >&2; exit "
       "1'");
    assert_string_equal(assert_exit(sh("tf-cli logs 1 | cmp - data"), 0).err, "oops");
    assert_string_equal(assert_exit(sh("tf-cli logs --stdout 1 | cmp - data"), 0).err, "");
    const outcome only_errors = assert_exit(sh("tf-cli logs --stderr 1"), 0);
    assert_string_equal(only_errors.out, "");
    assert_string_equal(only_errors.err, "oops");
}

TEST(tail_gives_the_last_lines)
{
    sh_ok("tf-cli run --key k -- seq 100000");
    assert_string_equal(sh_ok("tf-cli logs --tail 2 key:k"), "99999\n100000\n");
    assert_string_equal(sh_ok("tf-cli logs --tail 0 1"), "");
}

TEST(following_a_queued_task_waits_for_it_and_streams)
{
    gate_create("g");
    sh_ok("tf-cli queue pause default");
    const char *id = submit("--shell -- 'echo early; hold g; echo late'");
    assert_string_equal(sh_ok("tf-cli logs %s", id), "");
    job *follower = job_sh("tf-cli logs --follow %s", id);
    sh_ok("tf-cli queue resume default");
    WAIT_UNTIL(contains(job_out(follower), "early"));
    gate_open("g");
    assert_string_equal(assert_exit(job_wait(follower), 0).out, "early\nlate\n");
}

TEST(a_follower_ends_with_its_reader_and_cancels_nothing)
{
    gate_create("g");
    const char *id = submit("--shell -- 'echo early; hold g'");
    assert_string_equal(sh("tf-cli logs --follow %s | head -n 1", id).out, "early\n");
    gate_open("g");
    sh_ok("tf-cli wait %s", id);
}

TEST(a_batch_is_printed_in_record_order_without_superseded_tasks)
{
    file_write_script(
        "step",
        "#!/bin/sh\n[ $1 != b ] || [ -e fixed ] || exec sh -c 'echo broken; exit 1'\necho $1\n");
    assert_exit(sh("tf-cli map -- ./step ::: a b c"), 123);
    assert_string_equal(sh_ok("tf-cli logs batch:1"), "a\nbroken\nc\n");
    sh_ok("touch fixed; tf-cli retry batch:1 && tf-cli wait batch:1");
    assert_string_equal(sh_ok("tf-cli logs batch:1"), "a\nb\nc\n");
    assert_string_equal(sh_ok("tf-cli logs --tail 1 batch:1"), "a\nb\nc\n");
    assert_string_equal(column_of("tf-cli list --json --batch batch:1 --state succeeded", "record"),
                        "1 2 3");
}

TEST(a_resumed_batch_is_printed_with_the_tasks_that_it_joined)
{
    sh_ok("tf-cli map --resume r -- echo ::: a b; tf-cli map --resume r -- echo ::: c b a");
    assert_string_equal(sh_ok("tf-cli logs batch:2"), "c\nb\na\n");
}

TEST(following_a_batch_takes_in_records_that_come_later)
{
    tf_batch batch;
    assert_ok(tf_batch_open(client(), 0, &batch));
    SUBMIT(.argv = ARGV("echo", "first"), .batch = batch.id);
    job *follower = job_sh("tf-cli logs --follow batch:1");
    WAIT_UNTIL(contains(job_out(follower), "first"));
    SUBMIT(.argv = ARGV("echo", "second"), .batch = batch.id);
    assert_ok(tf_batch_close(client(), batch.id));
    assert_string_equal(assert_exit(job_wait(follower), 0).out, "first\nsecond\n");
}

TEST(prune_erases_only_what_was_asked_for)
{
    sh_ok("tf-cli run echo one; tf-cli run echo two");
    const char *held = submit_held("", "g");
    assert_string_equal(sh_ok("tf-cli prune --older-than 0 --dry-run"),
                        "would prune 2 tasks and 8 B of output\n");
    assert_string_equal(column_of("tf-cli prune --json --older-than 1h", "tasks"), "0");
    assert_exit(sh("tf-cli prune %s", held), 125);
    assert_string_equal(sh_ok("tf-cli prune 1"), "pruned 1 task and 4 B of output\n");
    assert_exit(sh("tf-cli logs 1"), 125);
    assert_string_equal(column_of("tf-cli list --json", "id"), "2 3");
    gate_open("g");
}

TEST(an_id_is_new_after_pruning_everything_and_restarting)
{
    sh_ok("tf-cli run true && tf-cli prune --older-than 0 && tf-cli shutdown");
    assert_string_equal(submit("-- true"), "2");
}

TEST(a_follower_prints_each_joined_task_at_its_place_in_this_batch)
{
    sh_ok("tf-cli run --key a echo a; tf-cli map --key {} echo {} ::: b c d");
    tf_batch batch;
    assert_ok(tf_batch_open(client(), 0, &batch));
    job *follower = job_sh("tf-cli logs --follow batch:2");
    for (const char *const *key = ARGV("d", "a", "e", "b"); *key; key++) {
        SUBMIT(.argv = ARGV("echo", *key), .key = *key, .batch = batch.id);
        WAIT_UNTIL(contains(job_out(follower), *key));
    }
    assert_ok(tf_batch_close(client(), batch.id));
    assert_string_equal(assert_exit(job_wait(follower), 0).out, "d\na\ne\nb\n");
    assert_string_equal(sh_ok("tf-cli logs batch:2"), "d\na\ne\nb\n");
}

TEST(a_record_that_was_redone_outside_its_batch_is_printed_from_there)
{
    file_write("a", "A\n");
    file_write("c", "C\n");
    for (int round = 0; round < 2; round++)
        assert_exit(sh("tf-cli map --resume r -- cat ::: a b c d"), 123);
    sh_ok("echo B > b; echo D > d; tf-cli map --resume r -- cat ::: d b");
    assert_string_equal(sh_ok("tf-cli logs batch:1"), "A\nB\nC\nD\n");
}

TEST(a_batch_with_pruned_records_says_that_output_is_missing)
{
    sh_ok("tf-cli map -- echo ::: a b c; tf-cli prune 2");
    const outcome result = assert_exit(sh("tf-cli logs batch:1"), 125);
    assert_string_equal(result.out, "a\nc\n");
    assert_contains(result.err, "1 of its 3 records");
}

TEST(a_record_is_printed_from_a_successor_that_waited_for_its_batch)
{
    assert_exit(sh("tf-cli map --key {} --shell -- 'echo {}; [ {} = b ]' ::: a b"), 123);
    sh_ok("tf-cli run --key a --after-any batch:1 -- echo redone");
    assert_string_equal(sh_ok("tf-cli logs batch:1"), "redone\nb\n");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(logs_gives_the_exact_bytes_of_each_stream),
        CASE(tail_gives_the_last_lines),
        CASE(following_a_queued_task_waits_for_it_and_streams),
        CASE(a_follower_ends_with_its_reader_and_cancels_nothing),
        CASE(a_batch_is_printed_in_record_order_without_superseded_tasks),
        CASE(a_resumed_batch_is_printed_with_the_tasks_that_it_joined),
        CASE(following_a_batch_takes_in_records_that_come_later),
        CASE(prune_erases_only_what_was_asked_for),
        CASE(an_id_is_new_after_pruning_everything_and_restarting),
        CASE(a_follower_prints_each_joined_task_at_its_place_in_this_batch),
        CASE(a_record_that_was_redone_outside_its_batch_is_printed_from_there),
        CASE(a_batch_with_pruned_records_says_that_output_is_missing),
        CASE(a_record_is_printed_from_a_successor_that_waited_for_its_batch),
    };
    return RUN_TESTS(tests, argc, argv);
}

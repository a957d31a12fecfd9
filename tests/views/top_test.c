/* tf-cli top, in a tmux server of the test's own. */
#include "support.h"

#define TMUX "tmux -u -f /dev/null -S tmux.sock "
#define HELD "hold g"

static void open_top(void)
{
    sh_ok("SHELL=/bin/sh " TMUX "new-session -d -x 100 -y 30 "
          "'tf-cli top; echo \"top exited $?\"; exec cat'");
}

static const char *screen(void)
{
    return sh_ok(TMUX "capture-pane -p | tr -s ' '");
}

static void type(const char *keys)
{
    sh_ok(TMUX "send-keys %s", keys);
}

static void await_screen(const char *part)
{
    const int64_t began_ms = now_ms();
    const char *shown = NULL;
    while (!contains(shown = screen(), part) && now_ms() - began_ms < PATIENCE_MS)
        sleep_ms(20);
    assert_contains(shown, part);
}

static void quit_top(void)
{
    type("q");
    await_screen("top exited 0");
}

/* Tasks 1 to `count`, each of which prints its id and is held. */
static void start_held_tasks(size_t count)
{
    server_start(text("--workers %zu", count + 1));
    gate_create("g");
    for (size_t i = 0; i < count; i++)
        submit_sh("echo \"this is $TASKFORGE_TASK_ID\"; " HELD "; printf 'a\\tb\\033[2Jc' >&2");
    gate_await("g", count);
    await_state(count, TF_RUNNING);
}

TEST(it_shows_queues_running_tasks_and_failures_old_and_new)
{
    start_held_tasks(1);
    await_result(submit_sh("exit 3"));
    open_top();
    await_screen("default 1/2 0/1000000 0 1");
    await_screen("> 1 default");
    await_screen("exit 3");
    submit_sh("kill -9 $$ # \033[2J caf\xc3\xa9 \xff");
    await_screen("signal 9");
    await_screen("caf\xc3\xa9");
    await_screen("2 failed");
    SUBMIT(.argv = ARGV("false"), .label = "nightly");
    await_screen("[nightly] false");
    WAIT_UNTIL(assert_succeeds(submit_sh("true")) && !contains(screen(), "\n0.0 tasks/s"));
    quit_top();
}

TEST(the_selected_tasks_output_is_shown_and_followed)
{
    start_held_tasks(2);
    open_top();
    await_screen("> 1 default");
    type("Down");
    await_screen("> 2 default");
    type("Enter");
    await_screen("\nthis is 2\n");
    gate_open("g");
    await_screen("Task 2, succeeded");
    await_screen("--- standard error ---\na b\\x1b[2Jc\n");
    type("q");
    await_screen("2 succeeded");
    quit_top();
}

TEST(only_the_task_that_was_confirmed_is_cancelled)
{
    start_held_tasks(3);
    open_top();
    await_screen("> 1 default");
    type("c n Down c");
    await_screen("Cancel task 2?");
    type("y");
    await_state(2, TF_CANCELLED);

    await_screen("> 3 default");
    type("c");
    await_screen("Cancel task 3?");
    sh_ok("tf-cli cancel 3");
    await_screen("> 1 default");
    type("y");
    await_screen("Task 3 had already ended");
    gate_open("g");
    await_state(1, TF_SUCCEEDED);
    quit_top();
}

TEST(it_fits_itself_to_each_new_size)
{
    start_held_tasks(12);
    open_top();
    await_screen(" 12 default");
    sh_ok(TMUX "resize-window -x 2 -y 1");
    type("End");
    sh_ok(TMUX "resize-window -x 60 -y 14");
    const char *small = NULL;
    WAIT_UNTIL(contains(small = screen(), "> 12 default") && contains(small, "q quit\n") &&
               !contains(small, "\n 1 default"));
    sh_ok(TMUX "resize-window -x 200 -y 50");
    await_screen("\n 1 default");
    await_screen(HELD "; printf");
    WAIT_UNTIL(contains(sh_ok(TMUX "capture-pane -p | sed -n 50p"), "q quit"));
    quit_top();
}

TEST(it_carries_on_through_a_restart_and_a_crash)
{
    open_top();
    await_screen("0 failed");
    sh_ok("tf-cli restart");
    await_screen(text("pid %d,", server_pid()));
    assert_exit(sh("tf-cli run -- sh -c 'exit $((3 + 4))'"), 7);
    await_screen("exit 7");
    server_kill();
    await_screen("waiting for a server");
    assert_exit(sh("tf-cli run -- sh -c 'exit $((4 + 4))'"), 8);
    await_screen("exit 8");
    WAIT_UNTIL(occurrences(screen(), "exit 7") == 1);
    quit_top();
}

TEST(it_does_not_undo_a_shutdown)
{
    open_top();
    await_screen("0 failed");
    sh_ok("tf-cli shutdown");
    await_screen("waiting for a server");
    quit_top();
    assert_int_equal(server_pid(), 0);
}

TEST(looking_leaves_tasks_on_hold)
{
    start_held_tasks(2);
    submit_sh(HELD);
    gate_await("g", 3);
    sh_ok("tf-cli submit -- touch ran && tf-cli shutdown --now");
    open_top();
    await_screen(", on hold");
    sh_ok("tf-cli stats && tf-cli timeline -o page.html");
    assert_true(stats_now()->on_hold);
    assert_false(file_exists("ran"));
    quit_top();
}

TEST(without_a_terminal_it_names_the_alternatives)
{
    assert_contains(assert_exit(sh("tf-cli top"), 2).err, "stats");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(it_shows_queues_running_tasks_and_failures_old_and_new),
        CASE(the_selected_tasks_output_is_shown_and_followed),
        CASE(only_the_task_that_was_confirmed_is_cancelled),
        CASE(it_fits_itself_to_each_new_size),
        CASE(it_carries_on_through_a_restart_and_a_crash),
        CASE(it_does_not_undo_a_shutdown),
        CASE(looking_leaves_tasks_on_hold),
        CASE(without_a_terminal_it_names_the_alternatives),
    };
    return RUN_TESTS(tests, argc, argv);
}

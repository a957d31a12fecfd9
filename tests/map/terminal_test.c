/* The progress bar and the summary, on a real terminal. */
#include "map_support.h"

#include <string.h>

/* What stays on the screen, given CR, LF and "erase to the end of the line". */
static const char *rendered(const char *shown)
{
    char *screen = repeated('\0', strlen(shown) + 1);
    char *line = screen;
    for (char *cursor = screen; *shown; shown++) {
        if (starts_with(shown, "\033[K")) {
            memset(cursor, 0, strlen(cursor));
            shown += 2;
        } else if (*shown == '\r') {
            cursor = line;
        } else if (*shown == '\n') {
            line += strlen(line);
            *line++ = '\n';
            cursor = line;
        } else {
            *cursor++ = *shown;
        }
    }
    return screen;
}

TEST(bar_shows_progress_and_leaves_only_output_and_summary)
{
    gate_create("gate");
    job *map = job_on_terminal("TERM=xterm tf-cli map -j1 --shell -- 'hold gate; printf {1}; "
                               "exit {2}' ::: 'a\\n' b 'c\\n' d :::+ 3 0 0 0");
    gate_release("gate", 1);
    WAIT_UNTIL(contains(job_out(map), "1/4 done, 1 failed, 1 running"));
    gate_release("gate", 2);
    WAIT_UNTIL(contains(job_out(map), "3/4 done, 1 failed, 1 running"));
    gate_release("gate", 1);
    const char *screen = rendered(assert_exit(job_wait(map), 123).out);
    assert_true(starts_with(screen, "a\nbc\nd\ntf-cli: batch:1: 3 succeeded, 1 failed in "));
    assert_lacks(screen, "running");
}

TEST(control_c_cancels_and_removes_the_bar)
{
    gate_create("gate");
    job *map = job_on_terminal("TERM=xterm tf-cli map -j1 -- hold ::: gate gate");
    WAIT_UNTIL(contains(job_out(map), "1 running"));
    job_type(map, "\x03");
    const char *screen = rendered(assert_exit(job_wait(map), 130).out);
    assert_contains(screen, "2 cancelled");
    assert_lacks(screen, "running");
}

TEST(tag_sends_no_control_code_to_the_terminal)
{
    outcome result = job_wait(job_on_terminal("tf-cli map -q --tag -- echo {#} ::: $'\\e[2J'"));
    assert_prints(result, "\\x1b[2J\t1\r\n");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(bar_shows_progress_and_leaves_only_output_and_summary),
        CASE(control_c_cancels_and_removes_the_bar),
        CASE(tag_sends_no_control_code_to_the_terminal),
    };
    return RUN_TESTS(tests, argc, argv);
}

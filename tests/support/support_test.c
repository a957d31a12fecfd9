/* The helpers that every other test relies on. */
#include "support.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>

TEST(a_line_gives_its_status_and_both_outputs)
{
    const outcome result = assert_exit(sh("echo %d; echo oops >&2; exit 3", 42), 3);
    assert_string_equal(result.out, "42\n");
    assert_string_equal(result.err, "oops\n");
    assert_exit(sh("kill -TERM $$"), 128 + SIGTERM);
}

TEST(a_gate_lets_through_only_as_many_as_were_released)
{
    gate_create("g");
    job *pair = job_sh("for i in 1 2; do (hold g; echo through) & done; wait");
    gate_await("g", 2);
    assert_string_equal(job_out(pair), "");
    gate_release("g", 1);
    WAIT_UNTIL(contains(job_out(pair), "through"));
    assert_true(job_running(pair));
    gate_open("g");
    assert_string_equal(job_wait(pair).out, "through\nthrough\n");
}

TEST(a_terminal_turns_ctrl_c_into_a_signal)
{
    job *reader = job_on_terminal("stty size; exec cat");
    WAIT_UNTIL(contains(job_out(reader), "24 100") && processes_named("cat").count == 1);
    job_type(reader, "\x03");
    assert_exit(job_wait(reader), 128 + SIGINT);
}

TEST(json_lines_become_an_array)
{
    const json_t *rows = parse_json_lines("{\"id\":1,\"key\":null}\n{\"state\":\"queued\"}\n");
    assert_int_equal(field_int(json_array_get(rows, 0), "id"), 1);
    assert_true(field_is_null(json_array_get(rows, 0), "key"));
    assert_string_equal(field_text(json_array_get(rows, 1), "state"), "queued");
}

TEST(the_teardown_ends_a_detached_process)
{
    sh_ok("setsid -f sh -c 'echo $$ > pid; exec sleep 999'");
    const pid_t detached = pid_from_file("pid");
    assert_true(process_alive(detached));
    assert_int_equal(fixture_teardown(NULL), 0);
    fixture_setup(NULL);
    assert_false(process_alive(detached));
}

TEST(the_teardown_notices_undefined_behaviour_in_a_detached_process)
{
#ifndef __SANITIZE_ADDRESS__
    skip();
#endif
    sh("/proc/$PPID/exe --overflow 2>/dev/null");
    const int verdict = fixture_teardown(NULL);
    fixture_setup(NULL);
    assert_int_equal(verdict, -1);
}

int main(int argc, char **argv)
{
    if (argc > 1 && starts_with(argv[1], "--overflow")) {
        volatile int sum = INT_MAX;
        sum += argc;
        return sum == 0;
    }
    const struct CMUnitTest tests[] = {
        CASE(a_line_gives_its_status_and_both_outputs),
        CASE(a_gate_lets_through_only_as_many_as_were_released),
        CASE(a_terminal_turns_ctrl_c_into_a_signal),
        CASE(json_lines_become_an_array),
        CASE(the_teardown_ends_a_detached_process),
        CASE(the_teardown_notices_undefined_behaviour_in_a_detached_process),
    };
    return RUN_TESTS(tests, argc, argv);
}

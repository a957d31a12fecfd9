/* Starting a server, its home, and who may use it. */
#include "common.h"
#include "home.h"
#include "wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534

TEST(results_and_output_survive_a_shutdown)
{
    tf_future *future =
        SUBMIT(.argv = ARGV("sh", "-c", "echo out; echo err >&2; exit 3"), .label = "kept");
    const tf_result *before = assert_ends(future, TF_FAILED, TF_REASON_EXIT);
    const pid_t first_server = server_pid();
    assert_ok(tf_shutdown(client(), NULL, PATIENCE_MS));
    WAIT_UNTIL(!process_alive(first_server));

    const tf_task *task = task_of(future);
    assert_int_equal(task->result.exit_code, 3);
    assert_int_equal(task->result.finished_at_us, before->finished_at_us);
    assert_string_equal(task->label, "kept");
    assert_string_equal(task_output(task->id, TF_STDOUT), "out\n");
    assert_string_equal(task_output(task->id, TF_STDERR), "err\n");
    assert_int_equal(stats_now()->counts.failed, 1);
    assert_true(tf_future_id(SUBMIT(.argv = ARGV("true"))) > task->id);
}

TEST(fifty_racing_calls_start_one_server)
{
    const char *ids = sh_ok("for i in {1..50}; do tf-cli submit -- true & done | sort -nu");
    assert_int_equal(occurrences(ids, "\n"), 50);
    WAIT_UNTIL(processes_named("tf-server").count == 1);
    assert_int_equal(await_all(), 0);
    assert_int_equal(stats_now()->counts.succeeded, 50);
}

TEST(a_started_server_keeps_nothing_of_its_starter)
{
    sh_ok("mkdir start && cd start && flock ../lock tf-cli submit -- true | cat");
    sh_ok("flock --nonblock lock true");
    const pid_t server = server_pid();
    assert_lacks(sh_ok("ls -l /proc/%d/cwd /proc/%d/fd/", server, server), test_work());
    assert_lacks(sh_ok("ls -l /proc/%d/fd/", server), "/jobs/");
}

TEST(a_second_server_on_one_home_is_refused_and_harms_nothing)
{
    job *first = server_start("");
    const outcome second = RUN("tf-server");
    assert_int_not_equal(second.status, 0);
    assert_contains(second.err, test_home());
    assert_int_equal(server_pid(), job_pid(first));
    assert_succeeds(SUBMIT(.argv = ARGV("true")));
}

TEST(a_foreground_server_takes_over_from_one_that_had_no_work)
{
    sh_ok("tf-cli list");
    server_start("--workers 3");
    assert_int_equal(queue_now("default")->workers, 3);
}

TEST(bad_flags_are_named_and_leave_no_home)
{
    static const char *const flags[] = {"--bogus",       "--workers 0",  "--workers 1025",
                                        "--workers 2x",  "--workers -1", "--capacity -1",
                                        "--capacity ''", "--workers",    "stray"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const outcome refused = assert_exit(sh("tf-server %s", flags[i]), 2);
        assert_contains(refused.err, text("%.*s", (int)strcspn(flags[i], " "), flags[i]));
    }
    assert_false(file_exists(test_home()));
}

TEST(a_home_may_be_longer_than_a_socket_path_and_hold_any_bytes)
{
    const char *name = repeated('h', 200);
    setenv("TASKFORGE_HOME", text("%s/%s/a b?%%20#\xff/%s", test_root(), name, name), 1);
    tf_future *future = submit_sh("seq 100000");
    assert_succeeds(future);
    server_crash_and_recover();
    assert_int_equal(occurrences(task_output(tf_future_id(future), TF_STDOUT), "\n"), 100000);
}

TEST(a_home_that_is_a_file_is_named)
{
    file_write(test_home(), "");
    assert_contains(assert_exit(RUN("tf-cli", "list"), 125).err, test_home());
}

TEST(the_environment_is_in_no_log_and_no_file_that_others_can_read)
{
    umask(0);
    setenv("TOKEN", "hunter2", 1);
    assert_succeeds(SUBMIT(.argv = ARGV("seq", "100000"), .env = ARGV("OTHER=hunter2")));
    assert_string_equal(sh_ok("find \"$TASKFORGE_HOME\" ! -type s -perm /077"), "");
    assert_lacks(file_text_or_empty(text("%s/" TF_HOME_LOG, test_home())), "hunter2");
    assert_lacks(sh_ok("tf-cli list --json; tf-cli status 1; tf-cli status --json 1"), "hunter2");
}

/* The kernel records who connected, whoever uses the socket afterwards. */
static int connect_as_nobody(const char *socket_name)
{
    const int fd = bare_socket();
    const pid_t child = fork();
    if (child == 0)
        _exit(setuid(NOBODY) != 0 || bare_connect(fd, socket_name) != 0);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    return fd;
}

TEST(another_user_gets_no_call_and_no_event_even_in_an_open_home)
{
    if (geteuid() != 0)
        skip();
    server_start("");
    sh_ok("cd \"$TASKFORGE_HOME\" && chmod 777 . *.sock");

    const int calls = connect_as_nobody(TF_HOME_CALLS);
    const Tf__Request stats = wire_request("Stats", NULL);
    if (bare_greet(calls))
        bare_request(calls, wire_pack(&stats));
    assert_int_equal(bare_drain(calls), 0);
    close(calls);

    const int events = connect_as_nobody(TF_HOME_EVENTS);
    const uint8_t sub0[] = {0, 'S', 'P', 0, 0, 0x21, 0, 0};
    bare_send(events, sub0, sizeof sub0);
    assert_succeeds(SUBMIT(.argv = ARGV("true")));
    assert_in_range(bare_drain(events), 0, sizeof sub0);
    close(events);
}

TEST(another_users_home_is_refused)
{
    if (geteuid() != 0)
        skip();
    assert_return_code(mkdir(test_home(), 0777), errno);
    assert_return_code(chown(test_home(), NOBODY, NOBODY), errno);
    tf_client *refused = NULL;
    assert_refused(tf_connect(NULL, &refused), TF_DENIED, test_home());
    assert_int_not_equal(RUN("tf-server").status, 0);
    assert_int_equal(files_count(text("%s/*", test_home())), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(results_and_output_survive_a_shutdown),
        CASE(fifty_racing_calls_start_one_server),
        CASE(a_started_server_keeps_nothing_of_its_starter),
        CASE(a_second_server_on_one_home_is_refused_and_harms_nothing),
        CASE(a_foreground_server_takes_over_from_one_that_had_no_work),
        CASE(bad_flags_are_named_and_leave_no_home),
        CASE(a_home_may_be_longer_than_a_socket_path_and_hold_any_bytes),
        CASE(a_home_that_is_a_file_is_named),
        CASE(the_environment_is_in_no_log_and_no_file_that_others_can_read),
        CASE(another_user_gets_no_call_and_no_event_even_in_an_open_home),
        CASE(another_users_home_is_refused),
    };
    return RUN_TESTS(tests, argc, argv);
}

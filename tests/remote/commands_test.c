/* Every command, from a client that has nothing but TLS to reach the server. */
#include "remote.h"

#define REMOTE(line) sh("%s %s", as_client("alice"), line)

static const char *remote_ok(const char *line)
{
    return assert_exit(REMOTE(line), 0).out;
}

TEST(a_task_has_the_servers_environment_and_home)
{
    remote_credentials(remote_host());
    sh_ok("mkdir -p theirs/below");
    const char *home = text("%s/theirs", test_work());
    remote_listen(text("env HOME=%s THEIRS=1", home), remote_host());
    assert_string_equal(remote_ok("TOKEN=hunter2 tf-cli run --env GIVEN=2 -- "
                                  "sh -c 'echo $THEIRS $GIVEN ${TOKEN-absent} $HOME; pwd'"),
                        text("1 2 absent %s\n%s\n", home, home));
    assert_string_equal(remote_ok("tf-cli run --cwd /usr -- pwd"), "/usr\n");
    assert_string_equal(remote_ok("tf-cli run --cwd below -- pwd"), text("%s/below\n", home));
    remote_ok("TOKEN=hunter2 tf-cli queue set warm --worker -- cat");
    assert_exit(sh("grep -rq -D skip hunter2 \"$TASKFORGE_HOME\""), 1);
}

TEST(input_reaches_the_task_from_the_clients_side)
{
    remote_start();
    assert_string_equal(remote_ok("echo piped | tf-cli run --stdin - -- cat"), "piped\n");
    file_write("input", "redirected\n");
    assert_string_equal(remote_ok("tf-cli run -- cat < input"), "redirected\n");
    assert_false(contains(remote_ok("tf-cli run -- readlink /proc/self/fd/0 < input"), "/input"));
}

TEST(results_and_output_come_back_whole)
{
    remote_start();
    const outcome result =
        assert_exit(REMOTE("tf-cli run --shell -- 'echo o; echo e >&2; exit 3'"), 3);
    assert_string_equal(result.out, "o\n");
    assert_string_equal(result.err, "e\n");
    assert_exit(REMOTE("tf-cli wait 1"), 3);
    assert_int_equal(field_int(parse_json(remote_ok("tf-cli status --json 1")), "exit_code"), 3);
    assert_string_equal(remote_ok("tf-cli run -- seq 700000 | cksum"), sh_ok("seq 700000 | cksum"));
    assert_string_equal(remote_ok("tf-cli logs --tail 1 2"), "700000\n");
    assert_string_equal(remote_ok("tf-cli list --json"), sh_ok("tf-cli list --json"));
    assert_string_equal(remote_ok("tf-cli retry 1"), "3\n");
    assert_exit(REMOTE("tf-cli wait --all"), 123);
    assert_contains(remote_ok("tf-cli timeline -o -"), "seq 700000");
    remote_ok("tf-cli prune 2");
    assert_exit(sh("tf-cli status 2"), 125);
}

TEST(a_running_task_is_followed_watched_and_cancelled)
{
    remote_start();
    gate_create("g");
    remote_ok("tf-cli submit --shell -- 'echo first; hold g; echo second; hold g'");
    job *follower = job_sh("%s exec tf-cli logs --follow 1", as_client("alice"));
    job *watcher = job_sh("%s exec tf-cli watch --json --since 0", as_client("alice"));
    job *top = job_on_terminal("%s TERM=xterm exec tf-cli top", as_client("alice"));
    WAIT_UNTIL(contains(job_out(follower), "first"));
    WAIT_UNTIL(contains(job_out(top), "echo first"));
    job_type(top, "q");
    assert_exit(job_wait(top), 0);
    gate_release("g", 1);
    WAIT_UNTIL(contains(job_out(follower), "second"));
    remote_ok("tf-cli cancel 1");
    assert_string_equal(job_wait(follower).out, "first\nsecond\n");
    WAIT_UNTIL(contains(job_out(watcher), "cancelled"));
}

TEST(map_runs_in_order_and_resumes)
{
    remote_start();
    const char *line = "seq 300 | tf-cli map -j2 -k --resume r -- echo";
    assert_string_equal(remote_ok(line), sh_ok("seq 300"));
    assert_string_equal(remote_ok(line), sh_ok("seq 300"));
    assert_int_equal(stats_now()->counts.succeeded, 300);
}

TEST(keys_queues_and_resources_are_managed)
{
    remote_start();
    remote_ok("tf-cli resource set gpu --items a --env GPU && tf-cli queue set q --workers 3 && "
              "tf-cli queue pause q && "
              "tf-cli submit --queue q --key k --use gpu=1 -- printenv GPU && tf-cli wait --idle");
    assert_string_equal(remote_ok("tf-cli key state k"), "working\n");
    assert_contains(remote_ok("tf-cli queue list"), "paused");
    assert_contains(remote_ok("tf-cli resource list"), "gpu");
    assert_string_equal(remote_ok("tf-cli queue resume q && tf-cli logs --follow key:k"), "a\n");
    assert_contains(remote_ok("tf-cli key list"), "success");
    remote_ok("tf-cli key forget k && tf-cli queue remove q && tf-cli resource remove gpu");
    assert_string_equal(sh_ok("tf-cli key state k"), "not_found\n");
    assert_int_equal(stats_now()->queue_count, 1);
    assert_int_equal(stats_now()->resource_count, 0);
}

TEST(a_wait_outlasts_a_restart_and_a_shutdown_ends_the_server)
{
    job *server = remote_start();
    gate_create("g");
    job *waiter = job_sh("%s exec tf-cli run -- hold g 7", as_client("alice"));
    gate_await("g", 1);
    const char *started = field_text(parse_json(remote_ok("tf-cli stats --json")), "started_at");
    remote_ok("tf-cli restart");
    assert_lacks(remote_ok("tf-cli stats --json"), started);
    gate_open("g");
    assert_exit(job_wait(waiter), 7);
    assert_int_equal(gate_arrivals("g"), 1);
    remote_ok("tf-cli shutdown");
    assert_exit(job_wait(server), 0);
}

TEST(a_frozen_server_gives_an_error_and_no_hang)
{
    process_freeze(job_pid(remote_start()));
    const tf_client_options options = {
        .server = text("tls+tcp://%s:%d", remote_host(), remote_port()),
        .tls = "alice",
        .call_timeout_ms = 300,
    };
    tf_client *connected = NULL;
    assert_status(tf_connect(&options, &connected), TF_NO_SERVER);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(a_task_has_the_servers_environment_and_home),
        CASE(input_reaches_the_task_from_the_clients_side),
        CASE(results_and_output_come_back_whole),
        CASE(a_running_task_is_followed_watched_and_cancelled),
        CASE(map_runs_in_order_and_resumes),
        CASE(keys_queues_and_resources_are_managed),
        CASE(a_wait_outlasts_a_restart_and_a_shutdown_ends_the_server),
        CASE(a_frozen_server_gives_an_error_and_no_hang),
    };
    return RUN_TESTS(tests, argc, argv);
}

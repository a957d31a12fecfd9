/* A server that was told to listen is not replaced by one that does not. */
#include "remote.h"

static outcome listen_in_background(void)
{
    return sh("tf-server --background --listen tls+tcp://%s:%d --tls server-tls", remote_host(),
              remote_port());
}

TEST(a_background_server_listens_on_after_a_restart_from_either_side)
{
    remote_credentials(remote_host());
    assert_exit(listen_in_background(), 0);
    sh_ok("tf-cli restart");
    sh_ok("%s tf-cli restart", as_client("alice"));
    assert_string_equal(sh_ok("%s tf-cli run -- echo served", as_client("alice")), "served\n");
}

TEST(a_listening_server_takes_over_the_tasks_of_one_that_a_client_started)
{
    remote_credentials(remote_host());
    gate_create("g");
    sh_ok("tf-cli submit -- hold g 7");
    gate_await("g", 1);
    assert_exit(listen_in_background(), 0);
    gate_open("g");
    assert_exit(sh("%s tf-cli wait 1", as_client("alice")), 7);
    assert_int_equal(gate_arrivals("g"), 1);
}

TEST(a_second_listening_server_is_refused)
{
    remote_start();
    assert_contains(assert_exit(listen_in_background(), 125).err, "already running");
    sh_ok("%s tf-cli stats", as_client("alice"));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(a_background_server_listens_on_after_a_restart_from_either_side),
        CASE(a_listening_server_takes_over_the_tasks_of_one_that_a_client_started),
        CASE(a_second_listening_server_is_refused),
    };
    return RUN_TESTS(tests, argc, argv);
}

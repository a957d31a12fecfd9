/* Who gets in over the network, and whom a client trusts. */
#include "remote.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define SERVED "served\nserved\n"
#define REFUSED "refused\nrefused\n"

static const char *probe(const char *credentials)
{
    return sh_ok("%s " TF_SOURCE_DIR "/tests/remote/probe.py %s %d %s", python(), remote_host(),
                 remote_port(), credentials);
}

/* That alice then gets in shows that the probe can, and that the refusal harmed nothing. */
static void assert_shut_out(const char *credentials)
{
    assert_string_equal(probe(credentials), REFUSED);
    assert_string_equal(sh_ok("tf-cli list --json"), "");
    assert_string_equal(probe("alice"), SERVED);
    WAIT_UNTIL(file_exists("served"));
}

TEST(plain_tcp_is_refused)
{
    remote_start();
    assert_shut_out("plain");
}

TEST(a_client_with_no_certificate_is_refused)
{
    remote_start();
    assert_shut_out("none");
}

TEST(another_authoritys_certificate_is_refused_even_if_its_name_is_listed)
{
    remote_start();
    sh_ok("tf-cli tls init --host x other && tf-cli tls issue other alice stranger && "
          "cp other/clients/* server-tls/clients && cp alice/ca.pem stranger");
    assert_contains(assert_exit(sh("%s tf-cli submit -- true", as_client("stranger")), 125).err,
                    "come from another authority");
    assert_shut_out("stranger");
}

TEST(an_expired_certificate_is_refused)
{
    remote_start();
    sh_ok("tf-cli tls issue --valid-for 1ms server-tls bob bob");
    sleep_ms(1100); /* a certificate's times are whole seconds */
    assert_shut_out("bob");
}

TEST(the_servers_own_certificate_is_no_clients)
{
    remote_start();
    sh_ok("mkdir own && cp server-tls/server.pem own/client.pem");
    assert_shut_out("own");
}

TEST(a_withdrawn_certificate_is_refused_though_its_name_is_issued_again)
{
    remote_start();
    sh_ok("tf-cli tls issue server-tls bob old && tf-cli tls issue server-tls bob.2 other");
    sh_ok("%s tf-cli stats", as_client("old"));
    sh_ok("tf-cli tls revoke server-tls bob && tf-cli tls issue server-tls bob new");
    assert_contains(assert_exit(sh("%s tf-cli submit -- true", as_client("old")), 125).err,
                    "withdrawn");
    assert_shut_out("old");
    sh_ok("%s tf-cli stats", as_client("new"));
    sh_ok("%s tf-cli stats", as_client("other"));
}

static size_t connections_to_server(void)
{
    return occurrences(sh_ok("ss -Htn state established src %s", remote_host()), "\n");
}

TEST(withdrawing_closes_the_connections_that_are_open)
{
    remote_start();
    job *watcher = job_sh("%s exec tf-cli watch --json --since 0", as_client("alice"));
    sh_ok("tf-cli run --label before -- true");
    WAIT_UNTIL(contains(job_out(watcher), "before"));
    WAIT_UNTIL(connections_to_server() == 2);
    sh_ok("tf-cli tls revoke server-tls alice");
    WAIT_UNTIL(connections_to_server() == 0);
    sh_ok("tf-cli run --label later -- true");
    assert_lacks(assert_exit(job_wait(watcher), 125).out, "later");
}

TEST(a_client_checks_the_servers_name)
{
    remote_credentials("localhost");
    remote_listen("", "127.0.0.1");
    const outcome refused = sh("%s tf-cli submit -- true", as_client_of("127.0.0.1", "alice"));
    assert_contains(assert_exit(refused, 125).err, "does not name that host");
    assert_string_equal(sh_ok("%s tf-cli submit -- true", as_client_of("localhost", "alice")),
                        "1\n");
}

TEST(a_client_checks_the_servers_authority)
{
    remote_start();
    sh_ok("tf-cli tls init --host %s other && cp other/ca.pem alice", remote_host());
    assert_contains(assert_exit(sh("%s tf-cli submit -- true", as_client("alice")), 125).err,
                    "is not from the authority in");
    assert_string_equal(sh_ok("tf-cli list --json"), "");
}

TEST(there_is_no_network_mode_without_credentials)
{
    remote_credentials(remote_host());
    const char *place = text("%s:%d", remote_host(), remote_port());
    const char *const cases[][2] = {
        {text("tf-server --listen tcp://%s --tls server-tls", place), "tls+tcp://"},
        {text("tf-server --listen tls+tcp://%s", place), "--tls"},
        {text("tf-server --listen tls+tcp://%s --tls alice", place), "alice/server.pem"},
        {text("TASKFORGE_SERVER=tcp://%s TASKFORGE_TLS=alice tf-cli stats", place), "tls+tcp://"},
        {text("TASKFORGE_SERVER=tls+tcp://%s tf-cli stats", place), "TASKFORGE_TLS"},
        {text("%s tf-cli stats", as_client("server-tls")), "server-tls/client.pem"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const outcome result = sh("%s", cases[i][0]);
        assert_int_not_equal(result.status, 0);
        assert_contains(result.err, cases[i][1]);
    }
}

/* Connects, and sends nothing or the first bytes of a handshake. */
static int stall(int port, size_t variant)
{
    static const char start_of_hello[] = {0x16, 3, 3, 0, 100, 1};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    assert_int_equal(inet_pton(AF_INET, remote_host(), &address.sin_addr), 1);
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_return_code(connect(fd, (const struct sockaddr *)&address, sizeof address), errno);
    const size_t size = variant % sizeof start_of_hello;
    assert_int_equal(write(fd, start_of_hello, size), size);
    return fd;
}

TEST(stalled_handshakes_keep_nobody_out_and_are_dropped)
{
    remote_start();
    struct pollfd stalled[24];
    for (size_t i = 0; i < COUNT_OF(stalled); i++)
        stalled[i] =
            (struct pollfd){.fd = stall(remote_port() + (int)(i % 2), i / 2), .events = POLLRDHUP};
    assert_string_equal(probe("alice"), SERVED);
    assert_int_equal(poll(stalled, COUNT_OF(stalled), 0), 0);
    WAIT_UNTIL(poll(stalled, COUNT_OF(stalled), 0) == (int)COUNT_OF(stalled));
    assert_string_equal(probe("alice"), SERVED);
    for (size_t i = 0; i < COUNT_OF(stalled); i++)
        close(stalled[i].fd);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(plain_tcp_is_refused),
        CASE(a_client_with_no_certificate_is_refused),
        CASE(another_authoritys_certificate_is_refused_even_if_its_name_is_listed),
        CASE(an_expired_certificate_is_refused),
        CASE(the_servers_own_certificate_is_no_clients),
        CASE(a_withdrawn_certificate_is_refused_though_its_name_is_issued_again),
        CASE(withdrawing_closes_the_connections_that_are_open),
        CASE(a_client_checks_the_servers_name),
        CASE(a_client_checks_the_servers_authority),
        CASE(there_is_no_network_mode_without_credentials),
        CASE(stalled_handshakes_keep_nobody_out_and_are_dropped),
    };
    return RUN_TESTS(tests, argc, argv);
}

/* The floor for a command or a library call: one request to bench-nng-server, and its reply. */
#include "bare_nng.h"
#include "bench.h"

#include <malloc.h>
#include <nng/protocol/reqrep0/req.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 4 || (strcmp(argv[2], "read") != 0 && strcmp(argv[2], "write") != 0))
        errx(2, "usage: bench-nng-client URL read|write COUNT");
    const size_t count = bench_number(argv[3]);
    char message[BARE_MESSAGE_BYTES] = {strcmp(argv[2], "write") == 0 ? BARE_WRITE : BARE_READ};

    mallopt(M_ARENA_MAX, 1); /* as tf-cli does */
    tf_limit_nng_threads();
    nng_socket socket;
    bare_check(nng_req0_open(&socket), "open");
    bare_check(nng_socket_set_ms(socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE), "resend");
    bare_dial(socket, argv[1]);

    const double start = bench_seconds();
    for (size_t i = 0; i < count; i++) {
        size_t size = sizeof message;
        bare_check(nng_send(socket, message, size, 0), "send");
        bare_check(nng_recv(socket, message, &size, 0), "receive");
    }
    bench_report("seconds", bench_seconds() - start);
    return 0;
}

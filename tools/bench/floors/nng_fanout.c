/* The floor for waking waiters: one PUB message to many processes, until the last has it. */
#include "bare_nng.h"
#include "bench.h"
#include "clock.h"
#include "crowd.h"

#include <nng/protocol/pubsub0/pub.h>
#include <nng/protocol/pubsub0/sub.h>

typedef struct subscriber {
    const char *url;
    nng_socket socket;
} subscriber;

static void subscribe(void *state)
{
    subscriber *self = state;
    bare_check(nng_sub0_open(&self->socket), "open");
    bare_check(nng_socket_set(self->socket, NNG_OPT_SUB_SUBSCRIBE, "", 0), "subscribe");
    bare_dial(self->socket, self->url);
}

static void receive(void *state)
{
    const subscriber *self = state;
    nng_msg *message = NULL;
    bare_check(nng_recvmsg(self->socket, &message, 0), "receive");
    nng_msg_free(message);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: bench-nng-fanout URL PROCESSES");
    tf_limit_nng_threads();
    subscriber each = {.url = argv[1]};
    crowd *members = crowd_fork(bench_number(argv[2]), &(crowd_member){subscribe, receive, &each});

    nng_socket socket;
    bare_check(nng_pub0_open(&socket), "open");
    bare_check(nng_listen(socket, argv[1], NULL, 0), argv[1]);
    crowd_gather(members);

    char message[BARE_MESSAGE_BYTES] = {0};
    const int64_t sent_at_us = tf_wall_us();
    bare_check(nng_send(socket, message, sizeof message, 0), "send");
    bench_report("seconds", (double)(crowd_finish(members) - sent_at_us) / 1e6);
    nng_close(socket);
    return 0;
}

/* Echoes requests until it is killed. A write is first synced to FILE, always at the same place, so
 * that the sync carries no change of size. */
#include "bare_nng.h"

#include <fcntl.h>
#include <nng/protocol/reqrep0/rep.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: bench-nng-server URL FILE");
    const int file = open(argv[2], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        err(1, "%s", argv[2]);

    tf_limit_nng_threads();
    nng_socket socket;
    bare_check(nng_rep0_open(&socket), "open");
    bare_check(nng_listen(socket, argv[1], NULL, 0), argv[1]);
    for (;;) {
        char message[BARE_MESSAGE_BYTES] = {0};
        size_t size = sizeof message;
        bare_check(nng_recv(socket, message, &size, 0), "receive");
        if (message[0] == BARE_WRITE &&
            (pwrite(file, message, sizeof message, 0) < 0 || fdatasync(file) != 0))
            err(1, "%s", argv[2]);
        bare_check(nng_send(socket, message, sizeof message, 0), "send");
    }
}

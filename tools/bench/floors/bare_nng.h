/* What the nng floors share. */
#ifndef TF_BENCH_BARE_NNG_H
#define TF_BENCH_BARE_NNG_H

#include "nng_threads.h"

#include <err.h>
#include <nng/nng.h>

/* The first byte of a request to bench-nng-server. */
typedef enum bare_request { BARE_READ = 'r', BARE_WRITE = 'w' } bare_request;

enum { BARE_MESSAGE_BYTES = 64 };

static inline void bare_check(int error, const char *what)
{
    if (error != 0)
        errx(1, "%s: %s", what, nng_strerror(error));
}

/* Tries again while the listener's backlog is full. */
static inline void bare_dial(nng_socket socket, const char *url)
{
    int error = 0;
    while ((error = nng_dial(socket, url, NULL, 0)) == NNG_EAGAIN)
        nng_msleep(5);
    bare_check(error, url);
}

#endif

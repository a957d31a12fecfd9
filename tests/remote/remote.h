/* A server that listens for remote clients, and clients that reach it over TLS alone. */
#ifndef TF_TEST_REMOTE_H
#define TF_TEST_REMOTE_H

#include "support.h"

/* A loopback address of this process's own, so that test programs can run side by side; and a port
 * below those that the kernel hands out. */
const char *remote_host(void);
int remote_port(void);

/* Makes the folders "server-tls", for `host`, and "alice". */
void remote_credentials(const char *host);

/* Runs a server on "server-tls" that listens at `host`, behind a `prefix` such as "env A=B". */
job *remote_listen(const char *prefix, const char *host);

/* Both, on remote_host(). */
job *remote_start(void);

/* The start of a shell line whose programs use a server at `host` with these credentials. */
const char *as_client_of(const char *host, const char *credentials);
const char *as_client(const char *credentials);

/* Debian's Python, with the protocol's module and the example client on its path. */
const char *python(void);

#endif

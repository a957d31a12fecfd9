/* Talking to the test's server without libtaskforge, to send what the library never would. */
#ifndef TF_TEST_WIRE_H
#define TF_TEST_WIRE_H

#include "bytes.h"
#include "taskforge.pb-c.h"

#include <nng/nng.h>

/* Messages live until the test ends. */
tf_bytes wire_pack(const void *message);
void *wire_unpack(const ProtobufCMessageDescriptor *type, tf_bytes packed);
Tf__Request wire_request(const char *method, const void *body);

/* ---- Through nng ---- */

nng_socket wire_dial(void);
const Tf__Response *wire_exchange(nng_socket socket, tf_bytes request);
const Tf__Response *wire_call(nng_socket socket, const char *method, const void *body);
Tf__Status__Code wire_code(const Tf__Response *response);
const char *wire_message(const Tf__Response *response);

/* ---- On a bare socket, which the caller closes ---- */

int bare_socket(void);
/* Returns as connect() does. Safe in a forked child. */
int bare_connect(int fd, const char *socket_name);
/* Both of the above, on the socket for calls. */
int bare_dial(void);
/* These return false once the server has hung up. */
bool bare_send(int fd, const void *data, size_t size);
bool bare_greet(int fd);
/* Starts a request that claims to be `size` bytes long. */
bool bare_announce(int fd, uint64_t size);
bool bare_request(int fd, tf_bytes request);
/* Reads until the server hangs up, and returns how many bytes came. */
size_t bare_drain(int fd);

#endif

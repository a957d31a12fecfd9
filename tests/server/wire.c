#include "wire.h"

#include "bounds.h"
#include "home.h"
#include "support.h"

#include <endian.h>
#include <errno.h>
#include <nng/protocol/reqrep0/req.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

tf_bytes wire_pack(const void *message)
{
    uint8_t *packed = keep(malloc(protobuf_c_message_get_packed_size(message) + 1));
    return tf_bytes_of(packed, protobuf_c_message_pack(message, packed));
}

static void release_message(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

void *wire_unpack(const ProtobufCMessageDescriptor *type, tf_bytes packed)
{
    void *message = protobuf_c_message_unpack(type, NULL, packed.len, packed.data);
    if (!message)
        FAIL("the server sent a malformed %s", type->name);
    defer(release_message, message);
    return message;
}

Tf__Request wire_request(const char *method, const void *body)
{
    Tf__Request request = TF__REQUEST__INIT;
    request.version = TF_PROTOCOL_VERSION;
    request.method = (char *)method;
    if (body)
        request.body = wire_pack(body);
    return request;
}

static void close_socket(void *socket)
{
    nng_close(*(nng_socket *)socket);
}

nng_socket wire_dial(void)
{
    nng_socket *socket = keep(malloc(sizeof *socket));
    assert_int_equal(nng_req0_open(socket), 0);
    defer(close_socket, socket);
    assert_int_equal(nng_socket_set_ms(*socket, NNG_OPT_RECVTIMEO, PATIENCE_MS), 0);
    assert_int_equal(nng_dial(*socket, text("ipc://%s/" TF_HOME_CALLS, test_home()), NULL, 0), 0);
    return *socket;
}

const Tf__Response *wire_exchange(nng_socket socket, tf_bytes request)
{
    assert_int_equal(nng_send(socket, request.data, request.len, 0), 0);
    nng_msg *reply = NULL;
    assert_int_equal(nng_recvmsg(socket, &reply, 0), 0);
    const Tf__Response *response = wire_unpack(
        &tf__response__descriptor, tf_bytes_of(nng_msg_body(reply), nng_msg_len(reply)));
    nng_msg_free(reply);
    return response;
}

const Tf__Response *wire_call(nng_socket socket, const char *method, const void *body)
{
    const Tf__Request request = wire_request(method, body);
    return wire_exchange(socket, wire_pack(&request));
}

Tf__Status__Code wire_code(const Tf__Response *response)
{
    return response->status ? response->status->code : TF__STATUS__CODE__OK;
}

const char *wire_message(const Tf__Response *response)
{
    return response->status ? text("%.*s", TF_BYTES_FORMAT(response->status->message)) : "";
}

int bare_socket(void)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct timeval patience = {.tv_sec = PATIENCE_MS / 1000};
    assert_return_code(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience), errno);
    assert_return_code(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience), errno);
    return fd;
}

int bare_connect(int fd, const char *socket_name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", test_home(), socket_name);
    return connect(fd, (const struct sockaddr *)&address, sizeof address);
}

int bare_dial(void)
{
    const int fd = bare_socket();
    assert_return_code(bare_connect(fd, TF_HOME_CALLS), errno);
    return fd;
}

bool bare_send(int fd, const void *data, size_t size)
{
    return send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

bool bare_greet(int fd)
{
    const uint8_t req0[] = {0, 'S', 'P', 0, 0, 0x30, 0, 0};
    uint8_t answer[sizeof req0];
    return bare_send(fd, req0, sizeof req0) &&
           recv(fd, answer, sizeof answer, MSG_WAITALL) == sizeof answer;
}

bool bare_announce(int fd, uint64_t size)
{
    const uint32_t tag = htobe32(0x80000001);
    const uint64_t length = htobe64(size + sizeof tag);
    return bare_send(fd, "\1", 1) && bare_send(fd, &length, sizeof length) &&
           bare_send(fd, &tag, sizeof tag);
}

bool bare_request(int fd, tf_bytes request)
{
    return bare_announce(fd, request.len) && bare_send(fd, request.data, request.len);
}

size_t bare_drain(int fd)
{
    size_t total = 0;
    char block[4096];
    ssize_t got = 0;
    while ((got = read(fd, block, sizeof block)) > 0)
        total += (size_t)got;
    if (got < 0 && errno != ECONNRESET)
        FAIL("the server did not hang up: %s", strerror(errno));
    return total;
}

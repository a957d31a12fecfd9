/* Mutual TLS, as both ends set it up: the address of a remote server, and the folders that hold
 * credentials. Link tf_tls. Any thread may call. A function that returns false and takes `error`
 * leaves a sentence for the user there. */
#ifndef TF_TLS_H
#define TF_TLS_H

#include <nng/nng.h>
#include <stdbool.h>
#include <stddef.h>

/* In every folder: the authority's certificate. */
#define TF_TLS_AUTHORITY "ca.pem"
/* In a server's folder: the authority's key; the server's certificate and key; and a folder with
 * one file for each client that may connect, named as its certificate's common name. */
#define TF_TLS_AUTHORITY_KEY "ca.key"
#define TF_TLS_SERVER "server.pem"
#define TF_TLS_CLIENTS "clients"
/* In a client's folder: its certificate and key. */
#define TF_TLS_CLIENT "client.pem"

#define TF_TLS_MAX_HOST_BYTES 253

typedef struct {
    char host[TF_TLS_MAX_HOST_BYTES + 1]; /* with no brackets; empty for "every interface" */
    char calls_url[TF_TLS_MAX_HOST_BYTES + sizeof "tls+tcp://[]:65535"];
    char events_url[TF_TLS_MAX_HOST_BYTES + sizeof "tls+tcp://[]:65535"];
} tf_tls_address;

/* Reads tls+tcp://HOST:PORT, and refuses every other scheme. Events use the next port. */
bool tf_tls_parse_address(const char *text, tf_tls_address *address, char *error,
                          size_t error_size);

/* Call these between creating the listener or dialer and starting it. Each requires a certificate
 * of the folder's authority from the peer; a dialer also requires that it names `server_name`. */
bool tf_tls_configure_listener(nng_listener listener, const char *dir, char *error,
                               size_t error_size);
bool tf_tls_configure_dialer(nng_dialer dialer, const char *dir, const char *server_name,
                             char *error, size_t error_size);

/* Whether the pipe's peer has a verified certificate that is still listed in the server's folder.
 * False for a pipe that is closed or not TLS. Costs one access(). */
bool tf_tls_peer_allowed(nng_pipe pipe, const char *dir);

#endif

#include "tls.h"

#include <errno.h>
#include <limits.h>
#include <nng/supplemental/tls/tls.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCHEME "tls+tcp"

/* What differs between the two ends. */
typedef struct {
    nng_tls_mode mode;
    const char *identity;
    const char *made_by;
} role;

static const role server_role = {NNG_TLS_MODE_SERVER, TF_TLS_SERVER, "tf-cli tls init"};
static const role client_role = {NNG_TLS_MODE_CLIENT, TF_TLS_CLIENT, "tf-cli tls issue"};

__attribute__((format(printf, 3, 4))) static bool fail(char *error, size_t error_size,
                                                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error, error_size, format, arguments);
    va_end(arguments);
    return false;
}

/* 0 unless `text` is a port that has another after it. */
static unsigned long parse_port(const char *text)
{
    const unsigned long port = strtoul(text, NULL, 10);
    return text[strspn(text, "0123456789")] == '\0' && port < UINT16_MAX ? port : 0;
}

static bool is_plain_address(const nng_url *url)
{
    /* nng reads what precedes a semicolon as an address to dial from. */
    return strcmp(url->u_scheme, SCHEME) == 0 && parse_port(url->u_port) != 0 &&
           strlen(url->u_hostname) <= TF_TLS_MAX_HOST_BYTES && !strchr(url->u_hostname, ';') &&
           !url->u_userinfo && (!*url->u_requri || strcmp(url->u_requri, "/") == 0);
}

static void format_url(char *url, size_t size, const char *host, unsigned long port)
{
    const bool ipv6 = strchr(host, ':') != NULL;
    (void)snprintf(url, size, SCHEME "://%s%s%s:%lu", ipv6 ? "[" : "", host, ipv6 ? "]" : "", port);
}

bool tf_tls_parse_address(const char *text, tf_tls_address *address, char *error, size_t error_size)
{
    nng_url *url = NULL;
    const bool valid = nng_url_parse(&url, text) == 0 && is_plain_address(url);
    if (valid) {
        const unsigned long port = parse_port(url->u_port);
        (void)snprintf(address->host, sizeof address->host, "%s", url->u_hostname);
        format_url(address->calls_url, sizeof address->calls_url, url->u_hostname, port);
        format_url(address->events_url, sizeof address->events_url, url->u_hostname, port + 1);
    }
    nng_url_free(url);
    return valid || fail(error, error_size,
                         "\"%s\" is not of the form " SCHEME "://HOST:PORT, with a port from 1 to "
                         "65534; there is no network mode without TLS",
                         text);
}

static int load_identity(nng_tls_config *config, const char *path)
{
    return nng_tls_config_cert_key_file(config, path, NULL);
}

static bool load_files(nng_tls_config *config, const role *own, const char *dir, char *error,
                       size_t error_size)
{
    const struct {
        const char *name;
        int (*load)(nng_tls_config *, const char *);
    } files[] = {{TF_TLS_AUTHORITY, nng_tls_config_ca_file}, {own->identity, load_identity}};

    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s", dir, files[i].name) >= PATH_MAX)
            return fail(error, error_size, "%s: %s", strerror(ENAMETOOLONG), dir);
        const int result = files[i].load(config, path);
        if (result != 0)
            return fail(error, error_size, "cannot load %s: %s; `%s` makes such a folder", path,
                        result == NNG_ECRYPTO ? "not valid PEM credentials" : nng_strerror(result),
                        own->made_by);
    }
    return true;
}

static bool succeeded(int result, char *error, size_t error_size)
{
    return result == 0 || fail(error, error_size, "cannot set up TLS: %s", nng_strerror(result));
}

/* The caller frees the result. NULL on failure. */
static nng_tls_config *make_config(const role *own, const char *dir, char *error, size_t error_size)
{
    nng_tls_config *config = NULL;
    if (!succeeded(nng_tls_config_alloc(&config, own->mode), error, error_size))
        return NULL;
    if (succeeded(nng_tls_config_auth_mode(config, NNG_TLS_AUTH_MODE_REQUIRED), error,
                  error_size) &&
        load_files(config, own, dir, error, error_size))
        return config;
    nng_tls_config_free(config);
    return NULL;
}

/* No-delay is nng's default. Keepalive is not, and without it the server would keep the connection
 * of a client whose machine has vanished for as long as it has nothing to send there. */
bool tf_tls_configure_listener(nng_listener listener, const char *dir, char *error,
                               size_t error_size)
{
    nng_tls_config *config = make_config(&server_role, dir, error, error_size);
    if (!config)
        return false;
    int result = nng_listener_set_ptr(listener, NNG_OPT_TLS_CONFIG, config);
    if (result == 0)
        result = nng_listener_set_bool(listener, NNG_OPT_TCP_KEEPALIVE, true);
    nng_tls_config_free(config);
    return succeeded(result, error, error_size);
}

bool tf_tls_configure_dialer(nng_dialer dialer, const char *dir, const char *server_name,
                             char *error, size_t error_size)
{
    nng_tls_config *config = make_config(&client_role, dir, error, error_size);
    if (!config)
        return false;
    int result = nng_tls_config_server_name(config, server_name);
    if (result == 0)
        result = nng_dialer_set_ptr(dialer, NNG_OPT_TLS_CONFIG, config);
    nng_tls_config_free(config);
    return succeeded(result, error, error_size);
}

bool tf_tls_peer_allowed(nng_pipe pipe, const char *dir)
{
    bool verified = false;
    char *name = NULL;
    if (nng_pipe_get_bool(pipe, NNG_OPT_TLS_VERIFIED, &verified) != 0 || !verified ||
        nng_pipe_get_string(pipe, NNG_OPT_TLS_PEER_CN, &name) != 0 || !name)
        return false;
    char path[PATH_MAX];
    const bool allowed =
        name[0] != '.' && !strchr(name, '/') &&
        snprintf(path, sizeof path, "%s/" TF_TLS_CLIENTS "/%s", dir, name) < PATH_MAX &&
        access(path, F_OK) == 0;
    nng_strfree(name);
    return allowed;
}

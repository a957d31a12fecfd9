/* tf-server's command line. */
#ifndef TF_OPTIONS_H
#define TF_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct tf_options {
    const char *home;
    uint32_t workers; /* 0 if not given */
    bool set_capacity;
    uint64_t capacity;
    const char *listen;
    const char *tls;
    bool detach;
    bool background; /* detached, and as any client could start it: with no listener */
    bool detach_on_term;
    int lock_fd; /* inherited from the server that this one replaces; or -1 */
} tf_options;

/* Exits after --help, --version or wrong usage. The options borrow from argv. */
tf_options tf_options_parse(int argc, char **argv);

#endif

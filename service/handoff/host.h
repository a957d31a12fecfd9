/* What tells this machine, and this boot of it, from others. */
#ifndef TF_HOST_H
#define TF_HOST_H

#include <stdint.h>

typedef struct tf_host {
    char name[65];
    char boot_id[40];
    uint64_t pid_namespace;
} tf_host;

tf_host tf_host_identify(void);

#endif

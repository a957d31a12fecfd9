/* By default nng starts several threads for each core, which a short-lived client pays for and the
 * server has no use for. */
#ifndef TF_NNG_THREADS_H
#define TF_NNG_THREADS_H

#include <nng/nng.h>

/* The fewest that it runs with. Call before the first socket is opened. */
static inline void tf_limit_nng_threads(void)
{
    nng_init_set_parameter(NNG_INIT_NUM_TASK_THREADS, 2);
    nng_init_set_parameter(NNG_INIT_NUM_EXPIRE_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_POLLER_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_RESOLVER_THREADS, 1);
}

#endif

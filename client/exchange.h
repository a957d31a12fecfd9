/* One request and its reply, on one connection. Any thread may call, many at once. */
#ifndef TF_EXCHANGE_H
#define TF_EXCHANGE_H

#include "channel.h"
#include "taskforge.pb-c.h"

typedef struct tf_exchange {
    struct tf_exchange *prev, *next;
    tf_channel *channel;
    pthread_cond_t wake;
    bool finished;
} tf_exchange;

/* Returns 0 and a reply that the caller frees; NNG_ENOMEM, with nothing sent; NNG_ETIMEDOUT; or
 * NNG_ECONNRESET if the connection `pipe` has ended. Call it without the lock. */
int tf_exchange_run(tf_channel *channel, uint32_t pipe, const Tf__Request *request,
                    int64_t deadline_us, nng_msg **reply);

#endif

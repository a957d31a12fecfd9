/* What the programs that drive libtaskforge share. They find their server as tf-cli does, through
 * TASKFORGE_HOME or TASKFORGE_SERVER, and never start one. */
#ifndef TF_BENCH_DRIVER_H
#define TF_BENCH_DRIVER_H

#include <err.h>
#include <taskforge.h>

static inline void must(tf_status status)
{
    if (status != TF_OK)
        errx(1, "%s: %s", tf_status_name(status), tf_last_error());
}

static inline tf_client *driver_connect(void)
{
    tf_client *client = NULL;
    must(tf_connect(&(tf_client_options){.no_start = true}, &client));
    return client;
}

/* Waits for a task that has to succeed. */
static inline const tf_result *driver_success(tf_future *future)
{
    const tf_result *result = NULL;
    must(tf_future_wait(future, TF_FOREVER, &result));
    if (result->state != TF_SUCCEEDED)
        errx(1, "a task ended as %s, reason %s: %s", tf_state_name(result->state),
             tf_reason_name(result->reason), result->error != NULL ? result->error : "no message");
    return result;
}

#endif

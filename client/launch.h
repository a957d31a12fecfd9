/* Starts the local server. */
#ifndef TF_LAUNCH_H
#define TF_LAUNCH_H

#include "endpoint.h"

/* Runs `tf-server --background` and reaps it. TF_OK: that server listens, or another holds the
 * home. *absence is set on failure. */
tf_status tf_launch_server(const tf_endpoint *endpoint, int64_t deadline_us, tf_absence *absence);

#endif

/* The runner's main loop: orders and signals in, reports out. */
#ifndef TF_RUNNER_LOOP_H
#define TF_RUNNER_LOOP_H

#include "outbox.h"

/* Returns when the runner has retired and its results are safe. `signals` is a signalfd. */
void tf_runner_serve(tf_outbox *outbox, const char *home, const char *name, int signals);

#endif

/* The thread that runs the callbacks of tf_future_then(), so that they may block and call the
 * library without holding up events. */
#ifndef TF_CALLBACKS_H
#define TF_CALLBACKS_H

#include "board.h"

typedef struct tf_callbacks {
    tf_thread thread;
    pthread_cond_t ready;
    tf_listener *due;
    bool closing;
} tf_callbacks;

/* With the lock held. Takes over the listener and its reference to the future. */
void tf_callbacks_queue(tf_client *client, tf_listener *listener);

/* Returns when every callback that is due has run. */
void tf_callbacks_close(tf_client *client);

#endif

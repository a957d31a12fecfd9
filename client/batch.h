/* A server abandons an open batch soon after its owner's connection ends. The keeper's thread
 * claims this client's batches on each new connection, also while the program makes no call. The
 * client's lock guards it. */
#ifndef TF_BATCH_H
#define TF_BATCH_H

#include "thread.h"

typedef struct tf_batch_keeper {
    tf_thread thread;
    struct tf_open_batch *batches;
} tf_batch_keeper;

/* Without the lock, once the client is marked as closed. */
void tf_batch_keeper_close(tf_client *client);

#endif

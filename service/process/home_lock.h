/* The lock that makes one server the owner of a home, which must be the current directory. The
 * lock file names its holder. Setting its time asks a background server to give way. */
#ifndef TF_HOME_LOCK_H
#define TF_HOME_LOCK_H

#include <stdbool.h>

#include "handoff/host.h"

typedef enum tf_lock_outcome { TF_LOCK_TAKEN, TF_LOCK_BUSY, TF_LOCK_FAILED } tf_lock_outcome;

/* As the lock file's time, in seconds. */
typedef enum tf_lock_claim {
    TF_CLAIM_NONE,
    TF_CLAIM_IF_UNUSED,
    TF_CLAIM_ALWAYS, /* by a supervised or listening server, whose place a client may have filled */
} tf_lock_claim;

/* With a claim, asks the holder to give way and waits a moment, and logs who it is if it does
 * not. *fd is the lock, or -1 on entry unless it was inherited. */
tf_lock_outcome tf_home_lock_take(const tf_host *host, tf_lock_claim claim, int *fd);

/* Has a server with a claim wait for this one to go. */
void tf_home_lock_announce_leaving(int fd);

/* A descriptor that is readable when the lock file was touched or deleted; or -1. */
int tf_home_lock_watch(void);

/* Clears that descriptor, and says whether the file is still there. */
bool tf_home_lock_survives(int fd, int watch, tf_lock_claim *claim);

#endif

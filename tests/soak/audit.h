/* Compares three accounts of a soak: what the clients were told, what the server has stored, and
 * the traces of what really ran. */
#ifndef TF_SOAK_AUDIT_H
#define TF_SOAK_AUDIT_H

#include "load.h"

typedef struct tally {
    size_t tasks;
    size_t attempts;
    size_t joined;
    size_t lost;
} tally;

/* Fails the test at the first disagreement. The home must hold the load's tasks alone. */
tally audit(const findings *found);

#endif

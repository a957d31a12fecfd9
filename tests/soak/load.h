/* Clients on threads that submit soak tasks, wait for them and check what they are told, and one
 * that follows the completions. A broken promise is printed and counted. */
#ifndef TF_SOAK_LOAD_H
#define TF_SOAK_LOAD_H

#include "base/memory.h"
#include "support.h"

enum { LOAD_CLIENTS = 4 };

/* What one client was told of one submission. */
typedef struct testimony {
    uint64_t task;
    bool joined;
    tf_state state;
    tf_reason reason;
    uint32_t attempt;
} testimony;

typedef struct findings {
    TF_ARRAY(testimony) told;
    TF_ARRAY(uint64_t) published; /* task ids, in order of seq */
    size_t violations;
} findings;

typedef struct load load;

/* No other task may end while it runs. */
load *load_start(uint64_t seed, bool may_be_lost);
/* Lets the clients finish what they have begun. The findings live until the test ends. */
const findings *load_stop(load *running);

#endif

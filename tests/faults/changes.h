/* Every kind of change that the server stores, in a form that a fault test can loop over. */
#ifndef TF_TEST_CHANGES_H
#define TF_TEST_CHANGES_H

#include "support.h"

/* What one change is made to. Its name serves for a key, a gate, a queue or a resource. */
typedef struct subject {
    const char *name;
    uint64_t id;
    tf_future *future;
} subject;

typedef struct change {
    const char *name;
    void (*prepare)(subject *it);
    /* The one call, or wait, by which a user learns that the change is stored. */
    tf_status (*make)(subject *it);
    bool (*shows)(const subject *it);
} change;

extern const change changes[];
extern const size_t change_count;

/* A new subject, ready for the change. */
subject *change_prepare(const change *kind);

#endif

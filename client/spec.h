/* Checks a task's spec against the limits, and turns it into the protocol's. */
#ifndef TF_SPEC_H
#define TF_SPEC_H

#include "wire.h"

/* Where a task stands among those of one call, which may take several requests. */
typedef struct tf_spec_place {
    size_t index;
    size_t request_start; /* the index of the first task of its request */
    const uint64_t *ids;  /* of the tasks before that; 0 for one that was refused */
} tf_spec_place;

/* The result lives in the arena and borrows from `spec`. */
tf_status tf_spec_to_wire(tf_arena *arena, const tf_task_spec *spec, tf_spec_place place,
                          Tf__TaskSpec *wire);

/* Whether the task depends on the directory of its submitter. */
bool tf_spec_needs_directory(const tf_task_spec *spec);

#endif

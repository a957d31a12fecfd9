/* Tasks that wait for other tasks, or for batches. */
#ifndef TF_LEDGER_DEPENDENCY_H
#define TF_LEDGER_DEPENDENCY_H

#include "ledger/transaction.h"

/* What a task waits for, and how that stood when it was looked at. */
typedef struct tf_source {
    tf_ended ended;
    bool any;
} tf_source;

typedef TF_ARRAY(tf_source) tf_source_list;

/* How a task or batch stands: queued if it has not ended, unknown if there is none. A task that was
 * superseded stands as its successor does. */
tf_ended tf_dependency_state(tf_ledger *ledger, tf_node node);
bool tf_dependency_is_met(tf_ended source, bool any);
/* Returns false if the source has failed the task. */
bool tf_dependency_add(tf_ledger *ledger, tf_live_task *task, tf_ended source, bool any);
/* Before a batch is pruned. If it has succeeded, its loss must not hold back a later retry. */
void tf_dependency_forget_batch(tf_ledger *ledger, uint64_t id);
void tf_dependency_propagate(tf_ledger *ledger);

#endif

/* Tasks that other tasks submit. */
#ifndef TF_LEDGER_FAMILY_H
#define TF_LEDGER_FAMILY_H

#include "ledger/ledger.h"
#include "store/graph.h"

/* That of a task submitted by this one; of depth 0 unless a worker has it. */
tf_lineage tf_family_lineage_under(const tf_ledger *ledger, uint64_t parent);
/* A running task has joined or depends on one that it did not submit. */
void tf_family_want(tf_ledger *ledger, tf_node node, uint64_t parent);
/* While gates favour wanted tasks, finds those that no running task wants any more. */
void tf_family_review(tf_ledger *ledger);

#endif

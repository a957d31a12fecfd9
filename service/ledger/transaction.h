/* One group commit.
 *
 * Within a transaction a handler changes the store and the ledger's own facts together, so later
 * changes see earlier ones. It touches a task or a queue before it changes their facts, which lets
 * a failed commit put them back. The pool and the clients learn nothing until the commit. */
#ifndef TF_LEDGER_TRANSACTION_H
#define TF_LEDGER_TRANSACTION_H

#include "ledger/counts.h"
#include "store/graph.h"

/* What changes when a running task comes to wait for a task. */
typedef struct tf_standing {
    tf_ledger_queue *queue;
    uint64_t parent;
    tf_lineage lineage;
} tf_standing;

typedef struct tf_touch {
    tf_live_task *task;
    tf_task_facts before;
    tf_standing *standing;   /* as it was before; NULL if it has not changed */
    const Tf__Result *start; /* written at the commit, unless the task ends first */
    const Tf__Result *end;
    bool created;
    bool withdrawn;
    bool stop;
    bool visible; /* a follower of its output would care */
} tf_touch;

typedef struct tf_ledger_facts {
    tf_counts counts;
    uint64_t last_task;
    uint64_t last_seq;
    bool all_paused;
} tf_ledger_facts;

typedef struct tf_ended {
    tf_node node;
    tf_task_state state;
} tf_ended;

typedef struct tf_followup {
    void (*act)(tf_ledger *ledger, void *subject);
    void *subject;
} tf_followup;

typedef struct tf_transaction {
    tf_arena arena;
    tf_arena scratch; /* for one task */
    int64_t wall_us;
    tf_ledger_facts before;
    bool on_reserve; /* the disk is full, and only the reserve's room is left */
    TF_ARRAY(tf_touch) tasks;
    TF_ARRAY(tf_ledger_queue *) queues;
    TF_ARRAY(tf_ended) ended; /* whose dependants have yet to be told */
    TF_ARRAY(tf_followup) followups;
    tf_edge_list edges;
    struct tf_open_row *batches;
    struct tf_claim *claims;
} tf_transaction;

/* Commits the kept results and these changes, acts on them and frees them. */
void tf_transaction_run(tf_ledger *ledger, tf_change *changes);
void tf_transaction_free(tf_transaction *transaction);
tf_touch *tf_touch_task(tf_ledger *ledger, tf_live_task *task);
void tf_touch_queue(tf_ledger *ledger, tf_ledger_queue *queue);
void tf_after_commit(tf_ledger *ledger, void (*act)(tf_ledger *, void *), void *subject);

#endif

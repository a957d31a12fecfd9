/* What the ledger's files share. All of it belongs to the ledger's thread, except the atomics.
 *
 * Within a transaction a handler changes the store and the ledger's own facts together, so later
 * changes see earlier ones. It touches a task or a queue before it changes their facts, which lets
 * a failed commit put them back. The pool and the clients learn nothing until the commit. */
#ifndef TF_LEDGER_INTERNAL_H
#define TF_LEDGER_INTERNAL_H

#include <inttypes.h>

#include "bounds.h"
#include "clock.h"
#include "ledger/check.h"
#include "ledger/latency.h"
#include "ledger/ledger.h"
#include "ledger/transition.h"
#include "store/graph.h"
#include "store/keys.h"
#include "store/queues.h"
#include "store/tasks.h"

typedef struct tf_counts {
    uint64_t queued;
    uint64_t running;
    uint64_t in_pool; /* those of both that the pool has, or has not yet accounted for */
    tf_tally tally;
} tf_counts;

typedef struct tf_ledger_queue {
    tf_queue_kind kind;
    tf_arena arena;
    tf_queue_config *config;
    tf_pool_queue *pooled;
    tf_gate gate;
    uint32_t undecided_journals; /* of runners that may yet start one of its tasks */
    int64_t used_at_us;
    uint64_t refused;
    uint64_t last_event;
    tf_histogram wait;
    tf_histogram run;

    tf_counts counts;
    bool touched;
    tf_counts before;
    bool unstored;    /* made by this transaction */
    uint64_t planned; /* by the Retry in hand */
    uint64_t planned_at_once;
    uint64_t entering; /* admitted by this transaction, and free to start at once */
    TF_ARRAY(Tf__Completion *) completions;
    UT_hash_handle hh;
    char name[];
} tf_ledger_queue;

typedef struct tf_touch {
    tf_live_task *task;
    tf_task_facts before;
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
} tf_transaction;

struct tf_ledger {
    tf_ledger_options options;
    tf_store *store;
    tf_pool *pool;
    pthread_t thread;
    int64_t started_at_us;

    tf_live_task *tasks;
    tf_ledger_queue *queues;
    tf_shared_context *contexts;
    size_t held_bytes; /* by the specs and contexts of those tasks */
    tf_ledger_facts facts;
    tf_transaction transaction;
    uint64_t refused;
    uint64_t receipts;
    tf_arena own_arena;
    Tf__Context *own_context;

    tf_change *kept; /* results that a failed commit left */
    char *storage_error;
    bool in_doubt;
    bool boot_id_stored;
    bool last_commit_wrote;
    bool loaded;

    tf_call *parked;
    struct tf_lease *leases;
    struct tf_recovery *recovery;
    int64_t unload_at_us;
    atomic_uint sweeps; /* of the trash, that are under way */
    bool has_sweeper;
    pthread_t sweeper;

    tf_phase phase;
    int64_t escalate_at_us;
    bool has_wanted;
    bool attempt_ended; /* since the wanted tasks were last reviewed */
    uint64_t transactions;
    atomic_int requested_phase;
    atomic_int ending;
    atomic_bool on_hold;
    atomic_bool engaged;
    atomic_bool minds_hangups;
    atomic_bool stopping;
};

/* ---- transaction.c ---- */

/* Commits the kept results and these changes, acts on them and frees them. */
void tf_transaction_run(tf_ledger *ledger, tf_change *changes);
void tf_transaction_free(tf_transaction *transaction);
tf_touch *tf_touch_task(tf_ledger *ledger, tf_live_task *task);
void tf_touch_queue(tf_ledger *ledger, tf_ledger_queue *queue);
void tf_after_commit(tf_ledger *ledger, void (*act)(tf_ledger *, void *), void *subject);

/* ---- effects.c ---- */

void tf_effects_write(tf_ledger *ledger);
void tf_effects_follow_up(tf_ledger *ledger);
void tf_effects_dispatch(tf_ledger *ledger);
void tf_effects_announce(tf_ledger *ledger);
void tf_effects_undo(tf_ledger *ledger);

/* ---- live.c: the tasks and contexts in memory ---- */

tf_live_task *tf_live_find(const tf_ledger *ledger, uint64_t id);
tf_live_task *tf_live_add(tf_ledger *ledger, tf_ledger_queue *queue, const tf_task_row *row,
                          const Tf__TaskSpec *spec, tf_shared_context *context);
void tf_live_free(tf_ledger *ledger, tf_live_task *task);
void tf_live_set_state(tf_ledger *ledger, tf_live_task *task, tf_task_state state);
void tf_live_set_in_pool(tf_live_task *task, bool in_pool);
/* Inside the pool: adds the task unless something holds it back. */
void tf_live_offer(tf_ledger *ledger, tf_live_task *task);
/* False if a worker has or had it. */
bool tf_live_withdraw(tf_ledger *ledger, tf_live_task *task);
void tf_counts_add(tf_ledger *ledger, tf_ledger_queue *queue, tf_task_state state, int64_t change);
void tf_counts_add_unsuccessful(tf_ledger *ledger, tf_ledger_queue *queue, int64_t change);

static inline uint64_t tf_counts_live(const tf_counts *counts)
{
    return counts->queued + counts->running;
}

/* The caller holds what these return, and releases it. An id of 0 gives NULL. */
tf_shared_context *tf_context_intern(tf_ledger *ledger, const Tf__Context *context,
                                     tf_arena *arena);
tf_shared_context *tf_context_load(tf_ledger *ledger, uint64_t id);
void tf_context_release(tf_ledger *ledger, tf_shared_context *context);

/* ---- family.c: tasks that other tasks submit ---- */

/* That of a task submitted by this one; of depth 0 unless a worker has it. */
tf_lineage tf_family_lineage_under(const tf_ledger *ledger, uint64_t parent);
/* A running task has joined or depends on one that it did not submit. */
void tf_family_want(tf_ledger *ledger, tf_node node, uint64_t parent);
/* While gates favour wanted tasks, finds those that no running task wants any more. */
void tf_family_review(tf_ledger *ledger);

/* ---- outcome.c: the state table's effects ---- */

/* The pause after that many attempts, before jitter. */
uint64_t tf_outcome_backoff_ms(const Tf__TaskSpec *spec, uint32_t attempts);
void tf_outcome_record(tf_ledger *ledger, const tf_change *change);
void tf_outcome_cancel(tf_ledger *ledger, tf_live_task *task, uint64_t grace_ms);
void tf_outcome_skip(tf_ledger *ledger, tf_live_task *task, tf_ended cause);

/* ---- dependency.c ---- */

/* How a task or batch stands: queued if it has not ended, unknown if there is none. A task that was
 * superseded stands as its successor does. */
tf_ended tf_dependency_state(tf_ledger *ledger, tf_node node);
bool tf_dependency_is_met(tf_ended source, bool any);
/* Returns false if the source has failed the task. */
bool tf_dependency_add(tf_ledger *ledger, tf_live_task *task, tf_ended source, bool any);
void tf_dependency_propagate(tf_ledger *ledger);

/* ---- admit.c: what Submit and Retry share ---- */

typedef struct tf_admission {
    const Tf__TaskSpec *spec;
    tf_bytes packed_spec;
    tf_ledger_queue *queue;
    tf_shared_context *context;
    uint64_t batch;
    uint64_t record;
    uint64_t retry_of;
    uint64_t fingerprint;
    tf_lineage lineage;
    uint64_t parent;
} tf_admission;

/* Whether the queue has room for `count` more, of which `at_once` need only a free worker. */
bool tf_admit_has_room(tf_ledger *ledger, const tf_ledger_queue *queue, uint64_t count,
                       uint64_t at_once);
/* Counts a queue_full, and says what is full. */
bool tf_admit_refuse_for_room(tf_ledger *ledger, tf_ledger_queue *queue, size_t bytes,
                              tf_verdict verdict);

static inline bool tf_admit_has_memory(const tf_ledger *ledger, size_t bytes)
{
    return ledger->held_bytes + bytes <= TF_MAX_WAITING_BYTES;
}

bool tf_admit_check_uses(tf_ledger *ledger, Tf__Use *const *use, size_t count, tf_verdict verdict);
/* Whether only a free worker could keep an unblocked task waiting; and that one such is admitted.
 */
bool tf_admit_is_unhindered(tf_ledger *ledger, const tf_admission *admission);
void tf_admit_count_unhindered(tf_ledger *ledger, const tf_admission *admission);
uint64_t tf_admit_fingerprint(const Tf__TaskSpec *spec, tf_bytes context_cwd);
/* Without what has a column or a table of its own. Valid until the next is packed. */
tf_bytes tf_admit_pack(tf_ledger *ledger, const Tf__TaskSpec *spec);
tf_live_task *tf_admit(tf_ledger *ledger, const tf_admission *admission);
void tf_admit_supersede(tf_ledger *ledger, const tf_task_row *old, uint64_t successor);

/* ---- queues.c ---- */

/* Loads it if need be, and finds a removed one too. */
tf_ledger_queue *tf_queue_find(tf_ledger *ledger, const char *name);
tf_ledger_queue *tf_queue_require(tf_ledger *ledger, const char *name, tf_verdict verdict);
/* The queue of a task that names none. */
tf_ledger_queue *tf_queue_at_depth(tf_ledger *ledger, uint32_t depth);
tf_ledger_queue *tf_queue_add_transient(tf_ledger *ledger, const char *name, uint32_t workers,
                                        uint64_t capacity);
tf_ledger_queue *tf_queue_install(tf_ledger *ledger, tf_queue_kind kind,
                                  const tf_queue_config *config);
tf_queue_config tf_queue_defaults(const char *name);
void tf_queues_update_holds(tf_ledger *ledger);
void tf_queue_mark_used(tf_ledger *ledger, tf_ledger_queue *queue);
void tf_queue_unload(tf_ledger *ledger, tf_ledger_queue *queue);
/* Unloads what is transient and spent. Returns when to call again. */
int64_t tf_queues_unload_spent(tf_ledger *ledger);

typedef struct tf_queue_name {
    char text[TF_MAX_NAME_BYTES + 1];
} tf_queue_name;

#define TF_NESTED_PREFIX "nested-"

tf_queue_name tf_batch_queue_name(uint64_t batch);
tf_queue_name tf_queue_name_at_depth(uint32_t depth);

/* ---- batch.c ---- */

/* The batch as this transaction has it, or NULL. Changes to it are written at the commit. */
tf_batch_row *tf_batch_find(tf_ledger *ledger, uint64_t id);
tf_batch_row *tf_batch_require(tf_ledger *ledger, tf_call *call, uint64_t id);
/* Also makes the caller its owner. */
tf_batch_row *tf_batch_require_open(tf_ledger *ledger, tf_call *call, uint64_t id);
/* For a task that is not new to the batch, or not its own. */
void tf_batch_join(tf_ledger *ledger, tf_batch_row *batch, uint64_t record, uint64_t id);
void tf_batch_count_end(tf_ledger *ledger, uint64_t id, tf_task_state state);
void tf_batch_end_input(tf_ledger *ledger, tf_batch_row *batch, Tf__Batch__Phase phase);
tf_task_state tf_batch_state(const tf_batch_row *batch);
void tf_batch_describe(const tf_batch_row *batch, Tf__Batch *described, tf_arena *arena);
void tf_batches_write(tf_ledger *ledger);
void tf_batches_forget(tf_ledger *ledger);

/* ---- lease.c: which connection keeps each open batch alive ---- */

void tf_lease_renew(tf_ledger *ledger, uint64_t batch, tf_peer *owner);
void tf_lease_drop(tf_ledger *ledger, uint64_t batch);
void tf_leases_expire(tf_ledger *ledger);
int64_t tf_leases_review(tf_ledger *ledger);
void tf_leases_free(tf_ledger *ledger);

/* ---- selection.c ---- */

/* Both refuse an unknown ref. The second takes tasks and keys only. */
bool tf_selection_state_of(tf_ledger *ledger, const Tf__Ref *ref, tf_ended *found,
                           tf_verdict verdict);
bool tf_selection_resolve(tf_ledger *ledger, tf_call *call, const Tf__Ref *ref, uint64_t *id);
/* Lists the selection's next tasks and sets *cursor, to 0 after the last. For `all` they come from
 * `scan`; the caller still filters by tf_selection_covers(). */
bool tf_selection_page(tf_ledger *ledger, tf_call *call, const Tf__Selection *selection,
                       tf_task_scan scan, uint32_t limit, tf_id_list *ids, uint64_t *cursor);
bool tf_selection_covers(const Tf__Selection *selection, const char *queue, uint64_t batch);

/* ---- Others ---- */

/* await.c: answers the parked calls that can be. Returns when to call again. */
int64_t tf_await_review(tf_ledger *ledger);

bool tf_queues_are_idle(tf_ledger *ledger, const tf_ledger_queue *only);

/* shutdown.c */
void tf_shutdown_engage(tf_ledger *ledger);
/* Refuses new tasks once the server is stopping. */
bool tf_shutdown_admits(tf_ledger *ledger, tf_call *call, bool from_running_task);
int64_t tf_shutdown_advance(tf_ledger *ledger);

/* load.c; recovery.c; trash.c */
bool tf_ledger_load(tf_ledger *ledger);
bool tf_recovery_begin(tf_ledger *ledger, tf_id_list were_running, bool rebooted);
int64_t tf_recovery_advance(tf_ledger *ledger);
void tf_recovery_free(tf_ledger *ledger);
void tf_trash_empty_now(tf_ledger *ledger);
void tf_trash_await_sweeps(tf_ledger *ledger);

#endif

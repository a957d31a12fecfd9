/* Which task runs next. A pure module: no threads, no I/O and no clock of its own. The caller
 * owns every struct here and serialises all calls.
 *
 * Jobs rank by priority, then by id. The jobs of one queue that need the same set of resources
 * form a lane, and only the head of a lane can start. So a job that waits for a resource holds up
 * no job that needs none, and choosing costs nothing per job that cannot run.
 *
 * A head that does not fit reserves its needs against every job that ranks after it, in any queue,
 * so that small jobs cannot starve it. It reserves while its queue has a free slot, and once it
 * has been passed over also while it has none. A paused queue reserves nothing.
 *
 * A task that waits for other tasks is not added until they have ended. */
#ifndef TF_POLICY_H
#define TF_POLICY_H

#include <bsd/sys/tree.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct tf_stock {
    uint64_t amount;
    uint64_t in_use;
} tf_stock;

typedef struct tf_need_of {
    tf_stock *stock;
    uint64_t amount;
} tf_need_of;

/* Names each stock at most once. */
typedef struct tf_demand {
    size_t count;
    tf_need_of needs[];
} tf_demand;

typedef enum tf_place { TF_OUTSIDE, TF_DELAYED, TF_READY, TF_TAKEN } tf_place;

/* The caller sets the first five fields while the job is outside. */
typedef struct tf_job {
    uint64_t id;
    struct tf_policy_queue *queue;
    tf_demand *demand; /* NULL for none */
    int64_t not_before_us;
    int32_t priority;
    tf_place place;
    RB_ENTRY(tf_job) node;
} tf_job;

RB_HEAD(tf_ranking, tf_job);
RB_HEAD(tf_timetable, tf_job);

/* The zero value is an empty queue with no slots. All but `owner` is the policy's to change. */
typedef struct tf_policy_queue {
    void *owner;
    uint32_t slots;
    bool paused;
    uint32_t taken;
    size_t delayed;
    size_t ready;
    size_t ready_plain; /* those of `ready` that need no resource */
    struct tf_ranking plain;
    bool stirred;
    struct tf_policy_queue *prev;
    struct tf_policy_queue *next;
} tf_policy_queue;

/* The zero value is an empty policy. It holds no memory once every job is outside. */
typedef struct tf_policy {
    struct tf_timetable timetable;
    struct tf_lane *lanes; /* those that need resources */
    tf_policy_queue *stirred;
} tf_policy;

void tf_policy_configure(tf_policy *policy, tf_policy_queue *queue, uint32_t slots, bool paused);
void tf_policy_restock(tf_policy *policy, tf_stock *stock, uint64_t amount);

/* Outside to delayed or ready. */
void tf_policy_add(tf_policy *policy, tf_job *job, int64_t now_us);

/* From anywhere to outside. A job that was taken gives back its slot and its resources. */
void tf_policy_remove(tf_policy *policy, tf_job *job);

/* Readies the jobs whose time has come. Returns when the next one's will, or INT64_MAX. */
int64_t tf_policy_advance(tf_policy *policy, int64_t now_us);

/* The job that may start now in this queue, or NULL. Taking it gives it a slot and resources. */
tf_job *tf_policy_peek(tf_policy *policy, tf_policy_queue *queue);
tf_job *tf_policy_take(tf_policy *policy, tf_policy_queue *queue);

/* Outside to taken, whether or not it fits: for a job that is found already running. */
void tf_policy_adopt(tf_policy *policy, tf_job *job);

/* Returns, once each, the queues where the calls since may have let a job start; then NULL. Empty
 * this list before freeing a queue. */
tf_policy_queue *tf_policy_next_stirred(tf_policy *policy);
void tf_policy_stir(tf_policy *policy, tf_policy_queue *queue);

#endif

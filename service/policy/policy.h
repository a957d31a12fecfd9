/* Which task runs next. A pure module: no threads, no I/O and no clock of its own. The caller
 * owns every struct here and serialises all calls.
 *
 * Jobs rank by priority, then by id. The jobs of one queue that have the same lineage and need the
 * same set of resources form a lane, and only the head of a lane can start. So a job that waits for
 * a resource holds up no job that needs none, and choosing costs nothing per job that cannot run.
 *
 * A head that does not fit reserves its needs against every job that ranks after it, in any queue,
 * so that small jobs cannot starve it. It reserves while its queue has a free slot, and once it
 * has been passed over also while it has none: though not then against a deeper job, whose parent
 * may have that slot. A shut queue reserves nothing.
 *
 * A task that waits for other tasks is not added until they have ended. */
#ifndef TF_POLICY_H
#define TF_POLICY_H

#include <bsd/sys/tree.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The zero value has nothing. All of it is the policy's to change. */
typedef struct tf_stock {
    uint64_t amount;
    uint64_t in_use;
    unsigned __int128 wanted; /* by the jobs that are ready */
    struct tf_lane_link *lanes;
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

/* Where a job comes from. One that a running task submitted may be what that task waits for. */
typedef struct tf_lineage {
    uint8_t depth;  /* 0, or one more than that of the task that submitted it */
    bool of_holder; /* a task above it holds resources, so no reservation may keep it waiting */
    bool wanted;    /* a running task may be waiting for it */
} tf_lineage;

typedef enum tf_opening { TF_OPEN, TF_OPEN_TO_WANTED, TF_SHUT } tf_opening;

static inline bool tf_opening_admits(tf_opening opening, tf_lineage lineage)
{
    return opening == TF_OPEN || (opening == TF_OPEN_TO_WANTED && lineage.wanted);
}

typedef enum __attribute__((packed)) tf_place {
    TF_OUTSIDE,
    TF_DELAYED,
    TF_READY,
    TF_TAKEN
} tf_place;

/* The caller sets the first six fields while the job is outside. */
typedef struct tf_job {
    uint64_t id;
    struct tf_policy_queue *queue;
    tf_demand *demand; /* NULL for none */
    int64_t not_before_us;
    int32_t priority;
    tf_lineage lineage;
    tf_place place;
    RB_ENTRY(tf_job) node;
} tf_job;

RB_HEAD(tf_ranking, tf_job);
RB_HEAD(tf_timetable, tf_job);

/* The zero value is an empty queue with no slots. All but `owner` is the policy's to change. */
typedef struct tf_policy_queue {
    void *owner;
    uint32_t slots;
    tf_opening opening;
    uint32_t taken;
    size_t delayed;
    size_t ready;
    struct tf_lane *lanes;
    bool stirred;
    struct tf_policy_queue *prev;
    struct tf_policy_queue *next;
} tf_policy_queue;

/* The zero value is an empty policy. It holds no memory once every job is outside. */
typedef struct tf_policy {
    struct tf_timetable timetable;
    tf_policy_queue *stirred;
} tf_policy;

void tf_policy_configure(tf_policy *policy, tf_policy_queue *queue, uint32_t slots,
                         tf_opening opening);
void tf_policy_restock(tf_policy *policy, tf_stock *stock, uint64_t amount);

/* Outside to delayed or ready. */
void tf_policy_add(tf_policy *policy, tf_job *job, int64_t now_us);

/* From anywhere to outside. A job that was taken gives back its slot and its resources. */
void tf_policy_remove(tf_policy *policy, tf_job *job);

/* Readies the jobs whose time has come. Returns when the next one's will, or INT64_MAX. */
int64_t tf_policy_advance(tf_policy *policy, int64_t now_us);

/* The job that may start now in this queue, or NULL. Taking it gives it a slot and resources. */
tf_job *tf_policy_peek(const tf_policy_queue *queue);
tf_job *tf_policy_take(tf_policy *policy, tf_policy_queue *queue);

/* How many of its jobs only a free slot keeps from starting. Of those that compete for a scarce
 * resource it counts one. */
size_t tf_policy_unhindered(const tf_policy_queue *queue);

/* Whether the stock would cover every ready job, and `more` besides. */
bool tf_stock_covers(const tf_stock *stock, uint64_t more);

/* Outside to taken, whether or not it fits: for a job that is found already running. */
void tf_policy_adopt(tf_policy *policy, tf_job *job);

/* Returns, once each, the queues where the calls since may have let a job start; then NULL. Empty
 * this list before freeing a queue. */
tf_policy_queue *tf_policy_next_stirred(tf_policy *policy);
void tf_policy_stir(tf_policy *policy, tf_policy_queue *queue);

#endif

#include "policy/policy.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"

/* Never empty. */
typedef struct tf_lane {
    tf_policy_queue *queue;
    struct tf_ranking jobs;
    tf_job *head;
    bool passed_over;
    struct tf_lane *next;
} tf_lane;

static int by_rank(const tf_job *a, const tf_job *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static int by_time(const tf_job *a, const tf_job *b)
{
    if (a->not_before_us != b->not_before_us)
        return a->not_before_us < b->not_before_us ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

RB_GENERATE_INTERNAL(tf_ranking, tf_job, node, by_rank, __attribute__((unused)) static)
RB_GENERATE_INTERNAL(tf_timetable, tf_job, node, by_time, __attribute__((unused)) static)

void tf_policy_stir(tf_policy *policy, tf_policy_queue *queue)
{
    if (!queue->stirred)
        DL_APPEND(policy->stirred, queue);
    queue->stirred = true;
}

/* Slots decide who reserves, so any change can matter to any lane. */
static void stir_with_lanes(tf_policy *policy, tf_policy_queue *queue)
{
    if (queue)
        tf_policy_stir(policy, queue);
    for (const tf_lane *lane = policy->lanes; lane; lane = lane->next)
        tf_policy_stir(policy, lane->queue);
}

tf_policy_queue *tf_policy_next_stirred(tf_policy *policy)
{
    tf_policy_queue *queue = policy->stirred;
    if (queue) {
        DL_DELETE(policy->stirred, queue);
        queue->stirred = false;
    }
    return queue;
}

static uint64_t amount_of(const tf_demand *demand, const tf_stock *stock)
{
    for (size_t i = 0; i < demand->count; i++)
        if (demand->needs[i].stock == stock)
            return demand->needs[i].amount;
    return 0;
}

static bool same_stocks(const tf_demand *a, const tf_demand *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = amount_of(b, a->needs[i].stock) > 0;
    return same;
}

static tf_lane *find_lane(const tf_policy *policy, const tf_job *job)
{
    tf_lane *lane = policy->lanes;
    while (lane && !(lane->queue == job->queue && same_stocks(lane->head->demand, job->demand)))
        lane = lane->next;
    return lane;
}

static void make_ready(tf_policy *policy, tf_job *job)
{
    job->place = TF_READY;
    job->queue->ready++;
    if (!job->demand) {
        RB_INSERT(tf_ranking, &job->queue->plain, job);
        job->queue->ready_plain++;
        tf_policy_stir(policy, job->queue);
        return;
    }
    tf_lane *lane = find_lane(policy, job);
    if (!lane) {
        lane = tf_alloc(sizeof *lane);
        lane->queue = job->queue;
        LL_PREPEND(policy->lanes, lane);
    }
    RB_INSERT(tf_ranking, &lane->jobs, job);
    lane->head = RB_MIN(tf_ranking, &lane->jobs);
    stir_with_lanes(policy, NULL);
}

static void drop_lane(tf_policy *policy, tf_lane *lane)
{
    for (tf_lane **link = &policy->lanes; *link; link = &(*link)->next) {
        if (*link == lane) {
            *link = lane->next;
            break;
        }
    }
    free(lane);
}

static void unlink_ready(tf_policy *policy, tf_job *job)
{
    job->queue->ready--;
    if (!job->demand) {
        RB_REMOVE(tf_ranking, &job->queue->plain, job);
        job->queue->ready_plain--;
        return;
    }
    tf_lane *lane = tf_need(find_lane(policy, job));
    if (job == lane->head)
        lane->passed_over = false;
    RB_REMOVE(tf_ranking, &lane->jobs, job);
    lane->head = RB_MIN(tf_ranking, &lane->jobs);
    if (!lane->head)
        drop_lane(policy, lane);
}

void tf_policy_configure(tf_policy *policy, tf_policy_queue *queue, uint32_t slots, bool paused)
{
    queue->slots = slots;
    queue->paused = paused;
    stir_with_lanes(policy, queue);
}

void tf_policy_restock(tf_policy *policy, tf_stock *stock, uint64_t amount)
{
    stock->amount = amount;
    stir_with_lanes(policy, NULL);
}

void tf_policy_add(tf_policy *policy, tf_job *job, int64_t now_us)
{
    if (job->not_before_us <= now_us) {
        make_ready(policy, job);
        return;
    }
    job->place = TF_DELAYED;
    job->queue->delayed++;
    RB_INSERT(tf_timetable, &policy->timetable, job);
}

void tf_policy_remove(tf_policy *policy, tf_job *job)
{
    if (job->place == TF_DELAYED) {
        RB_REMOVE(tf_timetable, &policy->timetable, job);
        job->queue->delayed--;
    } else if (job->place == TF_READY) {
        unlink_ready(policy, job);
    } else if (job->place == TF_TAKEN) {
        job->queue->taken--;
        for (size_t i = 0; job->demand && i < job->demand->count; i++)
            job->demand->needs[i].stock->in_use -= job->demand->needs[i].amount;
    }
    job->place = TF_OUTSIDE;
    stir_with_lanes(policy, job->queue);
}

int64_t tf_policy_advance(tf_policy *policy, int64_t now_us)
{
    tf_job *job = NULL;
    while ((job = RB_MIN(tf_timetable, &policy->timetable)) && job->not_before_us <= now_us) {
        tf_policy_remove(policy, job);
        make_ready(policy, job);
    }
    return job ? job->not_before_us : INT64_MAX;
}

static bool has_free_slot(const tf_policy_queue *queue)
{
    return !queue->paused && queue->taken < queue->slots;
}

static bool reserves(const tf_lane *lane)
{
    return has_free_slot(lane->queue) || (lane->passed_over && !lane->queue->paused);
}

static bool fits(const tf_policy *policy, const tf_job *job)
{
    for (size_t i = 0; i < job->demand->count; i++) {
        const tf_need_of *need = &job->demand->needs[i];
        if (need->stock->in_use > need->stock->amount)
            return false;
        uint64_t left = need->stock->amount - need->stock->in_use;
        for (const tf_lane *lane = policy->lanes; lane; lane = lane->next) {
            if (!reserves(lane) || by_rank(lane->head, job) >= 0)
                continue;
            const uint64_t reserved = amount_of(lane->head->demand, need->stock);
            left -= reserved < left ? reserved : left;
        }
        if (left < need->amount)
            return false;
    }
    return true;
}

tf_job *tf_policy_peek(tf_policy *policy, tf_policy_queue *queue)
{
    if (!has_free_slot(queue))
        return NULL;
    tf_job *best = RB_MIN(tf_ranking, &queue->plain);
    if (queue->ready == queue->ready_plain)
        return best;
    for (const tf_lane *lane = policy->lanes; lane; lane = lane->next)
        if (lane->queue == queue && (!best || by_rank(lane->head, best) < 0) &&
            fits(policy, lane->head))
            best = lane->head;
    return best;
}

void tf_policy_adopt(tf_policy *policy, tf_job *job)
{
    job->place = TF_TAKEN;
    job->queue->taken++;
    for (size_t i = 0; job->demand && i < job->demand->count; i++)
        job->demand->needs[i].stock->in_use += job->demand->needs[i].amount;
    stir_with_lanes(policy, job->queue);
}

tf_job *tf_policy_take(tf_policy *policy, tf_policy_queue *queue)
{
    tf_job *job = tf_policy_peek(policy, queue);
    if (!job)
        return NULL;
    for (tf_lane *lane = policy->lanes; lane; lane = lane->next)
        if (lane->queue == queue && by_rank(lane->head, job) < 0)
            lane->passed_over = true;
    unlink_ready(policy, job);
    tf_policy_adopt(policy, job);
    return job;
}

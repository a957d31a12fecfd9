#include "policy/policy.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"

/* A lane's place among those that need one stock. */
typedef struct tf_lane_link {
    struct tf_lane *lane;
    tf_stock *stock;
    struct tf_lane_link *prev;
    struct tf_lane_link *next;
} tf_lane_link;

/* Never empty. */
typedef struct tf_lane {
    tf_policy_queue *queue;
    struct tf_ranking jobs;
    tf_job *head;
    size_t length;
    bool passed_over;
    struct tf_lane *next;
    size_t link_count;
    tf_lane_link links[];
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

tf_policy_queue *tf_policy_next_stirred(tf_policy *policy)
{
    tf_policy_queue *queue = policy->stirred;
    if (queue) {
        DL_DELETE(policy->stirred, queue);
        queue->stirred = false;
    }
    return queue;
}

static void stir_stock(tf_policy *policy, const tf_stock *stock)
{
    for (const tf_lane_link *link = stock->lanes; link && stock->in_use < stock->amount;
         link = link->next)
        tf_policy_stir(policy, link->lane->queue);
}

/* For when what the lane reserves may have shrunk. */
static void stir_rivals(tf_policy *policy, const tf_lane *lane)
{
    for (size_t i = 0; i < lane->link_count; i++)
        stir_stock(policy, lane->links[i].stock);
}

static size_t need_count(const tf_job *job)
{
    return job->demand ? job->demand->count : 0;
}

static uint64_t amount_of(const tf_job *job, const tf_stock *stock)
{
    for (size_t i = 0; i < need_count(job); i++)
        if (job->demand->needs[i].stock == stock)
            return job->demand->needs[i].amount;
    return 0;
}

static bool belongs_in(const tf_lane *lane, const tf_job *job)
{
    const tf_lineage lineage = lane->head->lineage;
    bool same =
        memcmp(&lineage, &job->lineage, sizeof lineage) == 0 && lane->link_count == need_count(job);
    for (size_t i = 0; same && i < lane->link_count; i++)
        same = amount_of(job, lane->links[i].stock) > 0;
    return same;
}

/* The link to the job's lane, or to the end of its queue's. */
static tf_lane **find_lane(const tf_job *job)
{
    tf_lane **place = &job->queue->lanes;
    while (*place && !belongs_in(*place, job))
        place = &(*place)->next;
    return place;
}

static tf_lane *new_lane(const tf_job *job)
{
    tf_lane *lane = tf_alloc(sizeof *lane + need_count(job) * sizeof(tf_lane_link));
    lane->queue = job->queue;
    for (; lane->link_count < need_count(job); lane->link_count++) {
        tf_lane_link *link = &lane->links[lane->link_count];
        *link = (tf_lane_link){.lane = lane, .stock = job->demand->needs[lane->link_count].stock};
        DL_APPEND(link->stock->lanes, link);
    }
    return lane;
}

static void make_ready(tf_policy *policy, tf_job *job)
{
    tf_lane **place = find_lane(job);
    if (!*place)
        *place = new_lane(job);
    tf_lane *lane = *place;
    job->place = TF_READY;
    job->queue->ready++;
    lane->length++;
    for (size_t i = 0; i < need_count(job); i++)
        job->demand->needs[i].stock->wanted += job->demand->needs[i].amount;
    RB_INSERT(tf_ranking, &lane->jobs, job);
    if (lane->head && by_rank(job, lane->head) < 0)
        stir_rivals(policy, lane);
    if (!lane->head || by_rank(job, lane->head) < 0)
        lane->head = job;
    tf_policy_stir(policy, job->queue);
}

static void unlink_ready(tf_policy *policy, tf_job *job)
{
    tf_lane **place = find_lane(job);
    tf_lane *lane = tf_need(*place);
    job->queue->ready--;
    for (size_t i = 0; i < need_count(job); i++)
        job->demand->needs[i].stock->wanted -= job->demand->needs[i].amount;
    if (job == lane->head) {
        lane->passed_over = false;
        lane->head = RB_NEXT(tf_ranking, &lane->jobs, job);
        stir_rivals(policy, lane);
    }
    RB_REMOVE(tf_ranking, &lane->jobs, job);
    if (--lane->length)
        return;
    for (size_t i = 0; i < lane->link_count; i++)
        DL_DELETE(lane->links[i].stock->lanes, &lane->links[i]);
    *place = lane->next;
    free(lane);
}

void tf_policy_configure(tf_policy *policy, tf_policy_queue *queue, uint32_t slots,
                         tf_opening opening)
{
    queue->slots = slots;
    queue->opening = opening;
    tf_policy_stir(policy, queue);
    for (const tf_lane *lane = queue->lanes; lane; lane = lane->next)
        stir_rivals(policy, lane);
}

void tf_policy_restock(tf_policy *policy, tf_stock *stock, uint64_t amount)
{
    stock->amount = amount;
    stir_stock(policy, stock);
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
        for (size_t i = 0; i < need_count(job); i++) {
            job->demand->needs[i].stock->in_use -= job->demand->needs[i].amount;
            stir_stock(policy, job->demand->needs[i].stock);
        }
    }
    job->place = TF_OUTSIDE;
    tf_policy_stir(policy, job->queue);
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
    return queue->taken < queue->slots;
}

static bool is_open(const tf_lane *lane)
{
    return tf_opening_admits(lane->queue->opening, lane->head->lineage);
}

static bool reserves_against(const tf_lane *lane, const tf_job *job)
{
    return !job->lineage.of_holder && by_rank(lane->head, job) < 0 && is_open(lane) &&
           (has_free_slot(lane->queue) ||
            (lane->passed_over && job->lineage.depth <= lane->head->lineage.depth));
}

static bool fits(const tf_job *job)
{
    for (size_t i = 0; i < need_count(job); i++) {
        const tf_need_of *need = &job->demand->needs[i];
        const tf_stock *stock = need->stock;
        unsigned __int128 claimed = (unsigned __int128)stock->in_use + need->amount;
        for (const tf_lane_link *link = stock->lanes; link && claimed <= stock->amount;
             link = link->next)
            if (reserves_against(link->lane, job))
                claimed += amount_of(link->lane->head, stock);
        if (claimed > stock->amount)
            return false;
    }
    return true;
}

tf_job *tf_policy_peek(const tf_policy_queue *queue)
{
    tf_job *best = NULL;
    for (const tf_lane *lane = queue->lanes; lane && has_free_slot(queue); lane = lane->next)
        if (is_open(lane) && (!best || by_rank(lane->head, best) < 0) && fits(lane->head))
            best = lane->head;
    return best;
}

bool tf_stock_covers(const tf_stock *stock, uint64_t more)
{
    return stock->wanted + stock->in_use + more <= stock->amount;
}

size_t tf_policy_unhindered(const tf_policy_queue *queue)
{
    size_t count = 0;
    for (const tf_lane *lane = queue->lanes; lane; lane = lane->next) {
        bool plentiful = true;
        for (size_t i = 0; plentiful && i < lane->link_count; i++)
            plentiful = tf_stock_covers(lane->links[i].stock, 0);
        if (is_open(lane))
            count += plentiful ? lane->length : fits(lane->head);
    }
    return count;
}

void tf_policy_adopt(tf_policy *policy, tf_job *job)
{
    tf_policy_queue *queue = job->queue;
    job->place = TF_TAKEN;
    queue->taken++;
    for (size_t i = 0; i < need_count(job); i++)
        job->demand->needs[i].stock->in_use += job->demand->needs[i].amount;
    tf_policy_stir(policy, queue);
    for (const tf_lane *lane = queue->lanes; lane && !has_free_slot(queue); lane = lane->next)
        stir_rivals(policy, lane);
}

tf_job *tf_policy_take(tf_policy *policy, tf_policy_queue *queue)
{
    tf_job *job = tf_policy_peek(queue);
    if (!job)
        return NULL;
    for (tf_lane *lane = queue->lanes; lane; lane = lane->next)
        lane->passed_over |= is_open(lane) && by_rank(lane->head, job) < 0;
    unlink_ready(policy, job);
    tf_policy_adopt(policy, job);
    return job;
}

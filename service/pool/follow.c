/* A worker with no link to its runner: the runner died, its launcher did, or an earlier server
 * started it. The journal and its lock then decide what became of each task, and stops go through
 * a file. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/thread.h"
#include "clock.h"
#include "handoff/files.h"
#include "handoff/frame.h"
#include "pool/internal.h"

enum { FIRST_LOOK_MS = 1, LONGEST_LOOK_MS = 50 };

typedef struct follower {
    tf_worker *worker;
    tf_journal_view view;
    TF_ARRAY(tf_live_task *) tasks;
    bool noted;
} follower;

static bool is_on_this_host(const follower *self)
{
    const Tf__Hello *hello = self->view.hello;
    return hello && hello->pid &&
           strcmp(hello->boot_id, self->worker->pool->options.host.boot_id) == 0;
}

/* On another host it is the runner's guardian that keeps the lock until the processes are gone. */
static bool leftovers_are_dead(const follower *self, const Tf__Started *started)
{
    return !is_on_this_host(self) || tf_session_kill((pid_t)started->pid, started->at_boottime_ns);
}

/* The change that ends the task's stay with this worker, or NULL while that is open. */
static tf_change *judge(follower *self, tf_live_task *task)
{
    const tf_journal_view *view = &self->view;
    const tf_journal_record *record = tf_journal_find(view, task);
    if (!view->exists)
        return tf_change_lost(task, self->worker->hello, 0, "its runner's journal was deleted");
    if (record && record->finished)
        return tf_change_finished(task, record->finished);
    if (!record || !record->started)
        return view->locked && !view->detached
                   ? NULL
                   : tf_change_plain(TF_CHANGE_RETURNED, task, (tf_bytes){0});
    if (!view->locked && leftovers_are_dead(self, record->started))
        return tf_change_lost(task, view->hello, record->started->at_us,
                              "its runner died while it was running");
    if (record->note && !self->noted) {
        self->noted = true;
        tf_changes_append(&self->worker->changes,
                          tf_change_plain(TF_CHANGE_NOTE, task, record->note->text));
    }
    return NULL;
}

/* Returns false if the stops could not be written, as on a full disk. */
static bool write_stops(const char *journal, const Tf__Order *order)
{
    const int fd =
        open(tf_stops_path(journal).text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    const off_t size = lseek(fd, 0, SEEK_END);
    tf_frame_buffer buffer = {0};
    tf_frame_append(&buffer, order);
    const bool written = tf_frame_flush(&buffer, fd);
    if (!written)
        (void)!ftruncate(fd, size);
    tf_frame_buffer_free(&buffer);
    close(fd);
    return written;
}

static void forward_stops(const follower *self)
{
    tf_worker *worker = self->worker;
    tf_arena arena = {0};
    Tf__Order order = TF__ORDER__INIT;
    tf_pool_enter(worker->pool);
    tf_held_collect_stops(worker, &order, &arena);
    tf_pool_leave(worker->pool);
    if (order.n_stops && !write_stops(worker->journal, &order)) {
        tf_pool_enter(worker->pool);
        tf_held_repeat_stops(worker);
        tf_pool_leave(worker->pool);
    }
    if (order.n_stops && self->view.locked && is_on_this_host(self) &&
        tf_process_is_stopped((pid_t)self->view.hello->pid))
        kill((pid_t)self->view.hello->pid, SIGCONT);
    tf_arena_free(&arena);
}

static void look(follower *self)
{
    tf_worker *worker = self->worker;
    if (!self->tasks.count || !tf_journal_read(&self->view, worker->journal))
        return;
    for (size_t i = 0; i < self->tasks.count; i++) {
        tf_live_task *task = self->tasks.items[i];
        tf_change *change = judge(self, task);
        if (!change)
            continue;
        worker->gave_back |= change->kind == TF_CHANGE_RETURNED;
        tf_pool_enter(worker->pool);
        tf_held_release(worker, tf_held_find(worker, task->job.id), change);
        tf_pool_leave(worker->pool);
        tf_doorbell_ring(worker->doorbell);
    }
    tf_worker_post(worker, TF_AT_ONCE);
    forward_stops(self);
}

bool tf_worker_follow(tf_worker *worker)
{
    follower self = {.worker = worker};
    bool detaching = false;
    tf_pool_enter(worker->pool);
    tf_held_repeat_stops(worker); /* those that went down the link may not have arrived */
    for (uint32_t pause_ms = FIRST_LOOK_MS;; pause_ms += pause_ms < LONGEST_LOOK_MS) {
        detaching = worker->pool->detaching;
        if (detaching || (!worker->held.count && (!worker->more_to_adopt || worker->pool->closing)))
            break;
        self.tasks.count = 0;
        for (size_t i = 0; i < worker->held.count; i++)
            TF_PUSH(&self.tasks, worker->held.items[i].task);
        tf_pool_leave(worker->pool);
        look(&self);
        tf_worker_sleep(worker, tf_deadline_us(pause_ms));
        tf_pool_enter(worker->pool);
    }
    const bool settled = !detaching && !worker->more_to_adopt;
    tf_pool_leave(worker->pool);
    tf_journal_view_free(&self.view);
    free(self.tasks.items);
    return settled;
}

tf_worker *tf_pool_adopt_runner(tf_pool *pool, tf_pool_queue *queue, const char *journal,
                                uint32_t slot)
{
    return tf_worker_start(pool, queue, journal, slot);
}

/* Grants that are not the task's own are its warm program's. */
static void adopt_program(tf_worker *worker, const Tf__Started *started)
{
    Tf__Use **use = tf_arena_array(&worker->queue->arena, started->n_grants, sizeof(Tf__Use *));
    for (size_t i = 0; i < started->n_grants; i++) {
        use[i] = tf_arena_message(&worker->queue->arena, &tf__use__descriptor);
        use[i]->resource = started->grants[i]->resource;
        use[i]->amount = started->grants[i]->amount;
    }
    worker->claim.demand = tf_demand_new(worker->pool, use, started->n_grants);
    worker->claim_holding = tf_holding_restore(worker->pool, started->grants, started->n_grants);
    tf_policy_adopt(&worker->pool->policy, &worker->claim);
}

void tf_pool_adopt_task(tf_worker *worker, tf_live_task *task, const Tf__Started *started)
{
    tf_pool *pool = worker->pool;
    task->job.queue = &worker->queue->policy;
    tf_policy_adopt(&pool->policy, &task->job);
    tf_holding *holding = NULL;
    if (task->job.demand)
        holding = tf_holding_restore(pool, started->grants, started->n_grants);
    else if (started->n_grants && worker->claim.place == TF_OUTSIDE)
        adopt_program(worker, started);
    tf_held_add(worker, task, holding);
    tf_doorbell_ring(worker->doorbell);
}

void tf_pool_adoption_complete(tf_worker *worker)
{
    worker->more_to_adopt = false;
    tf_doorbell_ring(worker->doorbell);
}

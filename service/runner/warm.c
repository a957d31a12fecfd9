/* Runs tasks as requests to one program, which answers them in order.
 *
 * Whatever goes wrong ends the program and then the runner. The requests still held are settled
 * only when its processes are dead, so that no retry runs beside them. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "clock.h"
#include "output.h"
#include "program.h"
#include "spawn.h"

enum { FAULT_GRACE_MS = 1000, EXIT_WAIT_MS = 500, LAST_READS = 64, PROBLEM_ERROR_BYTES = 1000 };

typedef struct request {
    struct request *prev;
    struct request *next;
    tf_attempt attempt;
    uint64_t timeout_ms;
    tf_frame_buffer text; /* until it is journaled and passed on */
    uint64_t offset;      /* of its first byte in the program's input */
    tf_span span;
    Tf__Result__Reason stop_reason;
    int64_t stop_at_us;
} request;

typedef struct warm {
    tf_executor executor;
    tf_outbox *outbox;
    tf_arena arena;
    Tf__Started *started; /* what all the journal's records share */
    tf_program program;
    tf_output output;
    request *accepted;
    request *sent;
    bool has_answered;
    bool abandoned;
    const char *fault;     /* why it is being ended, to follow "the worker" */
    bool fault_is_unasked; /* the fault is text on its output, whether it read a request or not */
    int64_t timeout_at_us; /* of the first request sent */
    int64_t stop_at_us;    /* the earliest of the requests' */
    int64_t exit_by_us;    /* once its input or its output is closed */
} warm;

static void drop(request **list, request *item)
{
    DL_DELETE(*list, item);
    tf_frame_buffer_free(&item->text);
    free(item);
}

static void return_accepted(warm *worker)
{
    while (worker->accepted) {
        tf_outbox_return(worker->outbox, worker->accepted->attempt, false);
        drop(&worker->accepted, worker->accepted);
    }
}

/* A request's time runs from when it is the program's turn to work on it. */
static void begin_turn(warm *worker)
{
    request *first = worker->sent;
    worker->timeout_at_us =
        first && first->timeout_ms ? tf_deadline_us(first->timeout_ms) : TF_NEVER;
    if (first)
        first->span = tf_span_begin();
    else if (worker->program.last_request_queued)
        worker->exit_by_us = tf_earlier(worker->exit_by_us, tf_deadline_us(TF_DEFAULT_GRACE_MS));
}

static void end_program(warm *worker, const char *fault, uint64_t grace_ms)
{
    if (!worker->program.tree.stopping)
        worker->fault = tf_arena_format(&worker->arena, "%s", fault);
    worker->timeout_at_us = worker->exit_by_us = TF_NEVER;
    tf_tree_stop(&worker->program.tree, grace_ms);
}

static void accept_run(tf_executor *self, const Tf__Run *run, tf_arena *scratch)
{
    warm *worker = (warm *)self;
    const Tf__TaskSpec *spec = tf_run_unpack(run, worker->outbox, scratch);
    if (!spec)
        return;
    request *item = tf_alloc(sizeof *item);
    *item = (request){.attempt = {run->task, run->attempt},
                      .timeout_ms = spec->timeout_ms,
                      .stop_at_us = TF_NEVER};
    DL_APPEND(worker->accepted, item);
    if (!tf_request_append(&item->text, spec->argv, spec->n_argv)) {
        tf_outbox_refuse(worker->outbox, item->attempt, TF_EXIT_CANNOT_RUN,
                         "a request's arguments must be UTF-8");
        drop(&worker->accepted, item);
    }
}

static bool journal_accepted(warm *worker)
{
    request *item = NULL;
    size_t count = 0;
    DL_COUNT(worker->accepted, item, count);
    Tf__Started *records = tf_alloc(count * sizeof *records);
    Tf__Entry entry = TF__ENTRY__INIT;
    entry.started = (Tf__Started **)tf_alloc(count * sizeof(Tf__Started *));
    const tf_span span = tf_span_begin();
    worker->started->at_us = span.started_at_us;
    DL_FOREACH (worker->accepted, item) {
        Tf__Started *record = &records[entry.n_started];
        *record = *worker->started;
        record->task = item->attempt.task;
        record->attempt = item->attempt.number;
        item->span = span;
        entry.started[entry.n_started++] = record;
    }
    const bool written = tf_journal_try_add(&worker->outbox->journal, &entry);
    free((void *)entry.started);
    free(records);
    return written;
}

static void pass_on(warm *worker, request *item)
{
    tf_program *program = &worker->program;
    item->offset = program->sent_bytes + tf_frame_held(&program->requests);
    tf_frame_put(&program->requests, item->text.data, tf_frame_held(&item->text));
    tf_frame_buffer_free(&item->text);
}

static void take_answers(warm *worker);

static void start(tf_executor *self)
{
    warm *worker = (warm *)self;
    if (!worker->accepted || worker->program.tree.stopping)
        return;
    if (!journal_accepted(worker)) {
        tf_outbox_problem(worker->outbox, TF_JOURNAL_PROBLEM, strerror(errno));
        return_accepted(worker);
        return;
    }
    worker->outbox->journal.held_task = true;
    const bool was_idle = !worker->sent;
    for (request *item = worker->accepted; item; item = item->next)
        pass_on(worker, item);
    DL_CONCAT(worker->sent, worker->accepted);
    worker->accepted = NULL;
    if (was_idle) {
        begin_turn(worker);
        take_answers(worker);
    }
    if (!worker->program.tree.stopping)
        tf_program_feed(&worker->program);
}

static request *find(request *list, uint64_t task)
{
    request *item = NULL;
    DL_SEARCH_SCALAR(list, item, attempt.task, task);
    return item;
}

static void stop(tf_executor *self, const Tf__Stop *order)
{
    warm *worker = (warm *)self;
    request *item = find(worker->accepted, order->task);
    if (item) {
        tf_outbox_return(worker->outbox, item->attempt, false);
        drop(&worker->accepted, item);
    } else if ((item = find(worker->sent, order->task))) {
        item->stop_reason = order->reason;
        item->stop_at_us = tf_earlier(item->stop_at_us, tf_deadline_us(order->grace_ms));
        worker->stop_at_us = tf_earlier(worker->stop_at_us, item->stop_at_us);
    }
}

static void detach(tf_executor *self)
{
    warm *worker = (warm *)self;
    return_accepted(worker);
    worker->program.last_request_queued = true;
    tf_program_feed(&worker->program);
    if (!worker->sent && !worker->program.tree.stopping)
        begin_turn(worker);
}

static void abandon(tf_executor *self)
{
    warm *worker = (warm *)self;
    worker->abandoned = true;
    end_program(worker, "was ended: " TF_ABANDONED_ERROR, TF_DEFAULT_GRACE_MS);
}

/* Gives the first request sent its result, with `text` as one of its streams. */
static Tf__Result *finish_first(warm *worker, tf_output_stream stream, tf_bytes text,
                                Tf__Result__Reason reason, const char *error)
{
    const request *first = worker->sent;
    Tf__Finished *finished =
        tf_outbox_finish(worker->outbox, first->attempt, tf_span_end(first->span));
    tf_output_begin(&worker->output, first->attempt, worker->outbox->hello.launched);
    tf_stream_write(&worker->output.streams[stream], text.data, text.len);
    const char *unsaved = tf_output_end(&worker->output, finished, &worker->outbox->arena);
    if (first->stop_reason != TF__RESULT__REASON__NO_REASON)
        reason = first->stop_reason;
    else if (unsaved)
        reason = TF__RESULT__REASON__OUTPUT;
    tf_result_end(finished->result, reason, unsaved ? unsaved : error);
    drop(&worker->sent, worker->sent);
    return finished->result;
}

static void reject_output(warm *worker, const char *fault)
{
    /* Text that follows an answer is no fault of a request that the program has not seen. */
    worker->fault_is_unasked = !worker->has_answered;
    end_program(worker, fault, FAULT_GRACE_MS);
}

/* False if there is no good answer to take. */
static bool take_answer(warm *worker, uint64_t read_bytes)
{
    tf_answers *answers = &worker->program.answers;
    tf_arena *arena = &worker->outbox->arena;
    tf_answer answer = {0};
    if (!worker->sent || worker->sent->offset >= read_bytes) {
        /* What it prints as it starts is charged to the first request, whenever that comes. */
        if (worker->sent || worker->has_answered)
            answer.fault = tf_answers_unasked(answers, arena);
    } else if (tf_answers_next(answers, arena, &answer) == TF_FRAME_WHOLE) {
        /* Of two answers to one request, neither can be trusted. */
        if (!worker->sent->next && tf_answers_pending(answers))
            answer.fault = tf_answers_unasked(answers, arena);
    }
    if (answer.fault)
        reject_output(worker, answer.fault);
    if (answer.fault || !answer.output.data)
        return false;
    Tf__Result *result = finish_first(
        worker, TF_OUT, answer.output,
        answer.exit_code ? TF__RESULT__REASON__EXIT : TF__RESULT__REASON__NO_REASON, NULL);
    result->exited = true;
    result->exit_code = answer.exit_code;
    worker->has_answered = true;
    begin_turn(worker);
    return true;
}

static void take_answers(warm *worker)
{
    tf_program *program = &worker->program;
    if (!program->tree.stopping && tf_answers_pending(&program->answers)) {
        const uint64_t read_bytes = tf_program_read_bytes(program);
        while (take_answer(worker, read_bytes) && tf_answers_pending(&program->answers))
            continue;
    }
    if (program->tree.stopping)
        tf_frame_buffer_free(&program->answers.text);
}

static void fail_first(warm *worker)
{
    tf_arena *arena = &worker->outbox->arena;
    const request *first = worker->sent;
    const char *error = tf_stop_error(first->stop_reason, first->timeout_ms, arena);
    if (first->stop_reason == TF__RESULT__REASON__TIMEOUT)
        error =
            tf_arena_format(arena, "%s with no whole answer; a worker must flush each one", error);
    else if (first->stop_reason == TF__RESULT__REASON__NO_REASON)
        error = tf_arena_format(arena, "the worker %s", worker->fault);
    const tf_tree *tree = &worker->program.tree;
    (void)finish_first(worker, TF_ERR, tf_program_recent_errors(&worker->program),
                       TF__RESULT__REASON__LOST,
                       tf_survivors_error(error, tree->empty ? 0 : tree->survivors, arena));
}

static void report_problem(warm *worker)
{
    tf_bytes errors = tf_program_recent_errors(&worker->program);
    while (errors.len > 0 && errors.data[errors.len - 1] == '\n')
        errors.len--;
    if (errors.len > PROBLEM_ERROR_BYTES)
        errors = tf_bytes_of(errors.data + errors.len - PROBLEM_ERROR_BYTES, PROBLEM_ERROR_BYTES);
    tf_outbox_problem(worker->outbox, "the worker %s before it read a request%s%.*s", worker->fault,
                      errors.len > 0 ? ": " : "", TF_BYTES_FORMAT(errors));
}

/* A program that ends between requests has harmed none of them. */
static void settle(warm *worker)
{
    tf_program *program = &worker->program;
    for (int i = 0; i < LAST_READS && tf_program_read_errors(program); i++)
        continue;
    const uint64_t read_bytes = tf_program_read_bytes(program);
    const bool between =
        program->tree.empty && (!worker->sent || worker->sent->offset >= read_bytes);
    if (worker->sent && worker->fault_is_unasked)
        fail_first(worker);
    while (worker->sent) {
        if (between && worker->sent->stop_reason == TF__RESULT__REASON__NO_REASON) {
            tf_outbox_return(worker->outbox, worker->sent->attempt, true);
            drop(&worker->sent, worker->sent);
        } else {
            fail_first(worker);
        }
    }
    return_accepted(worker);
    const bool asked_to_end = worker->abandoned || program->last_request_queued;
    if (read_bytes == 0 && !asked_to_end && worker->outbox->finished.count == 0)
        report_problem(worker);
    tf_outbox_retire(worker->outbox);
}

static void notice_exit(warm *worker)
{
    tf_program *program = &worker->program;
    tf_tree_reap(&program->tree);
    if (!program->tree.leader_ended || program->tree.stopping)
        return;
    for (int i = 0; i < LAST_READS && tf_program_read_answers(program); i++)
        take_answers(worker);
    end_program(worker, tf_program_describe_exit(program, &worker->outbox->arena), FAULT_GRACE_MS);
}

static void enforce_deadlines(warm *worker, int64_t now_us)
{
    if (now_us >= worker->stop_at_us) {
        worker->stop_at_us = TF_NEVER;
        for (const request *item = worker->sent; item; item = item->next)
            worker->stop_at_us = tf_earlier(worker->stop_at_us, item->stop_at_us);
    }
    if (now_us >= worker->stop_at_us) {
        worker->stop_at_us = TF_NEVER;
        end_program(worker, "was killed to cancel another request", 0);
    } else if (worker->sent && now_us >= worker->timeout_at_us) {
        if (worker->sent->stop_reason == TF__RESULT__REASON__NO_REASON)
            worker->sent->stop_reason = TF__RESULT__REASON__TIMEOUT;
        end_program(worker, "was killed when another request passed its time limit",
                    FAULT_GRACE_MS);
    } else if (now_us >= worker->exit_by_us) {
        end_program(worker, "closed its standard output", FAULT_GRACE_MS);
    }
    tf_tree_press(&worker->program.tree, now_us);
}

static bool is_dead(const warm *worker)
{
    const tf_tree *tree = &worker->program.tree;
    return tree->stopping && (tree->empty || (tree->survivors > 0 && !worker->abandoned));
}

static void advance(tf_executor *self, const tf_wakeup *wakeup)
{
    warm *worker = (warm *)self;
    tf_program *program = &worker->program;
    if (wakeup->fds[STDIN_FILENO].revents)
        tf_program_feed(program);
    if (wakeup->fds[STDERR_FILENO].revents)
        (void)tf_program_read_errors(program);
    if (wakeup->fds[STDOUT_FILENO].revents && tf_program_read_answers(program))
        take_answers(worker);
    /* One that closes its output is usually about to exit, and the exit says more. */
    const bool mute = program->fds[STDOUT_FILENO] < 0 && !program->tree.stopping;
    if (mute && (worker->sent || !program->last_request_queued))
        worker->exit_by_us = tf_earlier(worker->exit_by_us, tf_deadline_us(EXIT_WAIT_MS));
    if (wakeup->child_ended)
        notice_exit(worker);
    enforce_deadlines(worker, wakeup->now_us);
    if (is_dead(worker))
        settle(worker);
}

static int64_t poll_set(const tf_executor *self, struct pollfd fds[TF_EXECUTOR_POLL_COUNT])
{
    const warm *worker = (const warm *)self;
    const tf_program *program = &worker->program;
    tf_program_poll_set(program, fds);
    if (program->tree.stopping)
        fds[STDIN_FILENO].fd = -1;
    else if (!worker->sent && tf_frame_held(&program->answers.text) > 0)
        fds[STDOUT_FILENO].fd = -1;
    if (is_dead(worker))
        return 0;
    return tf_earlier(tf_earlier(worker->timeout_at_us, worker->stop_at_us),
                      tf_earlier(worker->exit_by_us, program->tree.kill_at_us));
}

static bool holds_task(const tf_executor *self)
{
    const warm *worker = (const warm *)self;
    return worker->sent || worker->accepted;
}

static void destroy(tf_executor *self)
{
    warm *worker = (warm *)self;
    while (worker->accepted)
        drop(&worker->accepted, worker->accepted);
    tf_program_free(&worker->program);
    tf_output_free(&worker->output);
    tf_arena_free(&worker->arena);
    free(worker);
}

tf_executor *tf_warm_executor(tf_outbox *outbox, const tf_setting *setting, const Tf__Warm *order)
{
    warm *worker = tf_alloc(sizeof *worker);
    *worker = (warm){.executor = {accept_run, start, stop, detach, abandon, poll_set, advance,
                                  holds_task, destroy},
                     .outbox = outbox,
                     .timeout_at_us = TF_NEVER,
                     .stop_at_us = TF_NEVER,
                     .exit_by_us = TF_NEVER};
    if (!tf_program_start(&worker->program, order, setting, outbox))
        tf_outbox_retire(outbox);
    worker->started = tf_started_make(order->grants, order->n_grants, &worker->arena);
    worker->started->pid = (uint32_t)worker->program.tree.leader;
    worker->started->at_boottime_ns = (uint64_t)tf_clock_us(CLOCK_BOOTTIME) * 1000;
    return &worker->executor;
}

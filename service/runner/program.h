/* A warm program as a process: its three pipes, and the end of its standard error. */
#ifndef TF_RUNNER_PROGRAM_H
#define TF_RUNNER_PROGRAM_H

#include "answers.h"
#include "executor.h"
#include "tree.h"

typedef struct tf_program {
    tf_tree tree;
    int fds[3]; /* the runner's ends, by the program's numbers; -1 once closed */
    int gauge;  /* its input's read end, kept to see how much is unread */
    tf_buffer requests;
    uint64_t sent_bytes;
    bool last_request_queued; /* its input is closed once `requests` is empty */
    tf_answers answers;
    tf_buffer errors;
} tf_program;

/* False, with the reason as the outbox's problem, if there is no process. */
bool tf_program_start(tf_program *program, const Tf__Warm *warm, const tf_setting *setting,
                      tf_outbox *outbox);

/* Writes as much of `requests` as fits. */
void tf_program_feed(tf_program *program);

/* How much of all the requests so far it has taken from the pipe. */
uint64_t tf_program_read_bytes(const tf_program *program);

void tf_program_poll_set(const tf_program *program, struct pollfd fds[TF_EXECUTOR_POLL_COUNT]);

/* One read from its output or its error. False if nothing came. */
bool tf_program_read_answers(tf_program *program);
bool tf_program_read_errors(tf_program *program);

/* The end of its standard error so far. Borrowed. */
tf_bytes tf_program_recent_errors(const tf_program *program);

/* How it ended, to follow "the worker". */
const char *tf_program_describe_exit(const tf_program *program, tf_arena *arena);

void tf_program_free(tf_program *program);

#endif

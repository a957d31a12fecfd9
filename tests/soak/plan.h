/* What an attempt of a soak task does. It follows from the task's id and the attempt's number, so
 * anyone who holds a result can tell whether it is true. */
#ifndef TF_SOAK_PLAN_H
#define TF_SOAK_PLAN_H

#include <stddef.h>
#include <stdint.h>

/* In the working directory: a trace for each attempt that began, in order. */
#define TRACE_FILE "traces"

typedef struct trace {
    uint64_t task;
    uint32_t attempt;
    uint32_t key_was_busy; /* 1 if another process was working on its key */
} trace;

typedef struct plan {
    int exit_code;
    int signal; /* which it dies of instead, or 0 */
    uint32_t sleep_us;
    size_t output_bytes;
    char output_byte;
} plan;

plan plan_of(uint64_t task, uint32_t attempt);

#endif

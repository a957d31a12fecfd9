/* Many processes that sleep until one event, and the time at which the last of them woke. */
#ifndef TF_BENCH_CROWD_H
#define TF_BENCH_CROWD_H

#include <stddef.h>
#include <stdint.h>

typedef struct crowd crowd;

/* What each member does: `join` returns once it would notice the event, `wait` once it has. */
typedef struct crowd_member {
    void (*join)(void *state);
    void (*wait)(void *state);
    void *state;
} crowd_member;

/* Forks the members, so it must come before any thread is started. They do nothing yet. */
crowd *crowd_fork(size_t size, const crowd_member *member);

/* Lets the members join, and returns when all have and the machine has had time to go quiet. */
void crowd_gather(crowd *members);

/* Waits until all have woken, ends them and frees the crowd. Returns the wall clock's microseconds
 * at the last wake. */
int64_t crowd_finish(crowd *members);

#endif

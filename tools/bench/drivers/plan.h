/* What bench-tasks is asked to submit. */
#ifndef TF_BENCH_PLAN_H
#define TF_BENCH_PLAN_H

#include <taskforge.h>

typedef enum plan_shape { SHAPE_FLAT, SHAPE_LAYERS, SHAPE_CHAIN, SHAPE_FAN_IN } plan_shape;

/* When the clock stops, and what is then checked. */
typedef enum plan_goal {
    GOAL_RESULTS,      /* every task has run and succeeded */
    GOAL_STORED,       /* every task has been acknowledged */
    GOAL_ALREADY_DONE, /* every key was answered with an earlier success */
} plan_goal;

typedef struct plan {
    tf_task_spec spec; /* what all the tasks have in common */
    tf_dependency after;
    tf_use use;
    size_t count;
    size_t per_call; /* 0: each through tf_submit_async() */
    plan_shape shape;
    plan_goal goal;
    const char *key_prefix;
    size_t queues;
    bool vary_env;
    uint64_t output_bytes;
} plan;

/* Exits on wrong usage. The plan points into itself, so it must not be moved. */
void plan_parse(plan *work, int argc, char **argv);

/* Returns how many tasks must end before task `index`, and writes their positions from 1 to
 * `edges`, unless that is NULL. */
size_t plan_predecessors(const plan *work, size_t index, tf_dependency *edges);

#endif

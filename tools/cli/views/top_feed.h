/* What `top` shows, gathered on a thread so that a slow or absent server never stops the screen. */
#ifndef CLI_VIEWS_TOP_FEED_H
#define CLI_VIEWS_TOP_FEED_H

#include "common/report.h"

#include <taskforge.h>

#define TOP_MAX_RUNNING 1024
#define TOP_MAX_FAILURES 50

/* Its text is safe for a terminal. */
typedef struct {
    uint64_t id;
    int64_t at_us; /* when it started or, for a failure, ended */
    char queue[TF_NAME_SIZE];
    char detail[CLI_OUTCOME_SIZE]; /* its worker, or how it failed */
    char command[512];
} top_row;

typedef struct {
    tf_stats *stats; /* NULL while the server is out of reach */
    char *problem;   /* then, why */
    double per_second;
    size_t running_count;
    size_t failure_count;
    top_row *rows; /* running tasks, oldest first; then failures, newest first */
} top_snapshot;

/* Starts the thread, which lasts as long as the process. False, with errno set, on failure. */
bool top_feed_start(tf_client *client);

/* The latest snapshot, or NULL if there is none since the last call. The caller frees it. */
top_snapshot *top_feed_take(void);

void top_snapshot_free(top_snapshot *snapshot); /* takes NULL too */

#endif

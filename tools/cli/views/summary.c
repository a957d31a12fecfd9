#include "views/summary.h"

#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static char *made_safe(char *line)
{
    char *safe = cli_safe(line);
    free(line);
    return safe;
}

char *cli_server_summary(const tf_stats *stats)
{
    char started[CLI_UNIT_SIZE];
    const char *mode = stats->on_hold ? ", on hold" : "";
    return made_safe(cli_format("TaskForge %s, pid %" PRIu32 ", started %s%s%s%s", stats->version,
                                stats->pid, cli_show_local_time(stats->started_at_us, started),
                                stats->stopping ? ", shutting down" : mode,
                                stats->storage_error ? ", cannot write: " : "",
                                stats->storage_error ? stats->storage_error : ""));
}

char *cli_counts_summary(const tf_stats *stats)
{
    const tf_counts *counts = &stats->counts;
    return cli_format("%" PRIu64 " queued, %" PRIu64 " running, %" PRIu64 " succeeded, %" PRIu64
                      " failed, %" PRIu64 " cancelled",
                      counts->queued, counts->running, counts->succeeded, counts->failed,
                      counts->cancelled);
}

char *cli_queue_remark(const tf_queue_info *queue)
{
    return made_safe(cli_format("%s%s%s", queue->paused ? "paused" : "",
                                queue->paused && queue->problem ? "; " : "",
                                queue->problem ? queue->problem : ""));
}

const char *cli_show_share(uint64_t part, uint64_t whole, char text[CLI_UNIT_SIZE])
{
    (void)snprintf(text, CLI_UNIT_SIZE, "%" PRIu64 "/%" PRIu64, part, whole);
    return text;
}

/* The progress bar's text. */
#include "map/run.h"

#include "common/guard.h"
#include "common/output.h"
#include "common/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { REDRAW_MS = 250, MIN_GAUGE = 10, MAX_GAUGE = 30, TEXT_BYTES = 256 };

typedef struct running_count {
    uint64_t batch;
    uint64_t count;
} running_count;

static bool count_running(const tf_task *task, void *user)
{
    running_count *running = user;
    running->count += task->batch == running->batch;
    return true;
}

static void describe(map_run *run, int64_t elapsed_ms, char text[TEXT_BYTES], double *fraction)
{
    running_count running = {.batch = run->batch.id};
    (void)tf_list(run->client, &(tf_list_options){.state = TF_RUNNING, .queue = run->queue},
                  count_running, &running);
    bool known = run->fed;
    uint64_t left = run->accepted - run->finished;
    uint64_t done = run->skipped + run->finished;
    double rate = 1000.0 * (double)run->finished / (double)elapsed_ms;
    char time[CLI_UNIT_SIZE] = "?";
    if (known && rate > 0)
        cli_show_duration(((int64_t)((double)left / rate) + 1) * 1000000, time);
    (void)snprintf(text, TEXT_BYTES,
                   "%" PRIu64 "/%" PRIu64 "%s done, %" PRIu64 " failed, %" PRIu64
                   " running, %.*f/s, %s left",
                   done, done + left, known ? "" : "+", run->failed, running.count,
                   rate < 10 ? 2 : 0, rate, time);
    *fraction = done + left > 0 ? (double)done / (double)(done + left) : 0;
}

static void draw(map_run *run, int64_t elapsed_ms)
{
    static const char full[MAX_GAUGE + 1] = "==============================";
    char text[TEXT_BYTES];
    double fraction;
    describe(run, elapsed_ms, text, &fraction);
    /* The last column stays empty, or the terminal might wrap. */
    int width = (int)MIN(cli_terminal_of(STDERR_FILENO).columns, TEXT_BYTES) - 1;
    int gauge = MIN(width - (int)strlen(text) - (int)strlen("[] "), MAX_GAUGE);
    char bar[2 * TEXT_BYTES];
    if (gauge >= MIN_GAUGE)
        (void)snprintf(bar, sizeof bar, "[%-*.*s] %s", gauge, (int)(fraction * gauge), full, text);
    else
        (void)snprintf(bar, sizeof bar, "%.*s", width, text);
    map_screen_set_bar(&run->screen, bar);
}

int map_show_progress(map_run *run)
{
    if (!run->screen.has_bar)
        return -1;
    if (cli_guard_tripped()) {
        map_screen_set_bar(&run->screen, "");
        return -1;
    }
    int64_t elapsed_ms = cli_monotonic_ms() - run->started_at_ms;
    if (elapsed_ms >= run->drawn_after_ms + REDRAW_MS) {
        draw(run, elapsed_ms);
        run->drawn_after_ms = elapsed_ms;
    }
    return (int)(run->drawn_after_ms + REDRAW_MS - elapsed_ms);
}

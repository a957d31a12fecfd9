#include "commands.h"
#include "common/connect.h"
#include "common/output.h"
#include "common/report.h"
#include "common/units.h"

#include <inttypes.h>
#include <unistd.h>

#define PROGRESS_INTERVAL_MS 1000

static const cli_option finish_running = {.name = "finish-running",
                                          .help = "start no more tasks; waiting ones stay stored"};
static const cli_option now = {.name = "now",
                               .help = "cancel the running tasks; waiting ones stay stored"};
static const cli_option timeout = {
    .name = "timeout", .kind = CLI_DURATION, .value = "D", .help = "after this long, do as --now"};

static void show_progress(tf_client *client, tf_shutdown_mode mode, tf_counts *shown)
{
    tf_stats *stats = NULL;
    if (tf_stats_get(client, &stats) != TF_OK)
        return;
    tf_counts counts = {.running = stats->counts.running,
                        .queued = mode == TF_SHUTDOWN_DRAIN ? stats->counts.queued : 0};
    tf_stats_free(stats);
    if (counts.running != shown->running || counts.queued != shown->queued)
        cli_note("waiting for %" PRIu64 " running and %" PRIu64 " queued%s", counts.running,
                 counts.queued, mode == TF_SHUTDOWN_NOW ? "" : "; shutdown --now stops them");
    *shown = counts;
}

static int run(const cli_args *args)
{
    cli_exclude(args, &finish_running, &now);
    tf_shutdown_options options = {.now_after_ms = (uint64_t)cli_number(args, &timeout, 0)};
    if (cli_given(args, &now) || cli_number(args, &timeout, -1) == 0)
        options.mode = TF_SHUTDOWN_NOW;
    else if (cli_given(args, &finish_running))
        options.mode = TF_SHUTDOWN_FINISH_RUNNING;
    tf_client *client = cli_client_without_start();

    int64_t patience_ms =
        cli_terminal_of(STDERR_FILENO).present ? PROGRESS_INTERVAL_MS : TF_FOREVER;
    tf_counts shown = {0};
    int64_t deadline_ms = cli_monotonic_ms() + (int64_t)options.now_after_ms;
    tf_status status = TF_OK;
    while ((status = tf_shutdown(client, &options, patience_ms)) == TF_TIMED_OUT) {
        show_progress(client, options.mode, &shown);
        int64_t left_ms = deadline_ms - cli_monotonic_ms();
        if (options.now_after_ms)
            options.now_after_ms = left_ms > 0 ? (uint64_t)left_ms : 1;
    }
    return cli_check(status);
}

const cli_command cli_shutdown_command = {
    .name = "shutdown",
    .usage = "[--finish-running | --now] [--timeout D]",
    .summary = "stop the server, and return when it has gone",
    .details = "By default the server finishes its running and waiting tasks first, however long "
               "that takes. Meanwhile only a running task may submit. It is no error if no server "
               "runs.\n"
               "No mode discards a task. Those that stay stored, paused and delayed ones too, are "
               "on hold until the next tf-server, or the next command that submits, waits or "
               "follows. Commands that only look or cancel start none of them.",
    .options = CLI_OPTIONS(&finish_running, &now, &timeout),
    .examples = CLI_EXAMPLES(
        {"finish all the work, then stop", "tf-cli shutdown"},
        {"give running tasks five minutes", "tf-cli shutdown --finish-running --timeout 5m"}),
    .run = run,
};

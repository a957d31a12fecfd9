#include "commands.h"
#include "common/connect.h"
#include "common/refs.h"
#include "common/report.h"

#include <inttypes.h>

static const cli_option all = {.name = "all", .help = "every queued and running task"};
static const cli_option grace = {.name = "grace",
                                 .kind = CLI_DURATION,
                                 .value = "D",
                                 .help = "the time between TERM and KILL (default 5s)"};
static const cli_option no_wait = {.name = "no-wait",
                                   .help = "return without waiting for the tasks to end"};

static int run(const cli_args *args)
{
    tf_selection selection = cli_selection(args, &all);
    tf_cancel_options options = {.grace_ms = cli_pause_ms(args, &grace),
                                 .no_wait = cli_given(args, &no_wait)};
    uint64_t count = 0;
    tf_status status = tf_cancel(cli_client(), &selection, &options, &count);
    if (status == TF_OK && selection.all)
        cli_note("cancelled %" PRIu64 " task%s", count, count == 1 ? "" : "s");
    cli_selection_free(&selection);
    return cli_check(status);
}

const cli_command cli_cancel_command = {
    .name = "cancel",
    .usage = "[OPTIONS] REF... | --all",
    .summary = "stop tasks, and return when they have ended",
    .details = "A queued task never starts. A running task and all its descendants get TERM, and "
               "KILL after the grace period. A task that has ended stays as it is.",
    .options = CLI_OPTIONS(&all, &cli_only_queue_option, &grace, &no_wait),
    .operands = CLI_REF,
    .examples = CLI_EXAMPLES({"give a task a minute to clean up", "tf-cli cancel --grace 1m 17"},
                             {"empty a queue", "tf-cli cancel --all --queue gpu"}),
    .run = run,
};

#include "commands.h"
#include "common/connect.h"
#include "common/report.h"

static int run(const cli_args *args)
{
    (void)args;
    return cli_check(tf_restart(cli_client()));
}

const cli_command cli_restart_command = {
    .name = "restart",
    .usage = "",
    .summary = "replace the server without disturbing its tasks",
    .details = "Running tasks and waiting clients carry on. Returns when the new server answers.",
    .examples = CLI_EXAMPLES({"switch to a version that was just installed", "tf-cli restart"}),
    .run = run,
};

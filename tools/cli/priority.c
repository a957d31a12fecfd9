#include "commands.h"
#include "common/connect.h"
#include "common/parse.h"
#include "common/refs.h"
#include "common/report.h"

static int run(const cli_args *args)
{
    tf_ref ref = cli_ref(args->operands[0]);
    if (ref.kind == TF_REF_BATCH)
        cli_usage_error("priority takes a task or a key, not a batch");
    int64_t priority = cli_require_number("priority", args->operands[1], INT32_MIN, INT32_MAX);
    return cli_check(tf_priority_set(cli_client(), ref, (int32_t)priority));
}

const cli_command cli_priority_command = {
    .name = "priority",
    .usage = "REF N",
    .summary = "change the priority of a waiting task",
    .details = "A higher N starts first. Tasks have priority 0 unless it was set, and N may be "
               "negative.",
    .operands = CLI_REF,
    .min_operands = 2,
    .max_operands = 2,
    .examples = CLI_EXAMPLES({"move a task to the front", "tf-cli priority 17 10"}),
    .run = run,
};

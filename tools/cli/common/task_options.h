/* The options that describe a task, shared by submit, run and map. */
#ifndef CLI_TASK_OPTIONS_H
#define CLI_TASK_OPTIONS_H

#include "common/command.h"

#include <taskforge.h>

extern const cli_option *const cli_task_options[]; /* ends with NULL */
extern const cli_option cli_queue_option;
extern const cli_option cli_key_option;
extern const cli_option cli_stdin_option;
extern const cli_option cli_shell_option;
extern const cli_option cli_no_replay_option; /* not in the list: for run and map to add */

typedef struct cli_task {
    tf_task_spec spec;
    const char **after_text; /* the REF of each of spec.after, as it was typed */
    char *line;              /* behind spec.argv, under --shell */
    const char *shell_argv[2];
} cli_task;

/* Fills in everything but spec.argv, and takes "-" for spec.stdin_path like any other name. Ends
 * the process on a usage error. The caller releases *task with cli_task_free(). */
void cli_task_read_options(const cli_args *args, cli_task *task);

/* The same, with the operands as the command and with `--stdin -` read. */
void cli_task_read(const cli_args *args, cli_task *task);

void cli_task_free(cli_task *task);

/* Reads each value of `option` as NAME=N. The caller releases them with cli_uses_free(). */
const tf_use *cli_uses_read(const cli_args *args, const cli_option *option, size_t *count);
void cli_uses_free(const tf_use *uses, size_t count);

#endif

/* Gives a task the caller's own input. The task runs in another process, perhaps much later, so it
 * gets a file's name or a stored copy, never a descriptor. A failure ends the process. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "common/task_options.h"

/* Stores the input if --stdin names "-" or a descriptor, such as the /dev/fd/63 of <(...). */
void cli_input_store(cli_task *task);

/* Whether standard input is a file, as in `run -- sort < list`; and passing on one that is. */
bool cli_input_is_file(void);
void cli_input_pass_file(cli_task *task);

/* Whether standard input is a pipe with data in it. */
bool cli_input_is_unread(void);

#endif

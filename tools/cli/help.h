/* Help for a terminal, on standard output. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "common/command.h"

void cli_help_overview(void);
void cli_help_on_group(const char *group);
void cli_help_on_command(const cli_command *command);

/* Such as "-j, --jobs N". The caller frees it. */
char *cli_option_synopsis(const cli_option *option);

/* Its help, with its choices if it has any. The caller frees it. */
char *cli_option_help(const cli_option *option);

#endif

#ifndef CLI_COMPLETION_H
#define CLI_COMPLETION_H

/* The shells that have a completion script. Ends with NULL. */
extern const char *const cli_shells[];

#endif

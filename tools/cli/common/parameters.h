/* How a shell line of map's refers to its values, which are its parameters, and the way back to a
 * line that a person can read. */
#ifndef CLI_PARAMETERS_H
#define CLI_PARAMETERS_H

#include <stdbool.h>
#include <stddef.h>

/* Starts a line that may change its parameters, and so refers to a copy of them. */
#define CLI_COPY_PARAMETERS "_tf=(\"$@\"); "

typedef struct cli_reference {
    char text[64];
} cli_reference;

/* To `count` parameters from `first`, counted from 0. It has no quotes. */
cli_reference cli_reference_to(bool copy, size_t first, size_t count);

/* The line with the values in the place of their references, as safe text that is for showing only.
 * NULL unless it refers to each parameter once, in order. The caller frees it. */
char *cli_show_parameters(const char *line, const char *const *parameters, size_t count);

#endif

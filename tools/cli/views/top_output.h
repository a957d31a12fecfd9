/* The end of one task's output, as lines that are safe for a terminal. */
#ifndef CLI_VIEWS_TOP_OUTPUT_H
#define CLI_VIEWS_TOP_OUTPUT_H

#include <taskforge.h>

typedef struct {
    char *text;
    bool heading;
} top_line;

typedef struct {
    uint64_t task; /* 0 while none is open */
    bool final;    /* the task has ended, so reading again would change nothing */
    char *title;
    top_line *lines;
    size_t line_count;
} top_output;

/* Replaces what *output holds, which may be zeroed. On failure it stays as it was. */
tf_status top_output_read(top_output *output, tf_client *client, uint64_t task);

/* Releases what it holds, and zeroes it. */
void top_output_close(top_output *output);

#endif

/* Draws `top` with ncurses, at whatever size the terminal has. For the main thread only. */
#ifndef CLI_VIEWS_TOP_SCREEN_H
#define CLI_VIEWS_TOP_SCREEN_H

#include "views/top_feed.h"
#include "views/top_output.h"

typedef struct {
    top_snapshot *snapshot; /* NULL before the first */
    size_t selected;        /* an index of its rows */
    top_output output;      /* fills the screen while it is open */
    size_t scrolled_back;   /* lines from the end of the output */
    uint64_t cancelling;    /* the task that the user is being asked about, or 0 */
    char *message;          /* safe; stands in for the list of keys until the next key */
} top_view;

/* False if terminfo does not know the terminal. */
bool top_screen_open(bool colour);
void top_screen_close(void);

void top_screen_draw(const top_view *view);

/* How many lines of output fit. */
size_t top_screen_page(void);

#endif

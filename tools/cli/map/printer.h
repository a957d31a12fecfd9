/* Prints ended tasks' output, each whole, fetching that of many in one request. */
#ifndef MAP_PRINTER_H
#define MAP_PRINTER_H

#include "map/screen.h"

#define MAP_PRINTER_TASKS 1024

typedef struct map_printer {
    tf_client *client;
    map_screen *screen;
    map_arena arena;
    size_t count;
    size_t current;
    bool in_line[TF_STDERR + 1]; /* a tagged line is unfinished on this stream */
    map_buffer tagged;
    uint64_t tasks[MAP_PRINTER_TASKS];
    const char *tags[MAP_PRINTER_TASKS];
} map_printer;

void map_printer_init(map_printer *printer, tf_client *client, map_screen *screen);
void map_printer_free(map_printer *printer);

/* The output is printed by the next flush at the latest. TF_STOPPED: a write has failed. */
tf_status map_printer_add(map_printer *printer, uint64_t task, const char *tag);
tf_status map_printer_flush(map_printer *printer);

#endif

#include "map/printer.h"

#include "common/output.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

enum { HELD_BYTES = 64 * 1024 };

void map_printer_init(map_printer *printer, tf_client *client, map_screen *screen)
{
    *printer = (map_printer){.client = client, .screen = screen};
    map_arena_init(&printer->arena);
}

void map_printer_free(map_printer *printer)
{
    map_arena_free(&printer->arena);
    map_buffer_free(&printer->tagged);
}

/* A tag must start a line, so a task's last line is ended for it. */
static void end_lines(map_printer *printer)
{
    for (tf_stream stream = TF_STDOUT; stream <= TF_STDERR; stream++) {
        if (printer->in_line[stream])
            map_screen_write(printer->screen, stream, "\n", 1);
        printer->in_line[stream] = false;
    }
}

static bool write_tagged(map_printer *printer, tf_stream stream, const char *data, size_t size)
{
    const char *tag = printer->tags[printer->current];
    char *safe = printer->screen->is_terminal[stream] || strchr(tag, '\n') ? cli_safe(tag) : NULL;
    map_buffer *held = &printer->tagged;
    bool written = true;
    for (const char *end = data + size; data < end && written;) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));
        const char *next = newline ? newline + 1 : end;
        if (!printer->in_line[stream]) {
            map_buffer_add_text(held, safe ? safe : tag);
            map_buffer_add_text(held, "\t");
        }
        map_buffer_add(held, data, (size_t)(next - data));
        printer->in_line[stream] = !newline;
        data = next;
        if (data == end || held->size >= HELD_BYTES) {
            written = map_screen_write(printer->screen, stream, held->data, held->size);
            held->size = 0;
        }
    }
    free(safe);
    return written;
}

static bool on_output(uint64_t task, tf_stream stream, const void *data, size_t size, void *user)
{
    map_printer *printer = user;
    while (printer->tasks[printer->current] != task && printer->current + 1 < printer->count) {
        end_lines(printer);
        printer->current++;
    }
    if (printer->tags[printer->current])
        return write_tagged(printer, stream, data, size);
    return map_screen_write(printer->screen, stream, data, size);
}

tf_status map_printer_flush(map_printer *printer)
{
    if (printer->count == 0)
        return TF_OK;
    map_screen_take(printer->screen);
    tf_status status = tf_output_read_many(printer->client, printer->tasks, printer->count,
                                           TF_BOTH_STREAMS, on_output, printer);
    end_lines(printer);
    if (!cli_flush())
        status = TF_STOPPED;
    map_screen_give_back(printer->screen);
    printer->count = printer->current = 0;
    map_arena_clear(&printer->arena);
    return status;
}

tf_status map_printer_add(map_printer *printer, uint64_t task, const char *tag)
{
    /* Records that share a key share a task, and in one request their outputs would run together.
     */
    bool again = tag && printer->count > 0 && printer->tasks[printer->count - 1] == task;
    if (again || printer->count == MAP_PRINTER_TASKS || printer->arena.used > HELD_BYTES) {
        tf_status status = map_printer_flush(printer);
        if (status != TF_OK)
            return status;
    }
    printer->tags[printer->count] = tag ? map_arena_copy(&printer->arena, tag, strlen(tag)) : NULL;
    printer->tasks[printer->count++] = task;
    return TF_OK;
}

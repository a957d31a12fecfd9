/* Every combination of the lists after ":::", the last one changing fastest. A list after ":::+"
 * moves in step with the one before it. */
#include "map/source.h"

#include "common/memory.h"

#include <string.h>

typedef struct list {
    map_values values;
    bool paired;
    size_t at;
} list;

typedef struct lists {
    map_source source;
    map_buffer all; /* of list */
    uint64_t made;
    bool done;
} lists;

bool map_lists_start(const char *word)
{
    return strcmp(word, ":::") == 0 || strcmp(word, ":::+") == 0;
}

/* False once every combination has been made. */
static bool advance(list *all, size_t count)
{
    for (size_t i = count; i-- > 0;) {
        all[i].at = (all[i].at + 1) % all[i].values.count;
        if (!all[i].paired && all[i].at != 0)
            return true;
    }
    return false;
}

static bool next_combination(map_source *source, map_arena *arena, map_record *record,
                             map_problem *problem)
{
    (void)problem;
    lists *self = (lists *)source;
    if (self->done)
        return false;
    list *all = self->all.data;
    size_t count = self->all.size / sizeof *all;
    const char **items = map_arena_alloc(arena, count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = all[i].values.items[all[i].at];
    *record = (map_record){.line = ++self->made, .whole = {items, count}, .fields = {items, count}};
    self->done = !advance(all, count);
    return true;
}

static void free_lists(map_source *source)
{
    map_buffer_free(&((lists *)source)->all);
}

map_source *map_lists_open(const char *const *words, map_problem *problem)
{
    lists *self = cli_array(1, sizeof *self);
    self->source = (map_source){.next = next_combination, .free = free_lists};
    size_t previous = 0;
    while (*words) {
        list next = {.paired = strcmp(*words, ":::+") == 0, .values.items = words + 1};
        for (words++; *words && !map_lists_start(*words); words++)
            next.values.count++;
        if (next.paired && self->all.size == 0)
            map_fail(problem, 0, ":::+ needs a ::: list before it");
        if (next.paired && next.values.count != previous)
            map_fail(problem, 0, ":::+ pairs lists of equal length, not of %zu and %zu values",
                     previous, next.values.count);
        self->done |= next.values.count == 0;
        previous = next.values.count;
        map_buffer_add(&self->all, &next, sizeof next);
    }
    if (!map_failed(problem))
        return &self->source;
    map_source_close(&self->source);
    return NULL;
}

/* Puts records' values in the place of placeholders. */
#include "map/template.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void map_scratch_free(map_scratch *scratch)
{
    map_buffer_free(&scratch->values);
    map_buffer_free(&scratch->text);
    map_buffer_free(&scratch->words);
}

static map_text base_of(map_text path)
{
    const char *slash = memrchr(path.data, '/', path.size);
    return slash ? (map_text){slash + 1, path.size - (size_t)(slash + 1 - path.data)} : path;
}

static map_text without_extension(map_text path)
{
    map_text base = base_of(path);
    const char *dot = memrchr(base.data, '.', base.size);
    return dot ? (map_text){path.data, (size_t)(dot - path.data)} : path;
}

static map_text without_last_slashes(map_text path)
{
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    return path;
}

static map_text directory_of(map_text path)
{
    path = without_last_slashes(path);
    path.size -= base_of(path).size;
    return path.size > 0 ? without_last_slashes(path) : (map_text){".", 1};
}

static map_text apply_ending(map_ending ending, map_text value)
{
    switch (ending) {
    case MAP_NO_EXTENSION:
        return without_extension(value);
    case MAP_BASE:
        return base_of(value);
    case MAP_DIRECTORY:
        return directory_of(value);
    case MAP_STEM:
        return without_extension(base_of(value));
    default:
        return value;
    }
}

static void add_value(map_scratch *scratch, map_ending ending, const char *text, uint64_t line)
{
    map_value *value = map_buffer_extend(&scratch->values, sizeof *value);
    *value = (map_value){apply_ending(ending, (map_text){text, strlen(text)}), line};
}

/* Fields are counted across the group. Those that only a short last group lacks have no value. */
static void select_field(const map_placeholder *placeholder, const map_group *group,
                         map_scratch *scratch, map_problem *problem)
{
    size_t before = 0;
    for (size_t i = 0; i < group->count; i++) {
        const map_record *record = &group->records[i];
        if (placeholder->index < before + record->fields.count) {
            add_value(scratch, placeholder->ending,
                      record->fields.items[placeholder->index - before], record->line);
            return;
        }
        before += record->fields.count;
    }
    int size = (int)placeholder->spelling.size;
    if (placeholder->index * group->count >= before * group->full_count)
        map_fail(problem, group->records->line,
                 "there is no field %.*s, only %zu; write {%.*s} for the text itself", size,
                 placeholder->spelling.data, before, size, placeholder->spelling.data);
}

size_t map_select(const map_placeholder *placeholder, const map_group *group, map_scratch *scratch,
                  map_problem *problem)
{
    scratch->values.size = 0;
    const map_record *end = group->records + group->count;
    switch (placeholder->selector) {
    case MAP_WHOLE:
        for (const map_record *record = group->records; record < end; record++)
            for (size_t i = 0; i < record->whole.count; i++)
                add_value(scratch, placeholder->ending, record->whole.items[i], record->line);
        break;
    case MAP_NAMED:
        for (const map_record *record = group->records; record < end; record++)
            add_value(scratch, placeholder->ending, record->named.items[placeholder->index],
                      record->line);
        break;
    case MAP_NUMBER:
        (void)snprintf(scratch->number, sizeof scratch->number, "%" PRIu64, group->number);
        add_value(scratch, placeholder->ending, scratch->number, group->records->line);
        break;
    case MAP_FIELD:
        select_field(placeholder, group, scratch, problem);
        break;
    }
    return scratch->values.size / sizeof(map_value);
}

void map_end_word(map_scratch *scratch, map_arena *arena)
{
    const char **word = map_buffer_extend(&scratch->words, sizeof *word);
    *word = map_arena_take(arena, &scratch->text);
}

/* Leaves the last word in scratch->text. With no arena for words, spaces part the values. Returns
 * how many values were used. */
static size_t expand(const map_template *source, const map_group *group, map_scratch *scratch,
                     map_arena *for_words, map_problem *problem)
{
    const char *literal = source->text.data;
    size_t total = 0;
    for (size_t i = 0; i < source->count; i++, literal += strlen(literal) + 1) {
        map_buffer_add_text(&scratch->text, literal);
        size_t count = map_select(&source->placeholders[i], group, scratch, problem);
        const map_value *values = scratch->values.data;
        for (size_t j = 0; j < count; j++) {
            if (j > 0 && for_words)
                map_end_word(scratch, for_words);
            else if (j > 0)
                map_buffer_add_text(&scratch->text, " ");
            map_buffer_add(&scratch->text, values[j].text.data, values[j].text.size);
        }
        total += count;
    }
    map_buffer_add_text(&scratch->text, literal);
    return total;
}

void map_expand_words(const map_template *word, const map_group *group, map_scratch *scratch,
                      map_arena *arena, map_problem *problem)
{
    size_t used = expand(word, group, scratch, arena, problem);
    if (used > 0 || word->count == 0 || scratch->text.size > 0)
        map_end_word(scratch, arena);
}

const char *map_expand_text(const map_template *text, const map_group *group, map_scratch *scratch,
                            map_arena *arena, map_problem *problem)
{
    expand(text, group, scratch, NULL, problem);
    return map_arena_take(arena, &scratch->text);
}

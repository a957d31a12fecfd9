/* A record per line of JSON. The first record gives the names; only wanted fields are converted. */
#include "map/source.h"

#include "common/memory.h"

#include <float.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_HINT "jq -c '.[]' turns an array into records"

typedef struct documents {
    map_source source;
    map_input *input;
    json_t *value; /* read and not yet handed over, or NULL */
    map_text text; /* the line that it came from */
} documents;

static map_text trim(map_text text)
{
    while (text.size > 0 && strchr(" \t\r", text.data[text.size - 1]))
        text.size--;
    for (; text.size > 0 && strchr(" \t\r", text.data[0]); text.size--)
        text.data++;
    return text;
}

static bool read_value(documents *self, map_problem *problem)
{
    map_text line;
    do {
        if (!map_input_next(self->input, &line, problem))
            return false;
        self->text = trim(line);
    } while (self->text.size == 0);
    json_error_t error;
    self->value = json_loadb(line.data, line.size,
                             JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (self->value)
        return true;
    bool cut_short = json_error_code(&error) == json_error_premature_end_of_input;
    return map_fail(problem, self->input->line, "invalid JSON at column %d: %s%s", error.column,
                    error.text, cut_short ? "; each record must be on one line; " ARRAY_HINT : "");
}

/* With the fewest digits that keep its numbers: 0.1, not 0.10000000000000001. */
static char *dump(const json_t *value)
{
    for (size_t digits = DBL_DIG;; digits++) {
        char *text = cli_need(
            json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(digits)));
        json_t *again = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        bool same = json_equal(value, again);
        json_decref(again);
        if (same || digits == DBL_DECIMAL_DIG)
            return text;
        free(text);
    }
}

static bool convert(documents *self, const json_t *value, map_arena *arena, const char **item,
                    map_problem *problem)
{
    if (json_is_string(value)) {
        *item = map_arena_copy(arena, json_string_value(value), json_string_length(value));
        return strlen(*item) == json_string_length(value) ||
               map_fail(problem, self->input->line, "a value holds a NUL, which no argument can");
    }
    char *text = dump(value);
    *item = map_arena_copy(arena, text, strlen(text));
    free(text);
    return true;
}

/* An array's fields are its elements. A plain value is its own only field. */
static bool convert_fields(documents *self, map_arena *arena, map_values *fields,
                           map_problem *problem)
{
    if (json_is_object(self->value))
        return true;
    bool array = json_is_array(self->value);
    fields->count = array ? json_array_size(self->value) : 1;
    const char **items = map_arena_alloc(arena, fields->count * sizeof *items);
    fields->items = items;
    for (size_t i = 0; i < fields->count; i++)
        if (!convert(self, array ? json_array_get(self->value, i) : self->value, arena, &items[i],
                     problem))
            return false;
    return true;
}

static bool convert_named(documents *self, map_arena *arena, map_values *named,
                          map_problem *problem)
{
    const size_t *wanted = self->source.wanted.data;
    named->count = self->source.wanted.size / sizeof *wanted;
    const char **items = map_arena_alloc(arena, named->count * sizeof *items);
    named->items = items;
    for (size_t i = 0; i < named->count; i++) {
        const char *name = map_source_names(&self->source).items[wanted[i]];
        const json_t *value = json_object_get(self->value, name);
        if (!value)
            return map_fail(problem, self->input->line, "the record has no field \"%s\"", name);
        if (!convert(self, value, arena, &items[i], problem))
            return false;
    }
    return true;
}

static bool next_document(map_source *source, map_arena *arena, map_record *record,
                          map_problem *problem)
{
    documents *self = (documents *)source;
    if (!self->value && !read_value(self, problem))
        return false;
    *record = (map_record){.line = self->input->line, .whole = map_one_value(arena, self->text)};
    bool converted = convert_fields(self, arena, &record->fields, problem) &&
                     convert_named(self, arena, &record->named, problem);
    json_decref(self->value);
    self->value = NULL;
    return converted;
}

static void free_documents(map_source *source)
{
    json_decref(((documents *)source)->value);
}

map_source *map_jsonl_open(map_input *input, map_problem *problem)
{
    documents *self = cli_array(1, sizeof *self);
    *self = (documents){.source = {.next = next_document, .free = free_documents}, .input = input};
    self->source.has_names = read_value(self, problem);
    self->source.names_line = input->line;
    self->source.names_hint = json_is_array(self->value) ? "; " ARRAY_HINT : "";
    const char *name;
    json_t *value;
    json_object_foreach (self->value, name, value)
        map_source_add_name(&self->source, (map_text){name, strlen(name)});
    if (!map_failed(problem))
        return &self->source;
    map_source_close(&self->source);
    return NULL;
}

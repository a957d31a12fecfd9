/* A record per line of JSON. The first record gives the names; only wanted fields are converted. */
#include "map/source.h"

#include "common/memory.h"

#include <jansson.h>
#include <string.h>

#define ARRAY_HINT "jq -c '.[]' turns an array into records"
/* Integers are read as reals so that none is too large. */
#define READING                                                                                    \
    (JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)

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
    self->value = json_loadb(line.data, line.size, READING, &error);
    if (self->value)
        return true;
    bool cut_short = json_error_code(&error) == json_error_premature_end_of_input;
    return map_fail(problem, self->input->line, "invalid JSON at column %d: %s%s", error.column,
                    error.text, cut_short ? "; each record must be on one line; " ARRAY_HINT : "");
}

/* Passes the next name or value inside a valid record, and says how it is written there. */
static json_t *pass_item(map_text *rest, map_text *written)
{
    size_t gap = strspn(rest->data, " \t\r,:");
    json_error_t end;
    json_t *item = cli_need(
        json_loadb(rest->data + gap, rest->size - gap, READING | JSON_DISABLE_EOF_CHECK, &end));
    *written = (map_text){rest->data + gap, (size_t)end.position};
    *rest = (map_text){written->data + written->size, rest->size - gap - written->size};
    return item;
}

static map_text inside(map_text brackets)
{
    return (map_text){brackets.data + 1, brackets.size - 1};
}

static map_text written_field(map_text object, const char *name)
{
    map_text rest = inside(object);
    map_text written;
    for (bool found = false; !found;) {
        json_t *key = pass_item(&rest, &written);
        found = strcmp(json_string_value(key), name) == 0;
        json_decref(key);
        json_decref(pass_item(&rest, &written));
    }
    return written;
}

/* Only a string is decoded. A number would lose digits, or gain some. */
static bool convert(documents *self, const json_t *value, map_text written, map_arena *arena,
                    const char **item, map_problem *problem)
{
    map_text text = written;
    if (json_is_string(value))
        text = (map_text){json_string_value(value), json_string_length(value)};
    *item = map_arena_copy(arena, text.data, text.size);
    return strlen(*item) == text.size ||
           map_fail(problem, self->input->line, "a value holds a NUL, which no argument can");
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
    if (!array)
        return convert(self, self->value, self->text, arena, items, problem);
    map_text rest = inside(self->text);
    bool converted = true;
    for (size_t i = 0; converted && i < fields->count; i++) {
        map_text written;
        json_t *element = pass_item(&rest, &written);
        converted = convert(self, element, written, arena, &items[i], problem);
        json_decref(element);
    }
    return converted;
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
        map_text written = json_is_string(value) ? self->text : written_field(self->text, name);
        if (!convert(self, value, written, arena, &items[i], problem))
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

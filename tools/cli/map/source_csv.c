/* A record per CSV row. libcsv gets one line at a time, so a call ends at most one row and every
 * error has a line number. The header shows the file's dialect. */
#include "map/source.h"

#include "common/memory.h"

#include <csv.h>
#include <inttypes.h>
#include <string.h>

typedef struct table {
    map_source source;
    map_input *input;
    struct csv_parser parser;
    bool find_delimiter;
    bool before_header;
    size_t width; /* of the first row */
    uint64_t first_line;

    map_buffer row; /* each field, then a NUL */
    size_t count;
    size_t filled; /* fields that are not blank */
    uint64_t line;
    bool whole;
} table;

#define TITLE_HINT "if that is a title, pass over it with --skip"

static const char delimiters[] = {',', ';', '\t', '|'};

static void on_field(void *data, size_t size, void *user)
{
    table *self = user;
    size_t start = self->row.size;
    map_buffer_add(&self->row, data, size);
    map_buffer_add(&self->row, "", 1);
    self->count++;
    self->filled += strspn((const char *)self->row.data + start, " \t") < size;
}

static void on_row(int end, void *user)
{
    (void)end;
    ((table *)user)->whole = true;
}

static int never_padding(unsigned char byte)
{
    (void)byte;
    return 0;
}

static int space_is_padding(unsigned char byte)
{
    return byte == ' ';
}

/* Counts a delimiter outside quotes, and how often it has a space beside it. */
static size_t count_delimiter(map_text line, char delimiter, size_t *padded)
{
    size_t count = 0;
    bool quoted = false;
    *padded = 0;
    for (size_t i = 0; i < line.size; i++) {
        quoted ^= line.data[i] == '"';
        if (quoted || line.data[i] != delimiter)
            continue;
        count++;
        *padded +=
            (i > 0 && line.data[i - 1] == ' ') || (i + 1 < line.size && line.data[i + 1] == ' ');
    }
    return count;
}

/* Spaces belong to a value, unless the header has them at every delimiter. */
static bool learn_dialect(table *self, map_text header, map_problem *problem)
{
    size_t padded;
    char found = 0;
    for (size_t i = 0; self->find_delimiter && i < sizeof delimiters; i++) {
        if (count_delimiter(header, delimiters[i], &padded) == 0)
            continue;
        if (found)
            return map_fail(problem, self->line,
                            "the header holds both '%c' and '%c'; say which separates the columns "
                            "with --delimiter",
                            found, delimiters[i]);
        found = delimiters[i];
        csv_set_delim(&self->parser, (unsigned char)found);
    }
    size_t count = count_delimiter(header, (char)csv_get_delim(&self->parser), &padded);
    csv_set_space_func(&self->parser,
                       count > 0 && padded == count ? space_is_padding : never_padding);
    return true;
}

/* Excel reads a first line such as "sep=;" as the name of the delimiter. */
static bool take_excel_hint(table *self, map_text line)
{
    static const char hint[] = "sep=";
    if (self->line != 1 || line.size != strlen(hint) + 2 ||
        memcmp(line.data, hint, strlen(hint)) != 0)
        return false;
    if (self->find_delimiter)
        csv_set_delim(&self->parser, (unsigned char)line.data[strlen(hint)]);
    self->find_delimiter = false;
    return true;
}

static bool finish_input(table *self, map_problem *problem)
{
    if (map_failed(problem) || !self->input->ended)
        return false;
    if (csv_fini(&self->parser, on_field, on_row, self) != 0)
        return map_fail(problem, self->line, "a quoted field is never closed");
    return self->whole;
}

static bool read_any_row(table *self, map_problem *problem)
{
    self->row.size = self->count = self->filled = 0;
    self->whole = false;
    size_t bytes = 0;
    while (!self->whole) {
        map_text line;
        if (!map_input_next(self->input, &line, problem))
            return finish_input(self, problem);
        if (bytes == 0) {
            self->line = self->input->line;
            if (line.size == 0 || strchr("\r\n", line.data[0]) || take_excel_hint(self, line))
                continue;
            if (self->before_header && !learn_dialect(self, line, problem))
                return false;
        }
        bytes += line.size;
        if (bytes > MAP_MAX_RECORD_BYTES)
            return map_fail_too_long(problem, self->line);
        if (csv_parse(&self->parser, line.data, line.size, on_field, on_row, self) != line.size)
            return map_fail(problem, self->input->line,
                            "a quote is out of place: a field that holds one must be in quotes, "
                            "with that quote doubled (the delimiter is '%c')",
                            csv_get_delim(&self->parser));
    }
    return true;
}

/* Spreadsheets save an empty row as delimiters alone. */
static bool read_row(table *self, map_problem *problem)
{
    do {
        if (!read_any_row(self, problem))
            return false;
    } while (self->filled == 0);
    if (self->width == 0) {
        self->width = self->count;
        self->first_line = self->line;
    }
    if (self->count == self->width)
        return true;
    return map_fail(problem, self->line, "the row has %zu field%s, but line %" PRIu64 " has %zu%s",
                    self->count, self->count == 1 ? "" : "s", self->first_line, self->width,
                    self->width == 1 ? "; " TITLE_HINT : "");
}

static bool next_row(map_source *source, map_arena *arena, map_record *record, map_problem *problem)
{
    table *self = (table *)source;
    if (!read_row(self, problem))
        return false;
    const size_t *wanted = source->wanted.data;
    size_t wanted_count = source->wanted.size / sizeof *wanted;
    const char **items = map_arena_alloc(arena, (self->count + wanted_count) * sizeof *items);
    const char *field = map_arena_take(arena, &self->row);
    for (size_t i = 0; i < self->count; i++, field += strlen(field) + 1)
        items[i] = field;
    for (size_t i = 0; i < wanted_count; i++)
        items[self->count + i] = items[wanted[i]];
    map_values fields = {items, self->count};
    *record = (map_record){self->line, fields, fields, {items + self->count, wanted_count}};
    return true;
}

static void read_header(table *self, map_problem *problem)
{
    if (!read_row(self, problem))
        return;
    self->before_header = false;
    self->source.has_names = true;
    self->source.names_line = self->line;
    self->source.names_hint = "; " TITLE_HINT;
    const char *field = self->row.data;
    if (self->count > 1 && self->filled == 1 && *field)
        map_fail(problem, self->line, "the header names only the first of its %zu columns; %s",
                 self->count, TITLE_HINT);
    for (size_t i = 0; i < self->count; i++, field += strlen(field) + 1) {
        map_text name = {.data = field + strspn(field, " \t")};
        name.size = strlen(name.data);
        while (name.size > 0 && strchr(" \t", name.data[name.size - 1]))
            name.size--;
        map_source_add_name(&self->source, name);
    }
}

static void free_table(map_source *source)
{
    table *self = (table *)source;
    csv_free(&self->parser);
    map_buffer_free(&self->row);
}

map_source *map_csv_open(map_input *input, char delimiter, bool header, map_problem *problem)
{
    table *self = cli_array(1, sizeof *self);
    *self = (table){.source = {.next = next_row, .free = free_table},
                    .input = input,
                    .find_delimiter = delimiter == 0,
                    .before_header = header};
    input->ends = MAP_END_ANY;
    csv_init(&self->parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_blk_size(&self->parser, MAP_MAX_RECORD_BYTES / 16);
    csv_set_space_func(&self->parser, never_padding);
    if (delimiter)
        csv_set_delim(&self->parser, (unsigned char)delimiter);
    if (header)
        read_header(self, problem);
    if (!map_failed(problem))
        return &self->source;
    map_source_close(&self->source);
    return NULL;
}

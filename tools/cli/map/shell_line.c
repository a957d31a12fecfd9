#include "map/shell_line.h"

#include "common/memory.h"
#include "common/parameters.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *before;
    const char *after;
} wrappings[] = {
    [MAP_UNQUOTED] = {"\"", "\""},
    [MAP_EXPANDING] = {"", ""},
    [MAP_SINGLE_QUOTED] = {"'\"", "\"'"},
    [MAP_DOLLAR_QUOTED] = {"'\"", "\"$'"},
};

/* $1 means something else inside a function, and after shift or set. A line with no sign of these
 * keeps the form that reads better under --dry-run. */
static bool may_change_parameters(map_text line)
{
    static const char *const signs[] = {"(",      "function", "shift", "set",  "eval",
                                        "source", ". ",       ".\t",   "trap", "alias"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (memmem(line.data, line.size, signs[i], strlen(signs[i])))
            return true;
    return false;
}

bool map_shell_prepare(const map_template *text, map_arena *arena, map_shell_line *line,
                       map_problem *problem)
{
    map_bash bash = {.holes = cli_array(text->count + 1, sizeof *bash.holes),
                     .edits = cli_array(text->text.size + 1, sizeof *bash.edits)};
    map_buffer edited = {0};
    if (text->count > 0)
        map_bash_scan(text->text, &bash);
    bool uses_copy = text->count > 0 && may_change_parameters(text->text);
    if (uses_copy)
        map_buffer_add_text(&edited, CLI_COPY_PARAMETERS);
    for (size_t i = 0; i < text->text.size; i++) {
        if (bash.edits[i] == MAP_ESCAPE)
            map_buffer_add_text(&edited, "\\");
        if (bash.edits[i] != MAP_DROP)
            map_buffer_add(&edited, &text->text.data[i], 1);
    }
    *line = (map_shell_line){.text = *text, .risk = bash.risk, .uses_copy = uses_copy};
    line->holes = map_arena_copy(arena, bash.holes, text->count * sizeof *bash.holes);
    line->text.text.size = edited.size;
    line->text.text.data = map_arena_take(arena, &edited);
    map_buffer_free(&edited);
    free(bash.holes);
    free(bash.edits);
    return !bash.refusal || map_fail(problem, 0, "--shell: %s", bash.refusal);
}

static bool is_integer(map_text value)
{
    size_t sign = value.size > 1 && (value.data[0] == '-' || value.data[0] == '+');
    return value.size > 0 && strspn(value.data + sign, "0123456789") >= value.size - sign;
}

static bool is_plain_word(map_text value)
{
    for (size_t i = 0; i < value.size; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if (isascii(byte) && !isalnum(byte) && !strchr("_-+./:,@%", byte))
            return false;
    }
    return true;
}

static bool could_run(map_text value, map_risk risk)
{
    bool expanded = risk == MAP_EXPANDS_TWICE;
    for (size_t i = 0; risk != MAP_NO_RISK && i < value.size; i++) {
        char byte = value.data[i];
        expanded |= byte == '[';
        if (expanded && (byte == '$' || byte == '`'))
            return true;
    }
    return false;
}

/* Why bash might not leave this value as text, or NULL. */
static const char *objection(map_text value, map_demand demand, map_risk risk)
{
    if (demand == MAP_INTEGER && !is_integer(value))
        return "it stands in arithmetic, where only a whole number is safe";
    if (demand == MAP_PLAIN_WORD && !is_plain_word(value))
        return "it stands where a shell reads code or a variable's name; pass it as an argument, "
               "as in sh -c '... \"$1\"' sh {}";
    if (could_run(value, risk))
        return "the line evaluates variables as arithmetic or as names, which would run a command "
               "in such a value";
    return NULL;
}

static void add_reference(map_buffer *text, map_quoting quoting, bool uses_copy, size_t first,
                          size_t count)
{
    cli_reference reference = cli_reference_to(uses_copy, first, count);
    map_buffer_add_text(text, wrappings[quoting].before);
    map_buffer_add_text(text, reference.text);
    map_buffer_add_text(text, wrappings[quoting].after);
}

void map_shell_expand(const map_shell_line *line, const map_group *group, map_scratch *scratch,
                      map_arena *arena, map_problem *problem)
{
    enum { SHOWN_BYTES = 200 };
    map_buffer_extend(&scratch->words, sizeof(char *));
    const char *literal = line->text.text.data;
    size_t first = 0;
    for (size_t i = 0; i < line->text.count; i++, literal += strlen(literal) + 1) {
        size_t count = map_select(&line->text.placeholders[i], group, scratch, problem);
        const map_value *values = scratch->values.data;
        for (size_t j = 0; j < count; j++) {
            map_text value = values[j].text;
            const char *why = objection(value, line->holes[i].demand, line->risk);
            if (why)
                map_fail(problem, values[j].line, "bash would evaluate \"%.*s\": %s",
                         value.size < SHOWN_BYTES ? (int)value.size : SHOWN_BYTES, value.data, why);
            const char **word = map_buffer_extend(&scratch->words, sizeof *word);
            *word = map_arena_copy(arena, value.data, value.size);
        }
        map_buffer_add_text(&scratch->text, literal);
        add_reference(&scratch->text, line->holes[i].quoting, line->uses_copy, first, count);
        first += count;
    }
    map_buffer_add_text(&scratch->text, literal);
    *(const char **)scratch->words.data = map_arena_take(arena, &scratch->text);
}

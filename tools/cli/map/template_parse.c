/* Tells placeholders from other braces. */
#include "map/template.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum verdict { OTHER_BRACES, PLACEHOLDER, UNKNOWN_NAME, AMBIGUOUS_NAME } verdict;

/* In the order tried: a column may be called "No.", and the longer endings end as the shorter. */
static const struct {
    const char *text;
    map_ending ending;
} endings[] = {
    {"", MAP_AS_IT_IS}, {"//", MAP_DIRECTORY},   {"/.", MAP_STEM},
    {"/", MAP_BASE},    {".", MAP_NO_EXTENSION},
};

enum { MAX_FIELD_DIGITS = 9 };

/* A word such as "sample_id" or "a.b", and not "print $1", "a,b" or "a..z". */
static bool looks_like_name(map_text text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        bool inner = isdigit(byte) || byte == '-' || (byte == '.' && text.data[i + 1] != '.');
        if (!isalpha(byte) && byte != '_' && isascii(byte) && !(i > 0 && inner))
            return false;
    }
    return true;
}

static verdict read_selector(map_text text, const map_source *source, map_placeholder *found)
{
    if (text.size == 0 || (text.size == 1 && text.data[0] == '#')) {
        found->selector = text.size == 0 ? MAP_WHOLE : MAP_NUMBER;
        return PLACEHOLDER;
    }
    bool digits = strspn(text.data, "0123456789") == text.size && text.data[0] != '0' &&
                  text.size <= MAX_FIELD_DIGITS;
    size_t matches = map_source_find(source, text, &found->index);
    size_t field = digits ? strtoul(text.data, NULL, 10) : 0;
    /* A column called "2024" is meant by its name, there being no 2024th. */
    if (digits && (matches == 0 || field <= map_source_names(source).count)) {
        found->selector = MAP_FIELD;
        found->index = field - 1;
        return PLACEHOLDER;
    }
    found->selector = MAP_NAMED;
    if (matches > 0)
        return matches == 1 ? PLACEHOLDER : AMBIGUOUS_NAME;
    return source->has_names && looks_like_name(text) ? UNKNOWN_NAME : OTHER_BRACES;
}

/* Reads what starts at an opening brace. */
static verdict read_braces(const char *open, const map_source *source, map_placeholder *found)
{
    size_t size = strcspn(open + 1, "{}");
    if (open[1 + size] != '}')
        return OTHER_BRACES;
    found->spelling = (map_text){open, size + 2};
    verdict worst = OTHER_BRACES;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        size_t cut = strlen(endings[i].text);
        if (cut > size || memcmp(open + 1 + size - cut, endings[i].text, cut) != 0)
            continue;
        found->ending = endings[i].ending;
        verdict next = read_selector((map_text){open + 1, size - cut}, source, found);
        if (next == PLACEHOLDER)
            return next;
        worst = next > worst ? next : worst;
    }
    return worst;
}

static void fail_name(verdict why, map_text spelling, const map_source *source,
                      map_problem *problem)
{
    enum { SHOWN_BYTES = 400 };
    int size = (int)spelling.size;
    if (why == AMBIGUOUS_NAME) {
        map_fail(problem, source->names_line, "%.*s names more than one column or field", size,
                 spelling.data);
        return;
    }
    map_values names = map_source_names(source);
    map_buffer list = {0};
    for (size_t i = 0; i < names.count; i++) {
        map_buffer_add_text(&list, i > 0 ? ", " : "");
        map_buffer_add_text(&list, names.items[i]);
    }
    map_buffer_add(&list, "", 1);
    map_fail(problem, source->names_line,
             "unknown column or field %.*s: the names on this line are [%.*s%s]%s; for the text "
             "itself write {%.*s}",
             size, spelling.data, SHOWN_BYTES, (const char *)list.data,
             list.size > SHOWN_BYTES ? "..." : "", source->names_hint, size, spelling.data);
    map_buffer_free(&list);
}

/* {{}} stands for the text {}, and so for whatever else would be replaced or refused. */
static bool read_escape(const char *at, const map_source *source, map_text *text)
{
    map_placeholder inner;
    if (at[1] != '{' || read_braces(at + 1, source, &inner) == OTHER_BRACES)
        return false;
    *text = inner.spelling;
    return text->data[text->size] == '}';
}

bool map_template_parse(const char *text, map_source *source, map_arena *arena,
                        map_template *parsed, map_problem *problem)
{
    map_buffer marked = {0};
    map_buffer placeholders = {0};
    for (const char *at = text; *at && !map_failed(problem);) {
        bool opens = *at == '{' && (at == text || at[-1] != '$');
        map_text escaped;
        map_placeholder found;
        verdict kind = opens ? read_braces(at, source, &found) : OTHER_BRACES;
        if (opens && read_escape(at, source, &escaped)) {
            map_buffer_add(&marked, escaped.data, escaped.size);
            at += escaped.size + 2;
        } else if (kind == OTHER_BRACES) {
            map_buffer_add(&marked, at++, 1);
        } else if (kind == PLACEHOLDER) {
            if (found.selector == MAP_NAMED)
                found.index = map_source_want(source, found.index);
            map_buffer_add(&placeholders, &found, sizeof found);
            map_buffer_add(&marked, "", 1);
            at += found.spelling.size;
        } else {
            fail_name(kind, found.spelling, source, problem);
        }
    }
    parsed->text.size = marked.size;
    parsed->text.data = map_arena_take(arena, &marked);
    parsed->count = placeholders.size / sizeof(map_placeholder);
    parsed->placeholders = map_arena_take(arena, &placeholders);
    map_buffer_free(&marked);
    map_buffer_free(&placeholders);
    return !map_failed(problem);
}

#include "json.h"

#include "text.h"

#include <stdlib.h>

static void release(void *value)
{
    json_decref(value);
}

json_t *parse_json(const char *source)
{
    json_error_t error;
    json_t *value = json_loads(source, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!value)
        FAIL("not JSON (%s): %.4000s", error.text, source);
    defer(release, value);
    return value;
}

json_t *parse_json_lines(const char *source)
{
    json_t *values = parse_json("[]");
    for (char **line = lines_of(source); *line; line++)
        json_array_append(values, parse_json(*line));
    return values;
}

static json_t *checked_field(const json_t *object, const char *name, bool valid, const char *kind)
{
    if (!valid)
        FAIL("no %s \"%s\" in %s", kind, name,
             object ? (char *)keep(json_dumps(object, JSON_ENCODE_ANY)) : "nothing");
    return json_object_get(object, name);
}

json_t *field(const json_t *object, const char *name)
{
    return checked_field(object, name, json_object_get(object, name) != NULL, "field");
}

const char *field_text(const json_t *object, const char *name)
{
    const json_t *value = field(object, name);
    return json_string_value(checked_field(object, name, json_is_string(value), "string"));
}

int64_t field_int(const json_t *object, const char *name)
{
    const json_t *value = field(object, name);
    return json_integer_value(checked_field(object, name, json_is_integer(value), "integer"));
}

bool field_is_null(const json_t *object, const char *name)
{
    const json_t *value = field(object, name);
    return json_is_null(value);
}

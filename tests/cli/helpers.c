#include "helpers.h"

const char *submit(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *words = vtext(format, arguments);
    va_end(arguments);
    return trimmed(sh_ok("tf-cli submit %s", words));
}

const char *submit_held(const char *options, const char *gate)
{
    gate_create(gate);
    const char *id = submit("%s -- hold %s", options, gate);
    gate_await(gate, 1);
    WAIT_UNTIL(contains(state_of(id), "running"));
    return id;
}

json_t *status_of(const char *ref)
{
    return parse_json(sh_ok("tf-cli status --json %s", ref));
}

const char *state_of(const char *ref)
{
    return field_text(status_of(ref), "state");
}

const char *column_of(const char *line, const char *name)
{
    const json_t *rows = parse_json_lines(sh_ok("%s", line));
    const char *joined = "";
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *value = field(json_array_get(rows, i), name);
        const char *shown = json_is_string(value) ? json_string_value(value)
                                                  : keep(json_dumps(value, JSON_ENCODE_ANY));
        joined = text("%s%s%s", joined, i > 0 ? " " : "", shown);
    }
    return joined;
}

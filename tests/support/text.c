#include "text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *vtext(const char *format, va_list arguments)
{
    char *string = NULL;
    if (vasprintf(&string, format, arguments) < 0)
        abort();
    return keep(string);
}

char *text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = vtext(format, arguments);
    va_end(arguments);
    return string;
}

char *repeated(char byte, size_t count)
{
    return memset(keep(calloc(count + 1, 1)), byte, count);
}

char *trimmed(const char *string)
{
    size_t length = strlen(string);
    while (length > 0 && isspace((unsigned char)string[length - 1]))
        length--;
    return keep(strndup(string, length));
}

char **lines_of(const char *string)
{
    char **lines = keep(calloc(occurrences(string, "\n") + 2, sizeof *lines));
    char *rest = keep(strdup(string));
    for (size_t i = 0; rest && *rest; i++)
        lines[i] = strsep(&rest, "\n");
    return lines;
}

bool contains(const char *string, const char *part)
{
    return strstr(string, part) != NULL;
}

bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

size_t occurrences(const char *string, const char *part)
{
    const char *end = string + strlen(string);
    const size_t length = strlen(part);
    size_t count = 0;
    /* Not memmem(): sanitizers check all that it is given on each call, which is quadratic. */
    for (const char *at = string; (at = memchr(at, part[0], (size_t)(end - at)));) {
        const bool found = (size_t)(end - at) >= length && memcmp(at, part, length) == 0;
        count += found;
        at += found ? length : 1;
    }
    return count;
}

void check_contains(const char *string, const char *part, bool expected, const char *file, int line)
{
    if (!string || contains(string, part) != expected)
        fail_at(file, line, "\"%s\" is %s in:\n%.4000s", part, expected ? "missing" : "unwanted",
                string ? string : "(null)");
}

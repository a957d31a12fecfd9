#include "map/problem.h"

#include <stdarg.h>
#include <stdio.h>

bool map_fail(map_problem *problem, uint64_t line, const char *format, ...)
{
    if (map_failed(problem))
        return false;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(problem->message, sizeof problem->message, format, arguments);
    va_end(arguments);
    problem->line = line;
    return false;
}

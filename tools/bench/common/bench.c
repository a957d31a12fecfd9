#include "bench.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

double bench_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void bench_sleep_ms(long ms)
{
    nanosleep(&(struct timespec){.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000}, NULL);
}

void bench_report(const char *name, double value)
{
    printf("%s %.9g\n", name, value);
}

size_t bench_number(const char *text)
{
    char *end = NULL;
    const size_t number = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end != '\0')
        errx(2, "\"%s\" is not a whole number", text);
    return number;
}

void *bench_allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL)
        err(1, "calloc");
    return memory;
}

char *bench_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        err(1, "vasprintf");
    return text;
}

void bench_check(int error, const char *what)
{
    if (error == 0)
        return;
    errno = error;
    err(1, "%s", what);
}

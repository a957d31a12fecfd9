/* What the benchmark's programs share. Each prints its figures as "name value" lines, and exits
 * with a message at the first thing that goes wrong. */
#ifndef TF_BENCH_H
#define TF_BENCH_H

#include <stddef.h>

/* On the monotonic clock. */
double bench_seconds(void);
void bench_sleep_ms(long ms);
void bench_report(const char *name, double value);

/* Reads a whole number from the command line. */
size_t bench_number(const char *text);

/* Zeroed memory and formatted text. The caller frees both. */
void *bench_allocate(size_t count, size_t size);
char *bench_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For calls that return an errno value, as pthread_create() does. */
void bench_check(int error, const char *what);

#endif

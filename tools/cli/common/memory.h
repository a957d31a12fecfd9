/* Allocation that ends the process when memory runs out. */
#ifndef CLI_MEMORY_H
#define CLI_MEMORY_H

#include <stddef.h>

/* Returns what an allocating call returned, unless that is NULL. */
__attribute__((returns_nonnull)) void *cli_need(void *allocated);

/* Zeroed. The caller frees it. */
__attribute__((returns_nonnull)) void *cli_array(size_t count, size_t size);

/* The caller frees it. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *cli_format(const char *format, ...);

#endif

/* What the tests of map share. */
#ifndef TF_TEST_MAP_SUPPORT_H
#define TF_TEST_MAP_SUPPORT_H

#include "support.h"

/* Runs map in input order, with words that no shell has touched. */
#define MAP(...) RUN("tf-cli", "map", "-k", __VA_ARGS__)
/* The same on a string literal, which may hold NULs, as the file "in". */
#define MAP_OVER(input, ...)                                                                       \
    (file_write_bytes("in", input, sizeof(input) - 1), MAP("-a", "in", __VA_ARGS__))
/* A command that prints each argument in brackets. */
#define SHOW "--", "printf", "[%s]"

#define assert_prints(result, expected) assert_string_equal(assert_exit(result, 0).out, expected)
#define assert_refuses(result, message) assert_contains(assert_exit(result, 2).err, message)

#endif

/* Strings that live until the test ends. */
#ifndef TF_TEST_TEXT_H
#define TF_TEST_TEXT_H

#include "fixture.h"

char *text(const char *format, ...) PRINTF_LIKE(1, 2);
char *vtext(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
char *repeated(char byte, size_t count);
/* Without white space at its end. */
char *trimmed(const char *string);
/* The lines, without their newlines; ends with NULL. */
char **lines_of(const char *string);

bool contains(const char *string, const char *part);
bool starts_with(const char *string, const char *prefix);
size_t occurrences(const char *string, const char *part);

#define assert_contains(string, part) check_contains(string, part, true, __FILE__, __LINE__)
#define assert_lacks(string, part) check_contains(string, part, false, __FILE__, __LINE__)
void check_contains(const char *string, const char *part, bool expected, const char *file,
                    int line);

#endif

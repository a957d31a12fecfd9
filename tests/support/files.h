/* Files. A relative path is in the test's working directory. */
#ifndef TF_TEST_FILES_H
#define TF_TEST_FILES_H

#include "fixture.h"

bool file_exists(const char *path);
void file_write(const char *path, const char *content);
void file_write_bytes(const char *path, const void *data, size_t size);
/* Writes an executable file. */
void file_write_script(const char *path, const char *content);

/* The content, with a NUL after it. `size` may be NULL. */
char *file_bytes(const char *path, size_t *size);
char *file_text(const char *path);
/* For these two, a missing file is an empty one. */
char *file_text_or_empty(const char *path);
size_t file_lines(const char *path);

/* The paths that match a glob pattern, sorted; ends with NULL. */
char **files_matching(const char *pattern);
size_t files_count(const char *pattern);
void remove_tree(const char *path);

#endif

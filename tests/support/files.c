#include "files.h"

#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

void file_write_bytes(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "we");
    if (!file)
        FAIL("cannot write %s: %s", path, strerror(errno));
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_return_code(fclose(file), errno);
}

void file_write(const char *path, const char *content)
{
    file_write_bytes(path, content, strlen(content));
}

void file_write_script(const char *path, const char *content)
{
    file_write(path, content);
    assert_return_code(chmod(path, 0755), errno);
}

/* Reads to the end, since files in /proc have no size. NULL if it cannot be opened. */
static char *read_whole(const char *path, size_t *size)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *content = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&content, &length);
    char block[65536];
    for (ssize_t got = 0; (got = read(fd, block, sizeof block)) > 0;)
        assert_int_equal(fwrite(block, 1, (size_t)got, memory), got);
    assert_return_code(fclose(memory), errno);
    close(fd);
    if (size)
        *size = length;
    return keep(content);
}

char *file_bytes(const char *path, size_t *size)
{
    char *content = read_whole(path, size);
    if (!content)
        FAIL("cannot read %s: %s", path, strerror(errno));
    return content;
}

char *file_text(const char *path)
{
    return file_bytes(path, NULL);
}

char *file_text_or_empty(const char *path)
{
    char *content = read_whole(path, NULL);
    return content ? content : keep(strdup(""));
}

size_t file_lines(const char *path)
{
    return occurrences(file_text_or_empty(path), "\n");
}

char **files_matching(const char *pattern)
{
    glob_t found = {0};
    (void)glob(pattern, 0, NULL, &found);
    char **paths = keep(calloc(found.gl_pathc + 1, sizeof *paths));
    for (size_t i = 0; i < found.gl_pathc; i++)
        paths[i] = keep(strdup(found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

size_t files_count(const char *pattern)
{
    size_t count = 0;
    for (char **path = files_matching(pattern); *path; path++)
        count++;
    return count;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    (void)nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

#include "durable.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "panel.h"

/* NULL unless `path` is a file in the home. The caller frees it. */
static char *copy_of(const char *path)
{
    const char *home = getenv("TASKFORGE_HOME");
    char real[PATH_MAX];
    struct stat info;
    if (!panel->keeps_durable_copy || !home || !realpath(path, real) || stat(real, &info) != 0 ||
        !S_ISREG(info.st_mode) || strncmp(real, home, strlen(home)) != 0)
        return NULL;
    return tf_format("%s" DURABLE_SUFFIX "%s", home, real + strlen(home));
}

void durable_save(const char *path)
{
    char *copy = copy_of(path);
    if (!copy)
        return;
    char *draft = tf_format("%s.draft", copy);
    /* It stays open: closing any descriptor of the store would drop SQLite's locks on it. */
    const int from = open(path, O_RDONLY | O_CLOEXEC);
    const int to = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ssize_t copied = 0;
    while ((copied = sendfile(to, from, NULL, INT_MAX)) > 0)
        continue;
    if (copied < 0 || close(to) != 0 || rename(draft, copy) != 0)
        abort();
    free(draft);
    free(copy);
}

void durable_remove(const char *path)
{
    char *copy = copy_of(path);
    if (copy)
        unlink(copy);
    free(copy);
}

#include "gates.h"

#include "files.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *gate_path(const char *name)
{
    return text("%s/gates/%s", test_root(), name);
}

static int open_fifo(const char *name)
{
    const int fd = open(gate_path(name), O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        FAIL("there is no gate \"%s\"", name);
    return fd;
}

static void close_fifo(void *fd)
{
    close(*(int *)fd);
}

void gate_create(const char *name)
{
    assert_return_code(mkfifo(gate_path(name), 0666), errno);
    /* While it is open, the FIFO keeps what is written ahead of its readers. */
    int *fd = keep(malloc(sizeof *fd));
    *fd = open_fifo(name);
    defer(close_fifo, fd);
}

void gate_release(const char *name, size_t count)
{
    const int fd = open_fifo(name);
    const ssize_t written = write(fd, repeated('\n', count), count);
    close(fd);
    assert_int_equal(written, count);
}

void gate_open(const char *name)
{
    gate_release(name, 4096);
}

const char *gate_visitors(const char *name)
{
    return file_text_or_empty(text("%s.arrivals", gate_path(name)));
}

size_t gate_arrivals(const char *name)
{
    return occurrences(gate_visitors(name), "\n");
}

void gate_await(const char *name, size_t count)
{
    WAIT_UNTIL(gate_arrivals(name) >= count);
}

#include "descriptor.h"

#include <fcntl.h>
#include <unistd.h>

void tf_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* NFS sends a file's writes when any descriptor of it is closed. A local disk does nothing. */
bool tf_file_publish(int fd)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) == 0;
}

/* The boot id, the wall clock and the syncs of output files, replaced with the linker's --wrap. */
#include <stdio.h>
#include <time.h>

#include "durable.h"
#include "handoff/host.h"
#include "panel.h"

tf_host __real_tf_host_identify(void), __wrap_tf_host_identify(void);
int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);
int __real_fsync(int fd), __wrap_fsync(int fd), __wrap_fdatasync(int fd);

tf_host __wrap_tf_host_identify(void)
{
    tf_host host = __real_tf_host_identify();
    if (panel->reboots)
        (void)snprintf(host.boot_id, sizeof host.boot_id, "boot-%d", panel->reboots);
    return host;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = __real_clock_gettime(clock, now);
    if (clock == CLOCK_REALTIME)
        now->tv_sec += panel->clock_offset_s;
    return result;
}

int __wrap_fsync(int fd)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    durable_save(path);
    return __real_fsync(fd);
}

int __wrap_fdatasync(int fd)
{
    return __wrap_fsync(fd);
}

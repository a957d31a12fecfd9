#include "panel.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static fault_panel own_panel;
fault_panel *panel = &own_panel;

fault_panel *panel_map(const char *path)
{
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    void *shared = mmap(NULL, sizeof(fault_panel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        abort();
    close(fd);
    return shared;
}

__attribute__((constructor)) static void find_panel(void)
{
    const char *path = getenv(PANEL_VARIABLE);
    const char *delay = getenv("TF_FAULT_SYNC_DELAY_US");
    if (path)
        panel = panel_map(path);
    if (delay)
        panel->sync_delay_us = (int)strtol(delay, NULL, 10);
}

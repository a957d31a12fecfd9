#include "process/home_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "clock.h"
#include "home.h"

enum { INSIST_MS = 1500, LONGEST_LEAVING_MS = 30 * 1000, RETRY_US = 10 * 1000 };

/* Written over the "pid" with which the file begins. */
static const char leaving[] = "was";

void tf_home_lock_announce_leaving(int fd)
{
    (void)!pwrite(fd, leaving, sizeof leaving - 1, 0);
}

static bool worth_insisting(int fd, int64_t since_us)
{
    const int64_t waited_ms = (tf_monotonic_us() - since_us) / 1000;
    char word[sizeof leaving] = "";
    (void)!pread(fd, word, sizeof word - 1, 0);
    return waited_ms < (strcmp(word, leaving) == 0 ? LONGEST_LEAVING_MS : INSIST_MS);
}

static void log_holder(int fd)
{
    char holder[128] = "";
    (void)!pread(fd, holder, sizeof holder - 1, 0);
    holder[strcspn(holder, "\n")] = '\0';
    char *home = getcwd(NULL, 0);
    tf_log("another server is already running in %s (%s); stop it with tf-cli shutdown",
           home ? home : "this home", holder);
    free(home);
}

tf_lock_outcome tf_home_lock_take(const tf_host *host, tf_lock_claim claim, int *fd)
{
    if (*fd < 0)
        *fd = open(TF_HOME_LOCK, O_RDWR | O_CREAT, 0600);
    const int64_t since_us = tf_monotonic_us();
    int result = *fd < 0 ? -1 : fcntl(*fd, F_SETFD, FD_CLOEXEC);
    while (result == 0 && flock(*fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK) {
            result = -1;
        } else if (claim && worth_insisting(*fd, since_us)) {
            futimens(*fd, (struct timespec[]){{.tv_sec = claim}, {.tv_sec = claim}});
            usleep(RETRY_US);
        } else {
            if (claim)
                log_holder(*fd);
            return TF_LOCK_BUSY;
        }
    }
    if (result != 0) {
        tf_log("cannot lock " TF_HOME_LOCK ": %m");
        return TF_LOCK_FAILED;
    }
    /* Overwritten in place, which needs no new space on a full disk. */
    char holder[128];
    const int length = snprintf(holder, sizeof holder, "pid %d on %s\n", getpid(), host->name);
    if (pwrite(*fd, holder, (size_t)length, 0) == length)
        (void)!ftruncate(*fd, length);
    return TF_LOCK_TAKEN;
}

int tf_home_lock_watch(void)
{
    const int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (watch >= 0)
        inotify_add_watch(watch, TF_HOME_LOCK, IN_ATTRIB);
    return watch;
}

bool tf_home_lock_survives(int fd, int watch, tf_lock_claim *claim)
{
    char events[1024];
    while (read(watch, events, sizeof events) > 0)
        continue;
    struct stat info = {.st_nlink = 1};
    (void)fstat(fd, &info);
    *claim = info.st_mtime == TF_CLAIM_IF_UNUSED || info.st_mtime == TF_CLAIM_ALWAYS
                 ? (tf_lock_claim)info.st_mtime
                 : TF_CLAIM_NONE;
    return info.st_nlink > 0;
}

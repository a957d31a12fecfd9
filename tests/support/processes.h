/* What /proc says about processes. A zombie counts as gone. */
#ifndef TF_TEST_PROCESSES_H
#define TF_TEST_PROCESSES_H

#include "fixture.h"

#include <sys/types.h>

typedef struct pid_list {
    pid_t *pids;
    size_t count;
} pid_list;

/* For the fixture: makes the caller the ancestor of all that its children start. */
void processes_adopt_orphans(void);

/* The live processes that this test started, directly or not; and those of them with a name. */
pid_list processes_started(void);
pid_list processes_named(const char *name);

bool process_alive(pid_t pid);
bool process_stopped(pid_t pid);
/* Empty if it has gone. */
const char *process_name(pid_t pid);
pid_t process_parent(pid_t pid);
size_t process_descriptors(pid_t pid);
size_t process_threads(pid_t pid);
/* A number from /proc/PID/status, such as "VmRSS" or "VmHWM", which are in KiB. */
uint64_t process_figure(pid_t pid, const char *field);
/* Sends SIGKILL to a process that this test started, and waits until it has gone. */
void process_kill(pid_t pid);
/* Sends it SIGSTOP, and waits for the effect: until then its other threads run on. */
void process_freeze(pid_t pid);
/* Waits for a line such as `echo $$ > FILE` writes. */
pid_t pid_from_file(const char *path);

/* As a shell reports a wait status: the exit code, or 128 plus the signal. */
int exit_code_of(int wait_status);

#endif

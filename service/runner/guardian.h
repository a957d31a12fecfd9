/* On another host the server cannot kill what a dead runner leaves behind, and takes a free journal
 * lock to mean that nothing is left. So a launched runner has a parent that shares the lock, and
 * that kills the task before letting go of it. */
#ifndef TF_RUNNER_GUARDIAN_H
#define TF_RUNNER_GUARDIAN_H

#include <signal.h>
#include <stdbool.h>

/* Forks, and returns in the child alone; false, with errno set, if it cannot. The parent keeps no
 * standard input or output, passes on the `heeded` signals, which must be blocked, and exits after
 * the child. */
bool tf_guardian_start(const sigset_t *heeded);

#endif

#include "guardian.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "tree.h"

enum { EXIT_BY_SIGNAL = 128 };

static _Noreturn void guard(pid_t runner, const sigset_t *heeded)
{
    /* Its own name spares it when runners are killed by theirs. */
    (void)prctl(PR_SET_NAME, "tf-guardian");
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    tf_tree tree = tf_tree_of(runner);
    while (!tree.leader_ended) {
        const int signal = sigwaitinfo(heeded, NULL);
        if (signal > 0 && signal != SIGCHLD)
            (void)kill(runner, signal);
        tf_tree_reap(&tree);
    }
    /* What a runner leaves behind on purpose belongs to tasks that have ended. */
    if (tree.wait_status == 0)
        _exit(EXIT_SUCCESS);
    tree.stopping = true;
    tree.kill_at_us = 0;
    while (!tree.empty) {
        static const struct timespec pause = {.tv_nsec = 100000000};
        tf_tree_press(&tree, tf_monotonic_us());
        (void)sigtimedwait(heeded, NULL, &pause);
        tf_tree_reap(&tree);
    }
    const int status = tree.wait_status;
    _exit(WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status));
}

bool tf_guardian_start(const sigset_t *heeded)
{
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return false;
    const pid_t runner = fork();
    if (runner > 0)
        guard(runner, heeded);
    return runner == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0;
}

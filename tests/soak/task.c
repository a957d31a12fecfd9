/* tf-soak-task [KEY]: leaves a trace, and follows its plan. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "plan.h"

static uint64_t number_in(const char *variable)
{
    const char *value = getenv(variable);
    if (!value)
        abort();
    return strtoull(value, NULL, 10);
}

int main(int argc, char **argv)
{
    const trace began = {.task = number_in("TASKFORGE_TASK_ID"),
                         .attempt = (uint32_t)number_in("TASKFORGE_ATTEMPT"),
                         .key_was_busy = argc > 1 && flock(open(argv[1], O_RDONLY | O_CREAT, 0600),
                                                           LOCK_EX | LOCK_NB) != 0};
    const int traces = open(TRACE_FILE, O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (write(traces, &began, sizeof began) != sizeof began)
        abort();

    const plan steps = plan_of(began.task, began.attempt);
    for (size_t i = 0; i < steps.output_bytes; i++)
        putchar(steps.output_byte);
    usleep(steps.sleep_us);
    (void)fflush(stdout);
    if (steps.signal)
        (void)raise(steps.signal);
    _exit(steps.exit_code);
}

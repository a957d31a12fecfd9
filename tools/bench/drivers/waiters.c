/* Many processes wait for one task, which reads a FIFO. The time runs from the task's end, as its
 * runner saw it, until the last has the result: it includes the commit. */
#include "bench.h"
#include "crowd.h"
#include "driver.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct waiter {
    tf_ref task;
    tf_future *future;
} waiter;

static void open_future(void *state)
{
    waiter *self = state;
    must(tf_future_open(driver_connect(), self->task, &self->future));
    if (tf_future_wait(self->future, 1, NULL) != TF_TIMED_OUT)
        errx(1, "the task ended before it was released");
}

static void await_result(void *state)
{
    const waiter *self = state;
    driver_success(self->future);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: bench-waiters NEW_FIFO PROCESSES");
    const char *fifo = argv[1];
    char *key = bench_format("waiters/%s/%d", fifo, getpid());
    waiter each = {.task = {.kind = TF_REF_KEY, .key = key}};
    crowd *members =
        crowd_fork(bench_number(argv[2]), &(crowd_member){open_future, await_result, &each});

    if (mkfifo(fifo, 0600) != 0)
        err(1, "%s", fifo);
    tf_client *client = driver_connect();
    const tf_task_spec spec = {.argv = (const char *[]){"cat", fifo, NULL}, .key = key};
    must(tf_submit(client, &spec, NULL));
    const int gate = open(fifo, O_WRONLY | O_CLOEXEC);
    if (gate < 0)
        err(1, "%s", fifo);
    unlink(fifo);
    crowd_gather(members);
    close(gate);
    const int64_t last_wake_us = crowd_finish(members);

    tf_task *task = NULL;
    must(tf_task_get(client, each.task, &task));
    bench_report("seconds", (double)(last_wake_us - task->result.finished_at_us) / 1e6);
    tf_task_free(task);
    tf_close(client);
    free(key);
    return 0;
}

/* Running out of memory. This program replaces malloc(), as the sanitizers do, so not with them. */
#include "helpers.h"

#include <errno.h>
#include <stdlib.h>

/* Counts this thread's allocations down; the one that takes it to 0 fails. */
static _Thread_local size_t allocations_left;

#if !SANITIZED
void *__libc_realloc(void *memory, size_t size);
void *__libc_calloc(size_t count, size_t size);

static bool fails_now(void)
{
    if (!allocations_left || --allocations_left)
        return false;
    errno = ENOMEM;
    return true;
}

#pragma GCC visibility push(default)
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
void *realloc(void *memory, size_t size)
{
    return fails_now() ? NULL : __libc_realloc(memory, size);
}

void *malloc(size_t size)
{
    return fails_now() ? NULL : __libc_realloc(NULL, size);
}

void *calloc(size_t count, size_t size)
{
    return fails_now() ? NULL : __libc_calloc(count, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#pragma GCC visibility pop
#endif

static bool accept_task(const tf_task *task, void *user)
{
    (void)user;
    return task->argv && task->argv[0];
}

static bool accept_output(uint64_t task, tf_stream stream, const void *data, size_t size,
                          void *user)
{
    (void)user;
    return task && stream == TF_STDOUT && size == 1 && *(const char *)data == '\n';
}

static tf_status use_the_library(tf_client *own)
{
    const tf_task_spec *spec = SPEC(.argv = ARGV("echo"), .env = ARGV("A=b"));
    tf_future *futures[2] = {NULL};
    tf_subscription *subscription = NULL;
    tf_task *task = NULL;
    tf_stats *stats = NULL;
    tf_batch batch;
    tf_status status;
    (void)((status = tf_batch_open(own, 0, &batch)) || (status = tf_batch_close(own, batch.id)) ||
           (status = tf_subscribe(own, NULL, &subscription)) ||
           (status = tf_submit(own, spec, &futures[0])) ||
           (status = tf_submit_async(own, spec, &futures[1])) ||
           (status = tf_future_wait_all(futures, 2, PATIENCE_MS)) ||
           (status = tf_future_follow(futures[0], PATIENCE_MS, accept_output, NULL)) ||
           (status = tf_task_get(own, ref_to(futures[0]), &task)) ||
           (status = tf_list(own, &(tf_list_options){.limit = 3}, accept_task, NULL)) ||
           (status = tf_stats_get(own, &stats)));
    tf_stats_free(stats);
    tf_task_free(task);
    tf_subscription_close(subscription);
    tf_future_unref(futures[0]);
    tf_future_unref(futures[1]);
    return status;
}

TEST(whichever_allocation_fails_the_call_returns_an_error)
{
    if (SANITIZED)
        skip();
    /* nng 1.10.1 crashes if an allocation fails while it opens a socket, so both are open first. */
    tf_client *own = client();
    assert_ok(use_the_library(own));
    size_t refusals = 0;
    for (size_t nth = 1, left = 0; left == 0; nth++) {
        allocations_left = nth;
        const tf_status status = use_the_library(own);
        left = allocations_left;
        allocations_left = 0;
        refusals += status != TF_OK;
        if (status != TF_OK && status != TF_NO_MEMORY && status != TF_OUTCOME_UNKNOWN)
            FAIL("allocation %zu: %s: %s", nth, tf_status_name(status), tf_last_error());
    }
    assert_true(refusals > 50);
    assert_ok(use_the_library(own));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(whichever_allocation_fails_the_call_returns_an_error),
    };
    return RUN_TESTS(tests, argc, argv);
}

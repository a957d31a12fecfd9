/* Shorthand that the server's tests share. All of it goes through client(). */
#ifndef TF_TEST_SERVER_COMMON_H
#define TF_TEST_SERVER_COMMON_H

#include "support.h"

#define HOUR_MS UINT64_C(3600000)

/* A command that appends a word and a space to the file `trail`, and what that file holds. */
#define MARK(word) ARGV("sh", "-c", "printf '%s ' \"$0\" >> trail", word)
#define assert_trail(expected) assert_string_equal(file_text_or_empty("trail"), expected)

/* Fields of a tf_task_spec. */
#define AFTER_REF(to) .after = &(tf_dependency){.ref = (to)}, .after_count = 1
#define AFTER(future) AFTER_REF(ref_to(future))
#define AFTER_ANY(future) .after = &(tf_dependency){ref_to(future), .any = true}, .after_count = 1
#define USE(name, amount) .use = &(tf_use){name, amount}, .use_count = 1

#define TRY_SUBMIT(...) tf_submit(client(), &(tf_task_spec){__VA_ARGS__}, NULL)
#define TRY_QUEUE(name, ...) tf_queue_set(client(), name, &(tf_queue_options){__VA_ARGS__})
#define TRY_RESOURCE(...) tf_resource_set(client(), &(tf_resource){__VA_ARGS__})
#define ONLY(future) (&(tf_selection){.refs = (tf_ref[]){ref_to(future)}, .count = 1})
#define BATCH_REF(batch) ((tf_ref){.kind = TF_REF_BATCH, .id = (batch).id})

/* A refusal with this status, whose message holds `words`. */
#define assert_refused(call, status, words)                                                        \
    (assert_status(call, status), assert_contains(tf_last_error(), words))
#define assert_waits_for(future, words) assert_contains(task_of(future)->waiting_for, words)
#define assert_state(future, expected) assert_int_equal(task_of(future)->result.state, expected)

/* Makes a gate, and returns once a task that waits there is running. */
tf_future *occupy(const char *queue, const char *gate);
/* `count` copies of one spec, for tf_submit_many(). */
tf_task_spec *copies_of(const tf_task_spec *spec, size_t count);
tf_future *future_of(uint64_t id);
const tf_task *task_of(const tf_future *future);
const tf_queue_info *queue_now(const char *name); /* NULL if there is none */
void cancel(const tf_future *future);
/* Waits until no task is left, and returns how many did not succeed. */
uint64_t await_all(void);

#endif

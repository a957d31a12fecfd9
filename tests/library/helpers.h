/* What the library's tests share. */
#ifndef TF_TEST_LIBRARY_HELPERS_H
#define TF_TEST_LIBRARY_HELPERS_H

#include "support.h"

#include <pthread.h>

#define SPEC(...) (&(const tf_task_spec){__VA_ARGS__})
#define TRUE_SPEC SPEC(.argv = ARGV("true"))

/* These return futures that are released when the test ends. */
tf_future *submit_with(tf_client *through, const tf_task_spec *spec);
tf_future *open_with(tf_client *through, tf_ref ref);
tf_future **futures_for(size_t count);

/* `count` copies of a spec. */
tf_task_spec *copies_of(const tf_task_spec *spec, size_t count);

/* Makes a queue that starts nothing until it is resumed. */
void paused_queue(const char *name, uint64_t capacity);

/* A sink that collects both streams. It takes a zeroed `collected`. */
typedef struct collected {
    char *out;
    char *err;
    size_t out_size;
    size_t err_size;
} collected;
collected *new_collected(void);
bool collect(uint64_t task, tf_stream stream, const void *data, size_t size, void *user);

/* Runs a call of the library on another thread. */
typedef struct background background;
background *in_background(tf_status (*call)(void *), void *argument);
tf_status background_status(background *started);

#endif

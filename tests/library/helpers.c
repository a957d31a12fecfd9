#include "helpers.h"

#include <stdlib.h>
#include <string.h>

tf_future *submit_with(tf_client *through, const tf_task_spec *spec)
{
    tf_future *future = NULL;
    assert_ok(tf_submit(through, spec, &future));
    return keep_future(future);
}

tf_future *open_with(tf_client *through, tf_ref ref)
{
    tf_future *future = NULL;
    assert_ok(tf_future_open(through, ref, &future));
    return keep_future(future);
}

typedef struct {
    size_t count;
    tf_future *futures[];
} future_array;

static void release_array(void *object)
{
    future_array *array = object;
    for (size_t i = 0; i < array->count; i++)
        tf_future_unref(array->futures[i]);
}

tf_future **futures_for(size_t count)
{
    future_array *array = keep(calloc(1, sizeof *array + count * sizeof(tf_future *)));
    array->count = count;
    defer(release_array, array);
    return array->futures;
}

tf_task_spec *copies_of(const tf_task_spec *spec, size_t count)
{
    tf_task_spec *specs = keep(calloc(count, sizeof *specs));
    for (size_t i = 0; i < count; i++)
        specs[i] = *spec;
    return specs;
}

void paused_queue(const char *name, uint64_t capacity)
{
    const tf_queue_options options = {.workers = 2, .set_capacity = true, .capacity = capacity};
    assert_ok(tf_queue_set(client(), name, &options));
    assert_ok(tf_queue_pause(client(), name));
}

static void free_collected(void *object)
{
    free(((collected *)object)->out);
    free(((collected *)object)->err);
}

collected *new_collected(void)
{
    collected *all = keep(calloc(1, sizeof *all));
    all->out = strdup("");
    all->err = strdup("");
    defer(free_collected, all);
    return all;
}

bool collect(uint64_t task, tf_stream stream, const void *data, size_t size, void *user)
{
    (void)task;
    collected *all = user;
    char **bytes = stream == TF_STDOUT ? &all->out : &all->err;
    size_t *used = stream == TF_STDOUT ? &all->out_size : &all->err_size;
    char *grown = realloc(*bytes, *used + size + 1);
    if (!grown)
        return false;
    memcpy(grown + *used, data, size);
    grown[ *used += size] = '\0';
    *bytes = grown;
    return true;
}

struct background {
    pthread_t thread;
    tf_status (*call)(void *);
    void *argument;
    tf_status status;
    bool joined;
};

static void *run_call(void *argument)
{
    background *self = argument;
    self->status = self->call(self->argument);
    return NULL;
}

static void join(void *object)
{
    background *self = object;
    if (!self->joined)
        pthread_join(self->thread, NULL);
    self->joined = true;
}

background *in_background(tf_status (*call)(void *), void *argument)
{
    background *self = keep(calloc(1, sizeof *self));
    self->call = call;
    self->argument = argument;
    assert_int_equal(pthread_create(&self->thread, NULL, run_call, self), 0);
    defer(join, self);
    return self;
}

tf_status background_status(background *started)
{
    join(started);
    return started->status;
}

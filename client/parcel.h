/* One Submit request in the making: a context, and tasks that are packed as they are added. It is
 * kept small enough that its first tasks start early and the server's other clients are not held
 * up. One thread at a time, without the client's lock. */
#ifndef TF_PARCEL_H
#define TF_PARCEL_H

#include "failure.h"
#include "spec.h"

typedef struct tf_parcel_entry {
    tf_future *future; /* or NULL; the parcel holds a reference */
    uint64_t id;       /* these two once it has been sent */
    tf_status status;
} tf_parcel_entry;

typedef struct tf_parcel {
    struct tf_parcel *prev, *next;
    tf_client *client;
    uint64_t batch;
    tf_arena context_arena;
    Tf__Context *context; /* NULL for a remote server */
    bool homeless;        /* the process's directory has been removed */
    tf_arena scratch;
    uint8_t *packed;
    size_t size;
    size_t capacity;
    size_t context_size;
    tf_parcel_entry *entries;
    size_t count;
    size_t entry_capacity;
} tf_parcel;

/* Takes down this process's context. */
tf_status tf_parcel_new(tf_client *client, uint64_t batch, tf_parcel **parcel);
void tf_parcel_free(tf_parcel *parcel);

/* Whether this process still has the directory and environment that the parcel took down. */
bool tf_parcel_is_current(const tf_parcel *parcel);

/* On TF_OK, *added is false if the task needs another parcel; an empty one takes any task. If it
 * was added and `future` is not NULL, the caller owns *future. */
tf_status tf_parcel_add(tf_parcel *parcel, const tf_task_spec *spec, tf_spec_place place,
                        tf_future **future, bool *added);

/* Fills in the entries and their futures, and keeps the first refusal. Returns TF_OK, or the status
 * for tasks that were to follow and should now not be sent. */
tf_status tf_parcel_send(tf_parcel *parcel, tf_failure *refusal);

/* Refuses every task, with this thread's last message. */
void tf_parcel_refuse(tf_parcel *parcel, tf_status status);

#endif

/* The frames that carry protobuf messages between the server and a runner, and fill a journal:
 * a length, a checksum, the message and a newline (srun forwards whole lines only).
 * One thread at a time per reader or writer. */
#ifndef TF_FRAME_H
#define TF_FRAME_H

#include <stdbool.h>
#include <sys/types.h>

#include "arena.h"

/* Bytes on their way in or out. The zero value is empty. */
typedef struct tf_frame_buffer {
    uint8_t *data;
    size_t start; /* what is before this has been consumed */
    size_t end;
    size_t capacity;
} tf_frame_buffer;

typedef enum tf_frame_status {
    TF_FRAME_WHOLE,
    TF_FRAME_PARTIAL, /* more bytes are needed */
    TF_FRAME_CORRUPT,
} tf_frame_status;

static inline size_t tf_frame_held(const tf_frame_buffer *buffer)
{
    return buffer->end - buffer->start;
}

/* Bare bytes: room for `size` more after `end`, adding some, and dropping the first `size`. Each
 * call may move or free the data. */
uint8_t *tf_frame_reserve(tf_frame_buffer *buffer, size_t size);
void tf_frame_put(tf_frame_buffer *buffer, const void *data, size_t size);
void tf_frame_consume(tf_frame_buffer *buffer, size_t size);

void tf_frame_append(tf_frame_buffer *buffer, const void *message);

/* Writes all that the buffer holds. False, with errno set, if some is left: EAGAIN means that a
 * non-blocking descriptor is full, and a later call goes on from there. */
bool tf_frame_flush(tf_frame_buffer *buffer, int fd);

/* One read(2) into the buffer, and its result. */
ssize_t tf_frame_fill(tf_frame_buffer *buffer, int fd);

/* Consumes the next frame if it is whole. *message lives in the arena. A journal's whole frames
 * are those before the first that is partial or corrupt. */
tf_frame_status tf_frame_next(tf_frame_buffer *buffer, const ProtobufCMessageDescriptor *type,
                              tf_arena *arena, void **message);

void tf_frame_buffer_free(tf_frame_buffer *buffer);

#endif

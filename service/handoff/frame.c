#include "handoff/frame.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

enum { READ_BYTES = 16 * 1024, KEPT_BYTES = 256 * 1024 };

/* Little-endian. The inverse tells a damaged length, or zeros, from a frame that is not all here.
 */
typedef struct frame_header {
    uint32_t length;
    uint32_t inverse_length;
    uint32_t checksum;
} frame_header;

static frame_header header_of(const uint8_t *body, size_t size)
{
    return (frame_header){.length = htole32((uint32_t)size),
                          .inverse_length = htole32(~(uint32_t)size),
                          .checksum = htole32((uint32_t)XXH64(body, size, 0))};
}

uint8_t *tf_frame_reserve(tf_frame_buffer *buffer, size_t size)
{
    const size_t held = tf_frame_held(buffer);
    /* Moving only when that frees as much as it copies keeps the cost linear. */
    if (buffer->capacity - buffer->end < size && buffer->start > 0 && buffer->start >= held) {
        memmove(buffer->data, buffer->data + buffer->start, held);
        buffer->start = 0;
        buffer->end = held;
    }
    if (!buffer->data || buffer->capacity - buffer->end < size) {
        buffer->capacity = buffer->end + buffer->end / 2 + size + 1;
        buffer->data = tf_need(realloc(buffer->data, buffer->capacity));
    }
    return buffer->data + buffer->end;
}

void tf_frame_put(tf_frame_buffer *buffer, const void *data, size_t size)
{
    memcpy(tf_frame_reserve(buffer, size), data, size);
    buffer->end += size;
}

void tf_frame_consume(tf_frame_buffer *buffer, size_t size)
{
    buffer->start += size;
    if (buffer->start < buffer->end)
        return;
    buffer->start = buffer->end = 0;
    if (buffer->capacity > KEPT_BYTES)
        tf_frame_buffer_free(buffer);
}

void tf_frame_append(tf_frame_buffer *buffer, const void *message)
{
    const size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *frame = tf_frame_reserve(buffer, sizeof(frame_header) + size + 1);
    uint8_t *body = frame + sizeof(frame_header);
    protobuf_c_message_pack(message, body);
    const frame_header header = header_of(body, size);
    memcpy(frame, &header, sizeof header);
    body[size] = '\n';
    buffer->end += sizeof header + size + 1;
}

bool tf_frame_flush(tf_frame_buffer *buffer, int fd)
{
    while (tf_frame_held(buffer) > 0) {
        const ssize_t size = write(fd, buffer->data + buffer->start, tf_frame_held(buffer));
        if (size >= 0)
            tf_frame_consume(buffer, (size_t)size);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

ssize_t tf_frame_fill(tf_frame_buffer *buffer, int fd)
{
    uint8_t *room = tf_frame_reserve(buffer, READ_BYTES);
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd, room, buffer->capacity - buffer->end));
    if (size > 0)
        buffer->end += (size_t)size;
    return size;
}

tf_frame_status tf_frame_next(tf_frame_buffer *buffer, const ProtobufCMessageDescriptor *type,
                              tf_arena *arena, void **message)
{
    frame_header header;
    if (tf_frame_held(buffer) < sizeof header)
        return TF_FRAME_PARTIAL;
    memcpy(&header, buffer->data + buffer->start, sizeof header);
    if (header.length != ~header.inverse_length)
        return TF_FRAME_CORRUPT;
    const size_t size = le32toh(header.length);
    if (tf_frame_held(buffer) - sizeof header <= size)
        return TF_FRAME_PARTIAL;
    const uint8_t *body = buffer->data + buffer->start + sizeof header;
    if (body[size] != '\n' || header_of(body, size).checksum != header.checksum)
        return TF_FRAME_CORRUPT;
    *message = tf_arena_unpack(arena, type, body, size);
    if (!*message)
        return TF_FRAME_CORRUPT;
    tf_frame_consume(buffer, sizeof header + size + 1);
    return TF_FRAME_WHOLE;
}

void tf_frame_buffer_free(tf_frame_buffer *buffer)
{
    free(buffer->data);
    *buffer = (tf_frame_buffer){0};
}

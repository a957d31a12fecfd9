#include "fuzz.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "files.h"

size_t fuzz_wire_up(const uint8_t *data, size_t size, const ProtobufCMessageDescriptor *type,
                    tf_buffer *wire)
{
    tf_arena arena = {0};
    size_t leading_frames = 0;
    bool only_frames = true;
    for (size_t at = 0; at < size;) {
        const size_t wanted = data[at++];
        const size_t length = wanted < size - at ? wanted : size - at;
        void *message = tf_arena_unpack(&arena, type, data + at, length);
        tf_message_drop_unknown(message);
        if (message)
            tf_frame_append(wire, message);
        else
            tf_buffer_put(wire, data + at, length);
        only_frames &= message != NULL;
        leading_frames += only_frames;
        at += length;
    }
    tf_arena_free(&arena);
    return leading_frames;
}

void fuzz_add_piece(tf_buffer *input, const void *message)
{
    uint8_t piece[1 + UINT8_MAX];
    assert(protobuf_c_message_get_packed_size(message) <= UINT8_MAX);
    piece[0] = (uint8_t)protobuf_c_message_pack(message, piece + 1);
    tf_buffer_put(input, piece, 1U + piece[0]);
}

/* In memory, where a sync costs nothing. */
static char scratch[] = "/dev/shm/tf-fuzz-XXXXXX";

static void remove_scratch(void)
{
    remove_tree(scratch);
}

void fuzz_enter_scratch_folder(void)
{
    if (!mkdtemp(scratch) || chdir(scratch) != 0 || atexit(remove_scratch) != 0)
        abort();
}

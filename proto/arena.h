/* Memory that is freed all at once, with an optional cap. It doubles as protobuf-c's allocator,
 * since unpacking can take a hundred times the size of its input. One thread at a time. */
#ifndef TF_ARENA_H
#define TF_ARENA_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>

/* The zero value is an empty arena with no cap. */
typedef struct tf_arena {
    struct tf_arena_block *blocks;
    size_t total_bytes;
    size_t cap_bytes;
    bool exhausted; /* an allocation has failed */
} tf_arena;

/* Uninitialised memory, aligned for pointers and 64-bit numbers; NULL past the cap or when there
 * is none. */
void *tf_arena_alloc(tf_arena *arena, size_t size);

/* A copy with a NUL after it, or NULL. */
char *tf_arena_copy(tf_arena *arena, const void *data, size_t size);

/* The message lives in the arena. NULL if the input is malformed or the arena is exhausted. */
void *tf_arena_unpack(tf_arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                      size_t size);

/* The packed message, in the arena; `data` is NULL if the arena is exhausted. */
ProtobufCBinaryData tf_arena_pack(tf_arena *arena, const void *message);

/* Forgets what was allocated, and keeps one small block for what comes next. */
void tf_arena_reset(tf_arena *arena);

void tf_arena_free(tf_arena *arena);

#endif

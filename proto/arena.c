#include "arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, FIRST_BLOCK_BYTES = 1000, LARGEST_SHARED_BLOCK_BYTES = 64 * 1024 };

struct tf_arena_block {
    struct tf_arena_block *next;
    size_t size;
    size_t used;
    unsigned char data[];
};

static struct tf_arena_block *add_block(tf_arena *arena, size_t needed)
{
    size_t size = arena->total_bytes + FIRST_BLOCK_BYTES;
    if (size > LARGEST_SHARED_BLOCK_BYTES)
        size = LARGEST_SHARED_BLOCK_BYTES;
    const bool dedicated = needed > size;
    if (dedicated)
        size = needed;
    if (arena->cap_bytes && arena->total_bytes + size > arena->cap_bytes)
        return NULL;
    struct tf_arena_block *block = malloc(sizeof *block + size);
    if (!block)
        return NULL;
    /* A block that is full from the start goes behind the one that still has room. */
    struct tf_arena_block **link =
        dedicated && arena->blocks ? &arena->blocks->next : &arena->blocks;
    *block = (struct tf_arena_block){.next = *link, .size = size};
    *link = block;
    arena->total_bytes += size;
    return block;
}

void *tf_arena_alloc(tf_arena *arena, size_t size)
{
    struct tf_arena_block *block = NULL;
    if (size < SIZE_MAX / 2) {
        size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        block = arena->blocks;
        if (!block || block->size - block->used < size)
            block = add_block(arena, size);
    }
    if (!block) {
        arena->exhausted = true;
        return NULL;
    }
    void *memory = block->data + block->used;
    block->used += size;
    return memory;
}

char *tf_arena_copy(tf_arena *arena, const void *data, size_t size)
{
    char *copy = tf_arena_alloc(arena, size + 1);
    if (!copy)
        return NULL;
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

static void *allocate(void *arena, size_t size)
{
    return tf_arena_alloc(arena, size);
}

static void keep(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

void *tf_arena_unpack(tf_arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                      size_t size)
{
    ProtobufCAllocator allocator = {.alloc = allocate, .free = keep, .allocator_data = arena};
    return protobuf_c_message_unpack(type, &allocator, size, data);
}

ProtobufCBinaryData tf_arena_pack(tf_arena *arena, const void *message)
{
    uint8_t *data = tf_arena_alloc(arena, protobuf_c_message_get_packed_size(message));
    return (ProtobufCBinaryData){.len = data ? protobuf_c_message_pack(message, data) : 0,
                                 .data = data};
}

void tf_arena_reset(tf_arena *arena)
{
    struct tf_arena_block *kept = arena->blocks;
    if (kept && kept->size <= LARGEST_SHARED_BLOCK_BYTES)
        arena->blocks = kept->next;
    else
        kept = NULL;
    tf_arena_free(arena);
    if (kept) {
        kept->next = NULL;
        kept->used = 0;
        arena->blocks = kept;
        arena->total_bytes = kept->size;
    }
}

void tf_arena_free(tf_arena *arena)
{
    while (arena->blocks) {
        struct tf_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (tf_arena){.cap_bytes = arena->cap_bytes};
}

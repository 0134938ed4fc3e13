#include "runtime/base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_BLOCK = 1000,
    LARGEST_BLOCK = 64000 /* Unless one piece needs more. */
};

struct arena_block {
    struct arena_block *older;
    alignas(max_align_t) char bytes[];
};

static void grow(struct arena *arena, size_t needed)
{
    size_t size = arena->used < LARGEST_BLOCK ? arena->used + SMALLEST_BLOCK : LARGEST_BLOCK;
    if (needed > size / 4)
        size += needed;
    struct arena_block *block = mem_resize(NULL, 1, sizeof *block + size);
    block->older = arena->blocks;
    arena->blocks = block;
    arena->next = block->bytes;
    arena->left = size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    if (size > arena->left || arena->blocks == NULL)
        grow(arena, size);
    char *piece = arena->next;
    arena->next += size;
    arena->left -= size;
    arena->used += size;
    return memset(piece, 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t length)
{
    void *copy = arena_alloc(arena, length + 1);
    return length > 0 ? memcpy(copy, bytes, length) : copy;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}

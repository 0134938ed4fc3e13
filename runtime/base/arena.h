/* Memory that is handed out in pieces and freed all at once. The zero value is empty. */
#pragma once

#include "runtime/base/mem.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left; /* At `next`. */
    size_t used; /* All that was handed out, for its user to bound. */
};

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* A copy of the bytes, followed by a NUL. */
void *arena_copy(struct arena *arena, const void *bytes, size_t length)
    __attribute__((returns_nonnull));
void arena_free(struct arena *arena);

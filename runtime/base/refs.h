/* The reference count of an immutable value that threads share. The zero value is one reference. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct refs {
    atomic_uint others;
};

/* The count is no part of the value, so these take it as const. */
static inline void refs_hold(const struct refs *refs)
{
    atomic_fetch_add_explicit(&((struct refs *)refs)->others, 1, memory_order_relaxed);
}

/* Returns true for the last reference. Every holder's reads happen before that return. */
static inline bool refs_drop(const struct refs *refs)
{
    return atomic_fetch_sub_explicit(&((struct refs *)refs)->others, 1, memory_order_acq_rel) == 0;
}

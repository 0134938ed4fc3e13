/* The policies in force, and the registries and runtimes that they speak of. */
#pragma once

#include "proto/policy/policy.h"
#include "proto/resource/condition.h"
#include "proto/resource/object.h"
#include "runtime/base/map.h"

/* One namespace's. */
struct chapter {
    const struct tool_policy **policies;
    size_t count;
    struct map registries, runtimes; /* Of struct object, by name. */
};

/* The zero value is empty. */
struct book {
    struct map chapters; /* By namespace. */
    struct map entries;  /* The compiled policies, by namespace and name. */
};

/* Borrows the objects until the next call. Compiles only the policies whose specs have changed. */
void book_revise(struct book *book, const struct object *const *objects, size_t count);
void book_free(struct book *book);

/* Never NULL. */
const struct chapter *book_chapter(const struct book *book, const char *namespace);
/* Sets the conditions of a policy that it was last given. */
void book_review(const struct book *book, const struct object *policy,
                 struct conditions *conditions);

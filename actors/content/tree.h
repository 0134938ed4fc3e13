/* Measuring and removing hostile trees. */
#pragma once

#include <stdint.h>

#include "actors/content/walk.h"

enum {
    /* The least that an entry counts for, so that a limit on size also bounds their number. */
    TREE_ENTRY_SIZE = 4096
};

struct tree_usage {
    int64_t size;   /* On disk: holes are free, and a file's hard links share its cost. */
    size_t entries; /* Below the top. */
};

enum tree_access {
    TREE_AS_IT_IS, /* Fails at what the modes forbid. */
    TREE_UNLOCKED, /* Lends the owner the permissions that it needs; see walk_visitor. */
};

void tree_usage_add(struct tree_usage *usage, const struct walk_entry *entry);

/* Stops once the size passes `limit`. After a failure, `usage` is what it had counted. */
int tree_measure(int parent, const char *name, enum tree_access access, int64_t limit,
                 struct tree_usage *usage, struct berth_error *err);

/* One that is missing is fine. */
int tree_remove(int parent, const char *name, struct berth_error *err);

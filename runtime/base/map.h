/* A hash table from strings to pointers. The zero value is empty.
 *
 * It copies its keys and does not own its values. Entries are visited in the order of insertion,
 * so nothing depends on the hash, whose key is random: callers cannot choose keys that collide. */
#pragma once

#include <stdint.h>

#include "runtime/base/list.h"

struct map_entry {
    struct list_node order;
    struct map_entry *chain;
    uint64_t hash;
    void *value;
    char key[];
};

struct map {
    struct list entries; /* Its count is the map's. */
    struct map_entry **buckets;
    size_t bucket_count;
};

/* Declares `entry` and visits each in turn. The body may remove `entry`, and no other. */
#define map_each(entry, map)                                                                       \
    for (struct map_entry * (entry) = (void *)(map)->entries.first, *entry##_next;                 \
         (entry) != NULL && (entry##_next = (void *)(entry)->order.next, true);                    \
         (entry) = entry##_next)

void *map_get(const struct map *map, const char *key);
/* Adds or replaces. Returns the map's own copy of the key, valid until the key is removed. */
const char *map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key); /* Returns the value that it had, or NULL. */
void map_free(struct map *map);

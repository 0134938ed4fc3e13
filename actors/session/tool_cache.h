/* Lists of tools on disk, so that listing them needs a sandbox once for each revision.
 *
 * A file holds {"version": 1, "revision", "tools"}. Whoever finds it lacking keeps it locked while
 * it asks a sandbox, and others wait for that. */
#pragma once

#include "runtime/actor/actor.h"
#include "runtime/base/json.h"

enum tool_cache_outcome {
    TOOL_CACHE_HIT,
    TOOL_CACHE_MISS, /* The lookup holds the lock, until it is freed or stored. */
    TOOL_CACHE_BUSY,
    TOOL_CACHE_FAILED,
    TOOL_CACHE_STORED,
};

struct tool_cache_lookup {
    struct message head;
    uint64_t number; /* The asker's own. */
    char *directory, *name, *revision;

    enum tool_cache_outcome outcome;
    json_t *tools;
    struct berth_error err;
    int fd;
};
extern const struct message_type tool_cache_lookup_type;

/* The lookup comes to the actor as a message, with its outcome. */
void tool_cache_look(struct actor *self, uint64_t number, const char *directory, const char *name,
                     const char *revision);
/* Takes a lookup that missed. It comes back as stored or failed. */
void tool_cache_store(struct actor *self, struct tool_cache_lookup *lookup, const json_t *tools);

/* Walking a tree that is hostile, and may be changing meanwhile.
 *
 * The walk goes from descriptor to descriptor and follows no link, so nothing in the tree can lead
 * it elsewhere. It holds a few descriptors whatever the depth, and passes over what vanishes. */
#pragma once

#include <sys/stat.h>

#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

struct walk_entry {
    int parent;
    const char *name;
    const char *path; /* From the top, for people; "" for the top itself. */
    size_t depth;     /* 0 for the top. */
    struct stat stat;
};

enum walk_verdict {
    WALK_FAILED = -1, /* With errno set. */
    WALK_ON,
    WALK_SKIP, /* Does not enter this directory. */
    WALK_STOP,
};

struct walk_visitor {
    /* Permissions that the walk lends to the owner of a directory that lacks them, while it is
     * inside. Two walks that lend must not share a tree: one would take the other's loan for the
     * real mode. */
    mode_t lend;
    /* Entries come in the order of their names, and a directory before what is in it. */
    enum walk_verdict (*visit)(void *context, const struct walk_entry *entry);
    /* Optional. Follows the entries of each directory that was entered. */
    enum walk_verdict (*leave)(void *context, int parent, const char *name);
};

/* Visits `name` and all that is under it. A failure names the entry, and sets errno. */
int walk_tree(int parent, const char *name, const struct walk_visitor *visitor, void *context,
              struct berth_error *err);

/* Opens a regular file to read, and gives its status as of then. Fails with ENOENT if something
 * else has taken its place. */
int walk_open_file(const struct walk_entry *entry, mode_t lend, struct stat *status);

/* Fills an empty list with the names in a directory that has not been read yet: in order, and
 * once each. */
int walk_list(int dir, struct strlist *names);

/* A path as one short, printable line. The caller frees it. */
char *walk_show_path(const char *path);

static inline bool walk_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The directory that file tools are confined to.
 *
 * Paths are walked a name at a time through descriptors, and links are read and walked in the same
 * way. What was checked is therefore what is used, whatever is renamed or linked meanwhile. */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "runtime/base/error.h"
#include "runtime/base/map.h"

struct workspace {
    int fd;
    char *path; /* Absolute, and free of links. */
    struct stat identity;

    pthread_mutex_t writing; /* Held throughout a Write or an Edit, so that none undoes another. */
    pthread_mutex_t seen_lock;
    struct map seen; /* The files that have been read or written, by their place's path. */
};

/* Where a path leads. It holds no link. */
struct place {
    int dir;    /* The directory that holds it, or that it is. */
    char *name; /* In `dir`; "." for a directory. */
    char *path; /* From the workspace, whose own is empty. */
    bool exists;
    struct stat status; /* If it exists. */
};

#define PLACE_NONE ((struct place){.dir = -1})

enum walk_mode {
    WALK_EXISTING,
    WALK_CREATING, /* Makes missing directories, and allows a last name that does not exist. */
};

/* Opens the working directory. */
int workspace_open(struct workspace *workspace, struct berth_error *err);
void workspace_close(struct workspace *workspace);

/* `path` is absolute or relative to the workspace. Fails if it leads outside. */
int workspace_find(const struct workspace *workspace, const char *path, enum walk_mode mode,
                   struct place *out, struct berth_error *err);
/* Returns a descriptor to read from. Fails, and never waits, for anything but a regular file. */
int place_open(const struct place *place, struct berth_error *err);
void place_free(struct place *place);

void workspace_mark_seen(struct workspace *workspace, const struct place *place);
bool workspace_has_seen(struct workspace *workspace, const struct place *place);

/* Empty directories that wait for the next claim. Removing a directory frees a block, which on a
 * disk that discards costs as much as a flush; renaming one costs no I/O.
 *
 * A directory is kept only if nothing but its age tells it from a new one. These calls block. */
#pragma once

#include <sys/stat.h>

#include "actors/content/layout.h"

/* The zero value is none. */
struct spares {
    unsigned count;
    struct stat model; /* Of a directory as berth makes it. */
};

/* Each returns whether it has moved a directory from, or to, that name. */
bool spare_keep(struct spares *spares, const struct layout *layout, int parent, const char *name);
bool spare_take(struct spares *spares, const struct layout *layout, int parent, const char *name);

/* The directories and symbolic links of a tree, in memory: enough to tell where each link leads.
 *
 * Asking the disk would not do. The original may change between the question and the copy, and
 * the kernel resolves no path longer than PATH_MAX. */
#pragma once

#include <sys/stat.h>

#include "runtime/base/map.h"

enum bone_end {
    BONE_UNRESOLVED,
    BONE_INSIDE,
    BONE_OUTSIDE
};

struct bone {
    struct bone *parent; /* NULL for the top. */
    const char *name;
    char *target; /* NULL for a directory. */
    mode_t mode;
    struct timespec times[2];
    enum bone_end end;
    struct bone *directory; /* Where a link that stays inside ends, if that is a directory. */
};

/* The zero value is empty. */
struct skeleton {
    struct map bones; /* In the order in which they were added. */
};

struct bone *skeleton_add(struct skeleton *skeleton, struct bone *parent, const char *name,
                          const struct stat *status, const char *target);

/* Whether a link is absolute, climbs past the top, or passes through one that does. Where that
 * cannot be told, as for ".." after a name that is no directory yet, the answer is yes. */
bool skeleton_leads_out(const struct skeleton *skeleton, struct bone *link);

char *skeleton_path(const struct bone *bone); /* From the top. The caller frees it. */
void skeleton_free(struct skeleton *skeleton);

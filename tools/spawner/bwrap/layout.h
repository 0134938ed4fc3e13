/* The part of a sandbox's root that is alike from one start to the next, as a list. Either bwrap
 * makes it, entry by entry, or it is made once as a template. */
#pragma once

#include "runtime/base/strlist.h"

#define SANDBOX_ID "1000" /* Its user and its group, inside. */

enum entry_kind {
    ENTRY_DIRECTORY, /* An empty one, to mount on. */
    ENTRY_TEXT,      /* A file that holds the text `source`. */
    ENTRY_COPY,      /* Of the file at `source`. */
    ENTRY_LINK,      /* To `source`. */
    ENTRY_MOUNT,     /* Of `source`, read-only. */
    ENTRY_DEVICE,    /* A mount of the device at `source`. */
};

struct entry {
    enum entry_kind kind;
    char *path, *source;
};

/* The zero value is empty. */
struct layout {
    struct entry *entries;
    size_t count;
};

void layout_add(struct layout *layout, enum entry_kind kind, const char *path, const char *source);
/* Adds the machine's file or directory `source`. False unless it is there, and anybody may read it.
 */
bool layout_add_public(struct layout *layout, const char *path, const char *source);
/* The sandbox's own files in /etc, all as ENTRY_TEXT. */
void layout_add_identity(struct layout *layout, const char *home);
/* Those, and `paths`, which are from shown_system_paths. */
void layout_add_system(struct layout *layout, const struct strlist *paths, const char *home);
void layout_free(struct layout *layout);

/* Where things lie under the content root, and how to reach them without following a link.
 *
 *     WORKSPACE/NAMESPACE/sandboxes/CLAIM     where claims...
 *     WORKSPACE/NAMESPACE/sessions/NAME       ...and sessions work
 *     WORKSPACE/NAMESPACE/TARGET/NAME         results
 *     .berth/                                 berth's own, as below
 *
 * These calls block. Those that take no error return -1 with errno set. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

#define LAYOUT_OWN ".berth"
#define LAYOUT_FORMAT LAYOUT_OWN "/format"   /* The version of this layout. */
#define LAYOUT_STAGING LAYOUT_OWN "/staging" /* Copies that are not whole yet. */
#define LAYOUT_TRASH LAYOUT_OWN "/trash"     /* Trees that only wait to be removed. */
#define LAYOUT_SPARE LAYOUT_OWN "/spare"     /* Empty directories, to be used again. */
#define LAYOUT_ASIDE LAYOUT_OWN "/aside"     /* Trees that were in the way of a fresh directory. */
#define LAYOUT_LINEAGE LAYOUT_OWN "/lineage" /* For a lineage: where its last work went. */
#define LAYOUT_UNUSED LAYOUT_OWN "/unused"   /* For a directory: out of use since this mtime. */

struct layout {
    char *path;
    int root;
    uint32_t run;    /* Marks the stages of this run of the service. */
    bool left_trash; /* Set by whatever adds to the trash. */
};

bool layout_is_work_area(const char *name); /* "sandboxes" or "sessions" */
bool layout_is_work_directory(const char *path);
bool layout_is_result(const char *path);

/* Opens `root`. With `verify`, or if the root is missing, it also makes whatever berth's own
 * directory lacks, and refuses a layout that it does not know. */
int layout_open(struct layout *layout, bool verify, struct berth_error *err);

enum layout_mode {
    LAYOUT_FIND,
    LAYOUT_MAKE /* Makes missing directories, durably. */
};

int layout_open_directory(const struct layout *layout, const char *path, enum layout_mode mode);
/* Opens the directory that holds `path`; layout_name gives the name that it has there. */
int layout_open_parent(const struct layout *layout, const char *path, enum layout_mode mode);
const char *layout_name(const char *path);
bool layout_has_directory(const struct layout *layout, const char *path);

/* Gives the owner all permissions on a directory: a sandbox may have taken them away, and without
 * them it can be neither worked in nor moved. Fails with ENOTDIR for anything else. */
int layout_unlock(int parent, const char *name);
/* Moves an entry, durably and under a name of its own, into LAYOUT_TRASH or LAYOUT_ASIDE. */
int layout_move_away(struct layout *layout, int parent, const char *name, const char *area);

/* A private directory to build something in, before it is moved into place. */
struct stage {
    struct layout *layout;
    char *path;
    int fd;
};

/* Whatever the outcome, stage_close follows, and disposes of what is left there. */
int stage_open(struct stage *stage, struct layout *layout);
void stage_close(struct stage *stage);
bool stage_is_of_this_run(const struct layout *layout, const char *name);

/* The path of the note that `area` keeps about `subject`. The caller frees it. */
char *layout_note_path(const char *area, const char *subject);
char *layout_read_note(const struct layout *layout, const char *path); /* Or NULL. */
/* Both are atomic and durable. Removing a note that is not there costs one system call. */
int layout_write_note(struct layout *layout, const char *path, const char *text);
int layout_remove_note(const struct layout *layout, const char *path);

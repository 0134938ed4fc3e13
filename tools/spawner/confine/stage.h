/* How bwrap gets at the machine's files.
 *
 * An ordinary user's bwrap is simply handed a descriptor. Root's would still be root outside its
 * namespace, so it runs as an unprivileged user. Each file is then first mounted where that user
 * can reach it, in a mount namespace that goes with the sandbox. */
#pragma once

#include <sys/stat.h>

#include "runtime/base/error.h"

/* It always exists, and covering it hides nothing that a sandbox may be shown. */
#define STAGE_DIR "/sys"

struct stage {
    bool needed;   /* This is root. */
    int root_map;  /* A user namespace that maps root's files to the sandbox's user, or -1. */
    unsigned used; /* How many mounts it has. */
};

enum stage_access {
    STAGE_READ,
    STAGE_WRITE, /* What the sandbox makes there belongs to the directory's owner. */
    STAGE_OWN    /* The same, for a directory of berth's own, which may be given to the sandbox. */
};

/* Once, in the spawner. The rest are for its child. */
struct stage stage_prepare(void);

/* Moves to a new mount namespace, with an empty STAGE_DIR. Sets errno on failure. */
int stage_make(void);
/* The same, if it is needed. */
int stage_enter(const struct stage *stage, struct berth_error *err);
/* Returns a descriptor for --bind-fd. `path` may hold no link: a sandbox could have made it. */
int stage_open(struct stage *stage, const char *path, enum stage_access access,
               struct berth_error *err);
/* Returns a path by which the unprivileged user can run `program`. The caller frees it. */
char *stage_program(struct stage *stage, const char *program, struct berth_error *err);
/* For a sandbox that stays in this mount namespace. Makes the directory that stage_open returned
 * the working one, under a path that ends in `name` if it was staged. */
int stage_settle(const struct stage *stage, int directory, const char *name,
                 struct berth_error *err);
/* Gives up root for good. */
int stage_leave(const struct stage *stage, struct berth_error *err);

/* Whether anybody may read it, and run or enter it if its owner may. */
bool stage_is_public(const struct stat *info);
/* Opens `path` as O_PATH, or fails with ELOOP if any part of it is a link. */
int stage_open_exactly(int dir, const char *path);

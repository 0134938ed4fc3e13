/* A root that is made once, for all the sandboxes that would each be given the same.
 *
 * bwrap reads the whole mount table again after each of its mounts, which is much of a start. So
 * the system's directories, /etc, /dev and berth's programs are laid out beforehand, read-only, in
 * a mount namespace that the spawner keeps. A child takes a copy of that namespace, and its bwrap
 * mounts the root whole.
 *
 * A template only saves time. Where none fits or none can be made, as when AppArmor keeps user
 * namespaces for bwrap alone, bwrap lays out the same root by itself. */
#pragma once

#include "runtime/base/buf.h"
#include "tools/spawner/bwrap/layout.h"
#include "tools/spawner/confine/stage.h"
#include "tools/spawner/recipe.h"

#define TEMPLATE_DIR STAGE_DIR "/template"
#define TEMPLATE_WORKSPACE "/workspace" /* The usual mountPath, which no other mount covers. */

enum {
    TEMPLATES_KEPT = 8
};

struct root_template {
    struct buf stamp; /* Of all that its layout was made from. */
    struct layout layout;
    int mounts;      /* Its mount namespace, or -1 if it could not be made. */
    int users;       /* The user namespace that owns that one, or -1 for root. */
    unsigned misses; /* How many starts have gone without it. */
};

/* The zero value has none. */
struct templates {
    struct root_template kept[TEMPLATES_KEPT];
    size_t made; /* So far. Each takes the place of the oldest. */
    struct strlist system_paths;
    struct timespec etc_changed; /* As of when those were listed. */
};

/* In the spawner. Returns the job's template, which lasts until the next call, or NULL. Makes one
 * unless it has one that is up to date with the machine's files. */
const struct root_template *templates_choose(struct templates *templates,
                                             const struct spawn_job *job,
                                             const struct places *places);
/* Sandboxes have their own copies, and go on. */
void templates_free(struct templates *templates);

/* Gives it its namespaces, if it can. Blocks while a helper process lays it out. */
void template_make(struct root_template *root);
void template_free(struct root_template *root);
/* In a child, in place of stage_enter. Its root is then at TEMPLATE_DIR. */
int template_enter(const struct root_template *root, struct berth_error *err);
/* In that child, for a job whose workspace is at TEMPLATE_WORKSPACE: spares bwrap that mount. */
int template_mount_workspace(int workspace, struct berth_error *err);

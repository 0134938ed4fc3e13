/* The filesystem that a sandbox sees. Built in the spawner's child, which then execs or exits. */
#pragma once

#include "tools/spawner/bwrap/options.h"
#include "tools/spawner/bwrap/template.h"
#include "tools/spawner/confine/shown.h"
#include "tools/spawner/environment.h"
#include "tools/spawner/recipe.h"

struct view {
    const struct spawn_job *job;
    const struct places *places;
    const char *home; /* Inside. */
    struct stage stage;
    const struct root_template *root; /* The one that this process has entered, or NULL. */
    struct options options;
    struct strlist sealed; /* Mounts to make read-only once all else is in place. */
};

int view_build(struct view *view, struct berth_error *err);
/* After this, no mount point can be made. */
void view_seal(struct view *view);

/* Its parts. */

/* Shows the file at `path` in BWRAP_PROGRAMS. */
int view_add_file(struct view *view, const char *path, const char *name, struct berth_error *err);
/* The same, for one that is installed beside berth. */
int view_add_program(struct view *view, const char *name, struct berth_error *err);

/* Shows `source` read-only at `dest`, less the home and state directories. */
int view_show(struct view *view, const char *source, const char *dest, struct berth_error *err);
/* Covers those directories where they lie under a `source` that is shown at `dest`. */
void view_hide_private(struct view *view, const char *source, const char *dest);
/* The machine's system directories or the class's rootfs, and /etc. */
int rootfs_add(struct view *view, struct berth_error *err);
/* In place of that, and of /dev and berth's programs. */
void rootfs_add_template(struct view *view);
/* SPAWN_CA_BUNDLE, if the job has a proxy. */
void trust_add(struct view *view);
/* Makes read-only what git would obey outside. `workspace` is the descriptor of its mount. */
int git_guard(struct view *view, int workspace, struct berth_error *err);
/* Afterwards, disarms what no mount could prevent. */
void git_tidy(const struct spawn_job *job);

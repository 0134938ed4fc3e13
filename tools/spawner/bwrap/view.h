/* The filesystem that a sandbox sees. Built in the spawner's child, which then execs or exits. */
#pragma once

#include "tools/spawner/bwrap/options.h"
#include "tools/spawner/bwrap/stage.h"
#include "tools/spawner/environment.h"
#include "tools/spawner/recipe.h"

#define VIEW_ID "1000"

struct view {
    const struct spawn_job *job;
    const struct places *places;
    const char *home; /* Inside. */
    struct stage stage;
    struct options options;
    struct strlist sealed; /* Mounts to make read-only once all else is in place. */
};

int view_build(struct view *view, struct berth_error *err);
/* After this, no mount point can be made. */
void view_seal(struct view *view);

/* Its parts. */

/* Returns a descriptor of the workspace, from stage_open. */
int view_open_workspace(struct view *view, struct berth_error *err);
/* Fails unless all that is under `path` may be seen, with nothing covered. */
int view_check_whole(const struct view *view, const char *path, struct berth_error *err);
/* Shows the file at `path` in BWRAP_PROGRAMS. */
int view_add_file(struct view *view, const char *path, const char *name, struct berth_error *err);
/* The same, for one that is installed beside berth. */
int view_add_program(struct view *view, const char *name, struct berth_error *err);

/* Shows `source` read-only at `dest`, less the home and state directories. */
int view_show(struct view *view, const char *source, const char *dest, struct berth_error *err);
/* Covers those directories where they lie under a `source` that is shown at `dest`. */
void view_hide_private(struct view *view, const char *source, const char *dest);
/* Fails if a socket or a FIFO would be in view under `path`. */
int openings_refuse(const struct places *places, const char *path, struct berth_error *err);
/* What a sandbox may see of the machine's own files. Some may not exist. The caller frees it. */
struct strlist rootfs_system_paths(void);
/* The machine's system directories or the class's rootfs, and /etc. */
int rootfs_add(struct view *view, struct berth_error *err);
/* SPAWN_CA_BUNDLE, if the job has a proxy. */
void trust_add(struct view *view);
/* Makes read-only what git would obey outside. `workspace` is the descriptor of its mount. */
int git_guard(struct view *view, int workspace, struct berth_error *err);
/* Afterwards, disarms what no mount could prevent. */
void git_tidy(const struct spawn_job *job);

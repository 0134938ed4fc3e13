/* The filesystem that a sandbox sees. Built in the spawner's child, which then execs or exits. */
#pragma once

#include "tools/spawner/bwrap/options.h"
#include "tools/spawner/bwrap/stage.h"
#include "tools/spawner/recipe.h"

#define VIEW_USER "sandbox" /* The machine's name, too. */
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

/* Its parts. */

/* Shows `source` read-only at `dest`, less the home and state directories. */
int view_show(struct view *view, const char *source, const char *dest, struct berth_error *err);
/* Covers those directories where they lie under a `source` that is shown at `dest`. */
void view_hide_private(struct view *view, const char *source, const char *dest);
/* Fails if a socket or a FIFO would be in view under `path`. */
int openings_refuse(const struct places *places, const char *path, struct berth_error *err);
/* The machine's system directories or the class's rootfs, and /etc. */
int rootfs_add(struct view *view, struct berth_error *err);
/* SPAWN_CA_BUNDLE, if the job has a proxy. */
void trust_add(struct view *view);
/* Makes read-only what git would obey outside. `workspace` is the descriptor of its mount. */
int git_guard(struct view *view, int workspace, struct berth_error *err);
/* Afterwards, disarms what no mount could prevent. */
void git_tidy(const struct spawn_job *job);

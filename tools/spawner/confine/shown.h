/* Which of the machine's files a sandbox may be shown, whether by mounts or by Landlock. */
#pragma once

#include "tools/spawner/confine/stage.h"
#include "tools/spawner/recipe.h"

/* The devices that any sandbox may use. The list ends in NULL. */
extern const char *const shown_devices[];

/* Adds the system's paths, some of which may not exist. False if /etc could not be searched. */
bool shown_system_paths(struct strlist *paths);

/* Fails if `path` may not be shown, even with the home and state directories covered. */
int shown_check(const struct places *places, const char *path, struct berth_error *err);
/* Fails unless all that is under `path` may be seen, with nothing covered. */
int shown_check_whole(const struct places *places, const char *path, struct berth_error *err);
/* Fails if a socket or a FIFO would be in view under `path`. */
int shown_check_openings(const struct places *places, const char *path, struct berth_error *err);
/* Fails, saying why `path` cannot be shown. */
int shown_refuse(const char *path, const char *why, struct berth_error *err);

/* Returns a descriptor of the job's workspace, from stage_open. */
int shown_open_workspace(struct stage *stage, const struct spawn_job *job,
                         const struct places *places, struct berth_error *err);

/* Where berth keeps its state and finds its programs. The caller frees each absolute path. */
#pragma once

#include "runtime/base/error.h"

/* $BERTH_STATE, $XDG_STATE_HOME/berth or ~/.local/state/berth. Makes it if it is missing, with
 * mode 0700, and refuses one that belongs to another user. */
char *places_state_dir(struct berth_error *err);

/* The directory that holds this program. */
char *places_program_dir(struct berth_error *err);

/* For a service, which may leave its directory before it uses `path`. Links stay in it, since a
 * mounted file is often replaced by changing one. NULL stays NULL. */
char *places_absolute(const char *path);

/* A setting from the environment, where an empty one counts as unset. */
const char *places_env(const char *name);

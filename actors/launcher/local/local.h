/* What launchers share whose sandboxes are processes on this machine, started by berth-spawner.
 * Such a launcher is these functions in a vtable, and a recipe of its name
 * (tools/spawner/recipe.h). */
#pragma once

#include "actors/launcher/launcher.h"

/* The part of `check` that holds for them all. */
int local_check(const struct launcher *launcher, const struct sandbox_class *class,
                struct conditions *notes, struct berth_error *err);

void local_recover(const struct launcher *launcher, const struct launcher_env *env);
void *local_open(struct actor *self, const struct launcher_env *env);
void local_close(void *state);
void local_launch(void *state, struct launcher_sandbox *sandbox);
void local_destroy(void *state, struct launcher_sandbox *sandbox);

/* Starts and ends a real sandbox, in a directory of its own, and reports on that and on how limits
 * are kept. Blocks. */
void local_trial(const struct launcher *launcher, const struct launcher_env *env,
                 launcher_check_fn *report, void *context);

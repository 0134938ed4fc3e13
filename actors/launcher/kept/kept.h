/* The launchers that use no namespaces, whose sandboxes have a keeper: `landlock` and `none`. What
 * such a sandbox may do is decided in tools/spawner/kept. */
#pragma once

#include "actors/launcher/launcher.h"

extern const struct launcher landlock_launcher, none_launcher;

/* The `check` of both. */
int kept_check(const struct launcher *launcher, const struct sandbox_class *class,
               struct conditions *notes, struct berth_error *err);

/* Fails as LaunchFailed unless this kernel's Landlock can do all that the launcher promises. */
int landlock_check_kernel(struct berth_error *err);

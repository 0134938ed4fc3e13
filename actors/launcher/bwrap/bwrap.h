/* The `bwrap` launcher: namespaces by bubblewrap, a seccomp filter, and cgroups. What a sandbox
 * sees is decided in tools/spawner/bwrap. */
#pragma once

#include "actors/launcher/launcher.h"

extern const struct launcher bwrap_launcher;

/* The `check` of a launcher that gives this one's view. */
int bwrap_check(const struct launcher *launcher, const struct sandbox_class *class,
                struct conditions *notes, struct berth_error *err);

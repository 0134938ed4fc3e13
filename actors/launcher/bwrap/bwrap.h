/* The `bwrap` launcher: namespaces by bubblewrap, a seccomp filter, and cgroups. What a sandbox
 * sees is decided in tools/spawner/bwrap. */
#pragma once

#include "actors/launcher/launcher.h"

extern const struct berth_launcher bwrap_launcher;

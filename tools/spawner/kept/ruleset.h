/* The Landlock rules of a sandbox: the files of bwrap's view, where they are on the machine. */
#pragma once

#include "tools/spawner/recipe.h"

/* Returns a ruleset for a sandbox whose workspace is that open directory, or -1. It refuses a
 * view that only a mount could give. */
int ruleset_make(const struct launch *launch, int workspace, const char *scratch,
                 const char *program, struct berth_error *err);
/* For good. No new privileges must be set. */
int ruleset_enforce(int ruleset, struct berth_error *err);

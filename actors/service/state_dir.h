/* The state directory itself. */
#pragma once

#include "runtime/base/error.h"

/* Makes it if it is missing, with mode 0700, and refuses one that belongs to another user, or that
 * others can enter and use. A refusal says to change `setting`. Returns its real path, for the
 * caller to free. */
char *state_dir_prepare(const char *name, const char *setting, struct berth_error *err);

/* How Chromium is set up: what it trusts, what it may not open, and that it calls nobody by itself.
 */
#pragma once

#include "runtime/base/json.h"
#include "tools/browser/settings.h"

/* Makes a profile in `home`, which is private and empty, and adds agent-browser's environment. */
int profile_make(const char *home, const struct settings *settings, struct strlist *env,
                 struct berth_error *err);
/* Ends agent-browser's daemon and Chromium, which outlive their parent, and removes `home`. */
void profile_destroy(const char *home);

/* Writes a new file that only its owner can read. */
int profile_write(const char *path, const json_t *value, struct berth_error *err);

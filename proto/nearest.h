/* Which name somebody meant, for the message that refuses the one that they wrote. */
#pragma once

#include "runtime/base/strlist.h"

/* The candidate that `name` could be a slip for (a few edits away, letter case aside, or its
 * beginning), or NULL if none is close. */
const char *nearest_name(const char *name, const struct strlist *candidates);

/* `did you mean "X"?`, or if none is close, `expected one of: X, Y`. The caller frees it. */
char *nearest_hint(const char *name, const struct strlist *candidates);

/* Glob's patterns: *, ?, [...] and \ within a name, and ** for any number of directories. */
#pragma once

#include <stdbool.h>

/* `path` is relative. A pattern with no slash is matched against its last name. Takes time in
 * proportion to the product of the two lengths at worst. */
bool glob_matches(const char *pattern, const char *path);

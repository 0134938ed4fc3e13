/* The paths of requests, and the patterns that rules match them with. */
#pragma once

#include "runtime/base/error.h"

/* The one spelling of the path in `target`, without its query: needless escapes decoded, the rest
 * in upper case, and no `.`, `..` or empty segment but a last one. The caller frees it.
 *
 * Fails as BadRequest for a path that servers read in different ways: one with a backslash, a
 * fragment, a broken or NUL escape, or a `..` that only an escaped slash or a `;` sets apart. */
char *egress_path_normalise(const char *target, struct berth_error *err);

/* Both are normalised. One star matches within a segment, and never an escaped slash; two match
 * anything. A pattern that ends in a slash and two stars also matches the path without them. */
bool egress_path_matches(const char *pattern, const char *path);

/* A file of resources, as people save it. */
#pragma once

#include "runtime/base/json.h"

/* Appends the file's resources to the array `out`, admitted and with any List opened; or appends
 * nothing, and refuses with "NAME:LINE: " first. If `namespace` is not NULL, it goes to those that
 * name none, and one that names another is refused. */
int manifest_read(const char *name, const char *bytes, size_t length, const char *namespace,
                  json_t *out, struct berth_error *err);

/* The JSONPath of printer columns: .NAME, [*] and [?(@.NAME=="TEXT")]. Paths come from crds/. */
#pragma once

#include "runtime/base/json.h"

/* Appends, as text, each value that `path` selects; of a list, each item. A column names a list
 * rather than LIST[*] where it can, since kubectl shows only the first value. */
void jsonpath_select(const json_t *value, const char *path, struct strlist *out);

/* Prints an array of resources. */
#pragma once

#include "runtime/base/json.h"

/* `format` is json, yaml or name. Unless `as_list` is set, the array has one resource, which is
 * printed by itself. What json and yaml print can be applied. */
void resources_print(const json_t *resources, const char *format, bool as_list);

struct table_style {
    bool wide;       /* With the columns of lower priority. */
    bool namespaces; /* With a column for the namespace. */
    bool labels;     /* With each name's kind, and a table for each kind. */
};

/* In the printer columns of their definitions. */
void resources_print_tables(const json_t *resources, struct table_style style);

/* How long ago an RFC 3339 time was, or "" if `time` is not one. The caller frees it. */
char *resource_age(const char *time);

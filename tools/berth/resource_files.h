/* The files that -f names. */
#pragma once

#include "runtime/base/json.h"
#include "tools/berth/command.h"

extern const struct flag filename_flag; /* -f PATH, which repeats. */

/* A new array of the admitted resources in `paths`. Each is a file, a directory (its .yaml, .yml
 * and .json files, by name), or `-` for standard input. Refuses a bad file with its name and line,
 * and paths that hold no resource at all. `namespace` is as for manifest_read. */
json_t *resource_files_load(const struct strlist *paths, const char *namespace,
                            struct berth_error *err);

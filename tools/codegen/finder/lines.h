/* The lines of a file that match a regular expression. */
#pragma once

#include "runtime/base/error.h"

struct lines;

struct lines *lines_new(const char *pattern, bool ignore_case, bool first_only,
                        struct berth_error *err);
void lines_free(struct lines **lines);

/* Prints NAME\0LINE:OFFSET:TEXT for each, and closes `fd`. A binary file is passed over, or with
 * `remark` gets a line with no NUL if it matches. */
int lines_print(struct lines *lines, int fd, const char *name, bool remark,
                struct berth_error *err);

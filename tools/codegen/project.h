/* The kinds of project that a workspace can hold, and the commands that check each. */
#pragma once

#include "runtime/base/strlist.h"
#include "tools/codegen/workspace.h"

enum check {
    CHECK_TESTS,
    CHECK_LINT,
    CHECK_TYPES,
    CHECK_COUNT
};

/* Gives the command for a check. `language` is NULL to use whichever project is there. Fails if
 * there is no such project, or several. */
int project_command(const struct workspace *workspace, const char *language, enum check check,
                    struct strlist *argv, struct berth_error *err);

/* The person on whose behalf a runtime acts. */
#pragma once

#include "runtime/base/mem.h"

/* By rank. */
enum workspace_role {
    WORKSPACE_NO_ROLE,
    WORKSPACE_VIEWER,
    WORKSPACE_EDITOR,
    WORKSPACE_OWNER,
    WORKSPACE_ROLE_COUNT,
};

const char *workspace_role_name(enum workspace_role role);    /* NULL for no role. */
enum workspace_role workspace_role_by_name(const char *name); /* No role for an unknown name. */

/* What a delegation token shows. It owns its strings, and the zero value is nobody. */
struct person {
    char *user; /* NULL unless a dashboard verified them. */
    char *workspace;
    enum workspace_role role; /* There. */
    char *doubt;              /* Why their token was not believed, if it was not. */
};

void person_copy(struct person *to, const struct person *from); /* `to` is zeroed. */
void person_free(struct person *person);

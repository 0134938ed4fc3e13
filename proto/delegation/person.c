#include "proto/delegation/person.h"

#include "runtime/base/text.h"

static const char *const role_names[WORKSPACE_ROLE_COUNT] = {
    [WORKSPACE_VIEWER] = "viewer",
    [WORKSPACE_EDITOR] = "editor",
    [WORKSPACE_OWNER] = "owner",
};

const char *workspace_role_name(enum workspace_role role)
{
    return role_names[role];
}

enum workspace_role workspace_role_by_name(const char *name)
{
    for (enum workspace_role role = 0; role < WORKSPACE_ROLE_COUNT; role++) {
        if (text_equal(role_names[role], name))
            return role;
    }
    return WORKSPACE_NO_ROLE;
}

void person_copy(struct person *to, const struct person *from)
{
    *to = (struct person){mem_strdup(from->user), mem_strdup(from->workspace), from->role,
                          mem_strdup(from->doubt)};
}

void person_free(struct person *person)
{
    mem_free(&person->user);
    mem_free(&person->workspace);
    mem_free(&person->doubt);
}

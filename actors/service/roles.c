#include "actors/service/roles.h"

#include <string.h>

#include "proto/nearest.h"
#include "runtime/base/text.h"

const char *role_name(enum role role)
{
    static const char *const names[ROLE_COUNT] = {
        [ROLE_API] = "api",
        [ROLE_RECONCILER] = "reconciler",
        [ROLE_REAPER] = "reaper",
        [ROLE_PROXY] = "proxy",
    };
    return names[role];
}

bool role_by_name(const char *name, enum role *out)
{
    for (*out = 0; *out < ROLE_COUNT; ++*out)
        if (text_equal(name, role_name(*out)))
            return true;
    return false;
}

static struct strlist names_of(unsigned roles)
{
    struct strlist names = {0};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (roles_have(roles, role))
            strlist_add(&names, role_name(role));
    return names;
}

int roles_parse(const char *list, unsigned *out, struct berth_error *err)
{
    AUTO(mem_free) char *copy = mem_strdup(list);
    *out = 0;
    for (char *rest = copy, *name; (name = strtok_r(rest, ", ", &rest)) != NULL;) {
        enum role role;
        if (!role_by_name(name, &role)) {
            AUTO(strlist_free) struct strlist known = names_of(ROLES_ALL);
            AUTO(mem_free) char *hint = nearest_hint(name, &known);
            return berth_fail(err, BERTH_REASON_BAD_REQUEST, "there is no role \"%s\"; %s", name,
                              hint);
        }
        *out |= ROLE_BIT(role);
    }
    if (*out != 0)
        return 0;
    AUTO(mem_free) char *all = roles_format(ROLES_ALL);
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "no role is named; give some of %s", all);
}

char *roles_format(unsigned roles)
{
    AUTO(strlist_free) struct strlist names = names_of(roles);
    return strlist_join(&names, ",");
}

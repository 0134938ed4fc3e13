/* The parts of a service that can each run in a process of their own. The reconciler has the store,
 * and listens; the others join it, each by a link of its own. */
#pragma once

#include "runtime/base/error.h"

enum role {
    ROLE_API,
    ROLE_RECONCILER,
    ROLE_REAPER,
    ROLE_PROXY,
    ROLE_COUNT
};

/* A set of roles is an unsigned of these bits. */
#define ROLE_BIT(role) (1U << (role))
#define ROLES_ALL (ROLE_BIT(ROLE_COUNT) - 1)

static inline bool roles_have(unsigned roles, enum role role)
{
    return (roles & ROLE_BIT(role)) != 0;
}

const char *role_name(enum role role);
bool role_by_name(const char *name, enum role *out);

/* Names with commas between them. */
int roles_parse(const char *list, unsigned *out, struct berth_error *err);
char *roles_format(unsigned roles); /* The caller frees it. */

/* What a program is shown of a claim. It borrows all of it. */
#pragma once

#include "actors/agent/call.h"

struct berth_claim {
    const char *name;
    struct sandbox_key key;
    const struct claim_grant *grant;     /* Or NULL. */
    const struct sandbox_synced *synced; /* Or NULL. */
};

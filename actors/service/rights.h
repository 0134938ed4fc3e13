/* What may cross the link between each role and the reconciler. Anything else ends the link. */
#pragma once

#include "actors/service/roles.h"
#include "runtime/link/link.h"

/* Each fills a zeroed `out`, for link_role_free. `role` is not the reconciler. */

/* What the hub allows a process that has joined as `subject`. */
void rights_of_joiner(enum role role, const char *subject, struct link_role *out);
/* What that process allows the hub. */
void rights_of_hub(enum role role, struct link_role *out);

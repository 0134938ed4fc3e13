/* How claims come to have seats with an agent: within its limits, and from the store.
 *
 * In a cluster anybody with the right may write a claim. So the runtime and its registry decide
 * where a stored claim's files are, and one that no agent has seen yet is a newcomer, which must
 * fit the limits as an acquire must. */
#pragma once

#include "actors/agent/config.h"
#include "actors/agent/roster.h"
#include "actors/reconciler/plane.h"
#include "actors/store/store.h"

/* To an agent: a hint that its namespace holds a claim of its own that has no seat. */
extern const struct message_type intake_hint_type;

/* The agent's own. */
struct intake {
    struct actor *agent;
    const struct plane_links *links;
    const struct agent_config *config;
    struct roster *roster;
};

/* Fails if the session may have no further handle of that sandbox. */
int intake_check_limits(const struct intake *intake, const struct registry_sandbox *sandbox,
                        const char *session, struct berth_error *err);
/* Seats a claim that the runtime owns, unless it is a newcomer. */
void intake_resume(const struct intake *intake, const struct object *claim);
/* Seats the newcomers among a namespace's claims, earliest first, and deletes the surplus. One for
 * a sandbox that the runtime cannot have is left for another time. */
void intake_admit(const struct intake *intake, const struct store_objects *claims);

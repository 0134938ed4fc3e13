/* A role's way to the control plane, which may be in this process or in another, and may move.
 *
 * It is a `via` for runtime/actor/post.h. While there is no plane, what it is sent waits for
 * UPLINK_WAIT_MS, and is then refused as Timeout or dropped. What is under way when the plane goes
 * is refused as Gone. A type that crosses needs its wire table, and its line in rights.c. */
#pragma once

#include "actors/service/roles.h"
#include "runtime/actor/post.h"
#include "runtime/link/link.h"

enum {
    UPLINK_WAIT_MS = 5000
};

/* To an uplink: asks for an `uplink_state` now, and at each change. */
void *uplink_watch(struct actor_ref watcher);

/* Each `up` may be another plane, which knows nothing of earlier watches. */
struct uplink_state {
    struct message head;
    bool up;
};
extern const struct message_type uplink_state_type;

/* The rest block, so none is for an actor's thread. */

struct uplink_options {
    enum role role;
    /* What the plane's debug socket calls this process. NULL if another uplink shows it there. */
    const char *process;
    /* If the plane will not have it, the system quits with 1. Otherwise it keeps trying. */
    bool quits_if_refused;
};

/* It leads nowhere yet. */
struct actor_ref uplink_spawn(struct actor_system *system, const struct uplink_options *options);

/* A lasting address for the plane's actor of that kind and name, for those who want an address. */
struct actor_ref uplink_address(struct actor_system *system, struct actor_ref uplink,
                                const char *kind, const char *name);

/* Each of these three ends what the last one began. */

/* Leads to the hub at `options->url`, and dials again whenever it must. `token` is the service's
 * secret, or a pass. */
int uplink_join(struct actor_system *system, struct actor_ref uplink, enum role role,
                const struct link_options *options, const char *token, struct berth_error *err);
/* Leads to this process. */
void uplink_lead_here(struct actor_system *system, struct actor_ref uplink);
void uplink_lead_nowhere(struct actor_system *system, struct actor_ref uplink);

/* The courier: one for each start of a sandbox that has browser sessions, and its claim's child.
 *
 * It reads each storage state from its source, and hands it to the sandbox's first process over the
 * channel, so that it is in no object, command line or volume of ours. It keeps no copy. An
 * `egress_confirm` passes through it to the egress actor once all have arrived, and is refused with
 * the cause if one cannot be delivered. */
#pragma once

#include "actors/reconciler/plane.h"
#include "proto/browser/parcels.h"

/* `parcels` are those that the sandbox is told of. It has none until the first update. */
struct actor_ref courier_spawn(struct actor *parent, struct actor_ref secrets,
                               struct actor_ref egress, const char *namespace,
                               const struct parcels *parcels);

/* Replaces the parcels. One for a path that the sandbox was not told of is left out. */
struct courier_update {
    struct message head;
    struct parcels parcels;
};
extern const struct message_type courier_update_type;

/* The sandbox is ready, and may have started afresh; or with NULL, it is not. */
struct courier_route {
    struct message head;
    char *channel;
};
extern const struct message_type courier_route_type;

/* The egress actor: one for each start of a sandbox that has Connections, and its claim's child.
 *
 * It keeps the sandbox's proxy, which is in another process, supplied with the CA, the Connections
 * and their secrets, and sends it all again whenever that process or its link comes back. The
 * proxy's decisions pass through it to the audit log. */
#pragma once

#include "actors/reconciler/plane.h"
#include "proto/resource/connection.h"

/* Copies what it needs of `claim`, which is stored, and of `identity`. It allows nothing yet. */
struct actor_ref egress_spawn(struct actor *parent, const struct plane_links *links,
                              const struct claim_record *claim,
                              const struct proxy_identity *identity);

/* Replaces the Connections. It reads the secret of each that has a source. */
struct egress_update {
    struct message head;
    struct connections connections;
    char *user;     /* Whose its decisions are from now on, or NULL. */
    bool signed_in; /* The sandbox has a browser session, which its requests may spell out. */
};
extern const struct message_type egress_update_type;

/* From a launcher: the sandbox's first process will hand out its listening socket here. Without
 * one of these, the actor waits for a proxy process of the claim's own. */
struct egress_channel {
    struct message head;
    char *path;
};
extern const struct message_type egress_channel_type;

/* A request that carries its own answer, which is given once the proxy has every earlier update and
 * the secrets as they now are. Refused as Overloaded if no proxy takes them in time. */
struct egress_confirm {
    struct message head;
    struct message *answer;
    int64_t deadline_ms; /* The actor's own. */
};
extern const struct message_type egress_confirm_type;

/* Asks what the proxy has refused since the last such request. Answered by `sandbox_refusals`. */
extern const struct message_type egress_refusals_type;

/* What the links between a cluster's replicas and proxy pods need. The first replica makes them,
 * and the store keeps them as the SharedSecret "link". */
#pragma once

#include "runtime/actor/system.h"
#include "runtime/link/link.h"

/* The name in the leader's certificate. A peer's certificate cannot pass for it. */
#define LINK_KEYS_SERVER_NAME "leader.berth.internal"

enum link_key {
    LINK_KEY_SECRET, /* For actors/service/pass.h. The rest are PEM. */
    LINK_KEY_CA,
    LINK_KEY_LEADER_CERT,
    LINK_KEY_LEADER_KEY,
    LINK_KEY_PEER_CERT,
    LINK_KEY_PEER_KEY,
    LINK_KEY_COUNT,
};

struct link_keys {
    char *texts[LINK_KEY_COUNT];
    char *files[LINK_KEY_COUNT]; /* Copies, for nng to read. */
};

/* Fills zeroed keys, which the caller frees whether or not this succeeds. The files go into
 * `directory`, which is private. Blocks. */
int link_keys_fetch(struct actor_system *system, struct actor_ref store, const char *directory,
                    struct link_keys *keys, struct berth_error *err);
/* Removes the files too. */
void link_keys_free(struct link_keys *keys);

struct link_tls link_keys_of_leader(const struct link_keys *keys);
struct link_tls link_keys_of_peer(const struct link_keys *keys);

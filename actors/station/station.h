/* The station: the actor of a proxy process. It has no store. Over its link it is told which claims
 * to serve (protocol.h), and keeps a proxy actor for each.
 *
 * A proxy ends with its claim's egress actor, and so with the link: nothing leaves a sandbox while
 * nobody could narrow it or record it. New connections wait in the socket's backlog meanwhile, and
 * the reconciler's side sends everything again when the link is back. */
#pragma once

#include "actors/proxy/identity.h"
#include "proto/egress/settings.h"
#include "runtime/actor/system.h"

/* All is copied. The zero value serves every claim. */
struct station_options {
    struct egress_settings settings; /* Its own, to which the reconciler's are added. */

    /* For a process that serves one claim: what its launcher had in `sandbox_egress`, and the TCP
     * socket that the sandbox connects to, which is taken if there is an identity. */
    struct proxy_identity identity;
    int listen_fd;
};

struct actor_ref station_spawn(struct actor_system *system, const struct station_options *options);

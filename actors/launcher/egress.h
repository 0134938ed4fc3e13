/* What a launcher is told about the way out of a sandbox that has Connections.
 *
 * The launcher makes the claim's proxy the only way out, in one of two ways:
 *
 * - A sandbox whose channel is a Unix socket hands its proxy a listening socket, so the launcher
 *   has its first process open one (--proxy PORT), and sends `actor` an `egress_channel`.
 * - Otherwise the launcher starts a proxy process for this claim alone (actors/station/station.h),
 *   and gives it `identity` and a pass for the claim. It keeps the identity that it gave first for
 * as long as that sandbox lives, so the CA outlasts both a restart of that process and one of the
 * service, which makes a new one each time. */
#pragma once

#include "actors/proxy/identity.h"
#include "runtime/actor/message.h"
#include "runtime/base/strlist.h"

/* A sandbox that runs for as long as its CA lasts is started again, with a new one. */
#define SANDBOX_CA_LIFETIME_MS (INT64_C(30) * 24 * 3600 * 1000)

/* It owns its strings. */
struct sandbox_egress {
    struct actor_ref actor; /* actors/egress/egress.h */
    /* The sandbox gets the certificate, and never the key. */
    struct proxy_identity identity;
    char *trusted; /* PEM: that certificate and --upstream-ca's, to trust besides the public CAs. */
    /* NAME=VALUE: the placeholders and NO_PROXY. They are the same after a restart. */
    struct strlist env;
};

void sandbox_egress_free(struct sandbox_egress *egress); /* And the struct. NULL is fine. */

/* Adds all the variables that the sandbox needs. It reaches its proxy at `proxy_url`, and has the
 * public CAs and `trusted` in the one file at `bundle_path`. */
void sandbox_egress_environment(const struct sandbox_egress *egress, const char *proxy_url,
                                const char *bundle_path, struct strlist *env);

/* What the claims' egress actors ask of a station. Its proxies send them each `proxy_decision`. */
#pragma once

#include "actors/proxy/identity.h"
#include "proto/egress/settings.h"
#include "proto/resource/connection.h"
#include "runtime/link/wire.h"

#define STATION_KIND "station"
#define STATION_NAME "main"

/* All that a claim's proxy needs, each time that any of it changes. Acknowledged once the
 * Connections are in force. The rest counts only in the first from that egress actor. */
struct station_serve {
    struct message head;
    struct actor_ref egress; /* Gets the decisions. */
    char *claim;             /* NAMESPACE/CLAIM, to name the proxy by. */
    char *channel; /* The Unix socket that hands out the listening one; NULL for one claim's own. */
    struct proxy_identity identity;
    struct egress_settings settings;
    struct connections connections; /* With their secrets, and without their sources. */
};
extern const struct message_type station_serve_type;

/* Its acknowledgement follows every decision that a sandbox has yet seen the outcome of. */
extern const struct message_type station_flush_type;

extern const struct wire_type station_serve_wire, station_flush_wire, proxy_decision_wire;
extern const struct wire_field connection_wire_element; /* For an array of Connections. */

/* The connection actor: one for each Connection, named NAMESPACE/NAME. It answers a `review` by
 * writing the Connection's conditions, and reads its secret once for all the claims that have it.
 * It reads only when it is asked, and when the source changes. Its args are the `plane_links`. */
#pragma once

#include "proto/resource/secret_source.h"
#include "runtime/actor/actor.h"

#define CONNECTION_KIND "connection"

extern const struct actor_kind connection_kind;

/* Answered by `connection_secret`. Refused as Gone unless that is the Connection's source now, so
 * no secret meets the hosts of another version of it. */
struct connection_fetch {
    struct message head;
    struct secret_source source;
};
extern const struct message_type connection_fetch_type;

struct connection_secret {
    struct message head;
    char *secret; /* NULL if it cannot be read. */
};
extern const struct message_type connection_secret_type;

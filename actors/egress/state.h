/* What the egress actor's own files share. */
#pragma once

#include "actors/egress/egress.h"
#include "proto/api/refusals.h"
#include "proto/api/sandbox.h"
#include "runtime/actor/queue.h"

struct egress_args {
    const struct plane_links *links;
    struct sandbox_key key;
    char *claim, *uid;
    struct proxy_identity identity;
};

struct egress {
    const struct egress_args *args;
    struct connections connections;
    char *user;
    bool signed_in;
    char *channel;
    struct actor_ref line; /* The link to its proxy's process, or nobody. */

    /* A round reads each secret, and then tells the proxy unless it is up to date. */
    bool in_round;
    struct actor_ask **fetches; /* One for each Connection. */
    size_t unfetched;
    struct actor_ask *telling;
    bool told;    /* Some version has gone down this line. */
    bool current; /* The proxy has this one. */
    struct actor_timer next_round;

    struct message_queue confirms;
    size_t confirms_in_round; /* The first so many came before it began. */
    struct actor_timer patience;

    struct refusals refusals;
    struct message_queue reports; /* Requests for those, which wait for the proxy's last word. */
};

/* supply.c */
void supply_update(struct actor *self, void *message);
void supply_confirm(struct actor *self, void *message);
void supply_connect(struct actor *self, struct actor_ref line);
void supply_stop(struct actor *self);

/* decisions.c */
void decisions_record(struct actor *self, void *message);
void decisions_report(struct actor *self, void *message);
void decisions_stop(struct actor *self);

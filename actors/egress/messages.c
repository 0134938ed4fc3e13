/* The messages of egress.h and courier.h. */
#include <stdlib.h>

#include "actors/egress/courier.h"
#include "actors/egress/egress.h"

static void update_clear(struct message *message)
{
    struct egress_update *update = (struct egress_update *)message;
    connections_free(&update->connections);
    free(update->user);
}

static void channel_clear(struct message *message)
{
    free(((struct egress_channel *)message)->path);
}

static void confirm_clear(struct message *message)
{
    message_free(((struct egress_confirm *)message)->answer);
}

static void parcels_clear(struct message *message)
{
    parcels_free(&((struct courier_update *)message)->parcels);
}

static void route_clear(struct message *message)
{
    free(((struct courier_route *)message)->channel);
}

const struct message_type courier_update_type = {"courier.update", sizeof(struct courier_update),
                                                 .clear = parcels_clear, .urgent = true};
const struct message_type courier_route_type = {"courier.route", sizeof(struct courier_route),
                                                .clear = route_clear, .urgent = true};
const struct message_type egress_update_type = {"egress.update", sizeof(struct egress_update),
                                                .clear = update_clear, .urgent = true};
const struct message_type egress_channel_type = {"egress.channel", sizeof(struct egress_channel),
                                                 .clear = channel_clear, .urgent = true};
const struct message_type egress_confirm_type = {"egress.confirm", sizeof(struct egress_confirm),
                                                 .clear = confirm_clear};
const struct message_type egress_refusals_type = {"egress.refusals",
                                                  .size = sizeof(struct message)};

/* Takes one MCP request to a sandbox: acquire, forward, renew.
 *
 * It waits in the queue for as long as that takes, and shows its place as progress. It renews the
 * claim while the request runs. A request that was not delivered is sent again after another
 * acquire; one that may have run never is. Callbacks come from the actor's loop. */
#pragma once

#include "actors/session/lease.h"

struct delivery;

/* What the pointers lead to must outlast the delivery. */
struct delivery_options {
    struct lease *lease;
    const struct listed_sandbox *sandbox;
    const struct listed_handler *handler;
    struct mcp_request_options request; /* The delivery holds references to its values. */
    int64_t limit_ms;                   /* On the server's answer. */
};

struct delivery *delivery_start(const struct delivery_options *options,
                                const struct mcp_request_events *events, void *user);
/* Leaves NULL, and no callback follows. Cancels the request if it is running. The owner calls this
 * after `done` too, and may do so from there. */
void delivery_close(struct delivery **slot);

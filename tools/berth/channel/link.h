/* Connections to the channel of a Bound sandbox: straight to its socket when the service is local,
 * and otherwise through the service's relay. See runtime/io/stream.h for the rules. */
#pragma once

#include "proto/channel/channel.h"
#include "runtime/io/dial.h"
#include "tools/berth/client.h"

struct link;

/* `client` must outlast it. */
struct link *link_new(uv_loop_t *loop, const struct client *client, const struct claim_grant *grant,
                      struct berth_error *err);
/* Cancels the requests that have no answer yet. */
void link_close(struct link *link);

/* Sends the request on a new connection, and calls `done` once: with the paused stream if the
 * sandbox accepts, and otherwise with its refusal or with what went wrong on the way. */
void link_request(struct link *link, const struct channel_frame *frame, dial_done *done,
                  void *user);

void link_send(struct stream *stream, const struct channel_frame *frame);

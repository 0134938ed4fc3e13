/* The server's half of a WebSocket's handshake. */
#pragma once

#include "runtime/http/server.h"

/* Ends the request with 101, and returns its stream for websocket_open. A request that is no
 * handshake is left as it is, and refused as BadRequest. */
struct stream *websocket_accept(struct http_request *request, struct berth_error *err);

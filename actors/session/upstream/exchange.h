/* One HTTP call whose answer is either a stream of server-sent events or one body. Each event, and
 * a body, may hold up to LIMIT_MCP_MESSAGE bytes. See runtime/io/stream.h for the rules. */
#pragma once

#include "runtime/http/client.h"
#include "runtime/http/sse.h"

struct exchange;

struct exchange_events {
    void (*head)(void *user, const struct http_response *response); /* Optional. */
    void (*event)(void *user, const struct sse_event *event);
    /* As for an http_call. The body is empty after a stream. The owner still closes it. */
    void (*done)(void *user, const struct http_response *response, const struct berth_error *err);
};

struct exchange *exchange_start(struct http_client *client, const struct http_call_options *options,
                                const struct exchange_events *events, void *user);
/* Leaves NULL. Drops the connection, if the answer has not ended. */
void exchange_close(struct exchange **slot);

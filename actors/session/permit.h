/* Asks the service whether a tool call may go ahead. */
#pragma once

#include "actors/session/state.h"
#include "proto/mcp/toolbox.h"

/* The answer goes to permit_read. */
struct service_call *permit_ask(struct session *session, const struct session_request *call,
                                const struct tool_route *route, service_done *done, void *user);

/* Returns the headers to send with the call, as a new object. Anything but a decision to go ahead
 * is a denial, which fails as PolicyDenied or PolicyUnreachable. */
json_t *permit_read(struct session *session, const json_t *answer, const struct berth_error *cause,
                    struct berth_error *err);

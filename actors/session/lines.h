/* MCP's stdio transport: one message a line, in both directions.
 *
 * A line that is too long, or no message, gets an error and the conversation goes on. Nothing more
 * is read while the client lags behind the answers, or has `window` of them outstanding. */
#pragma once

#include "proto/mcp/server.h"
#include "runtime/io/stream.h"

struct mcp_lines;

/* The input has ended and every answer is written; or `cause`, an errno, says why one was not. */
typedef void mcp_lines_ended(void *user, int cause);

/* Takes the streams and `session`. `output` speaks only of what was written to it: a byte from it
 * is the errno of a failure, and its end, after ours, says that everything has arrived. */
struct mcp_lines *mcp_lines_start(struct stream *input, struct stream *output,
                                  struct mcp_session *session, size_t window,
                                  mcp_lines_ended *ended, void *user);
/* Closes all three, which cancels the calls in flight. The owner calls this after `ended` too, but
 * not from there. NULL is fine. */
void mcp_lines_close(struct mcp_lines *lines);

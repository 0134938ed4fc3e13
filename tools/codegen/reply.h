/* What a tool answers. Every result passes through here, and has its secrets redacted. */
#pragma once

#include "proto/mcp/server.h"

/* Appends a line, first ending the one before if that is open. */
void reply_add_line(struct buf *text, const char *format, ...) PRINTF(2, 3);
/* Appends up to `limit` bytes, and returns how many. The cut splits no character, and bares no
 * part of a secret. */
size_t reply_add_start(struct buf *text, const char *bytes, size_t length, size_t limit);
/* A tool's result, with secrets redacted. */
json_t *reply_result(const char *text, size_t length, bool is_error);

/* Each answers the call with such a result. */
void reply_text(struct mcp_call *call, const struct buf *text);
void reply_error(struct mcp_call *call, const char *format, ...) PRINTF(2, 3);

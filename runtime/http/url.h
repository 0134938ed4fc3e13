/* Percent-encoding, in paths and queries. */
#pragma once

#include "runtime/base/buf.h"
#include "runtime/base/error.h"

/* Appends `text` as one path segment or query value. */
void url_encode(struct buf *out, const char *text);
/* Decodes a path segment. Returns NULL for a broken escape or a NUL; the caller frees the rest. */
char *url_decode(const char *bytes, size_t length);

/* Sets *value to the decoded parameter, which the caller frees, or to NULL if it is absent. Fails
 * as BadRequest if it is badly encoded or given twice. */
int url_query_get(const char *query, const char *name, char **value, struct berth_error *err);

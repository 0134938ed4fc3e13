/* A --secret, as the Connection that it stands for: one host, a credential and no rules. */
#pragma once

#include "proto/resource/connection.h"

/* Each of these two adds one to `list`, or fails as BadRequest with a message that quotes nothing
 * which could be the secret. */

/* Reads HOST[:PORT]=env:NAME|file:PATH|command:CMD[,basic[=USER]][,as=ENV_NAME]. The options are
 * taken from the end, in either order, so a path or a command may hold commas. */
int secret_flag_parse(const char *text, struct connections *list, struct berth_error *err);
/* Reads {host, scheme, username, placeholderEnv, value}. The source is the client's own affair. */
int secret_flag_decode(const json_t *json, struct connections *list, struct berth_error *err);

/* That, less the value. */
json_t *secret_flag_encode(const struct connection *flag);
/* Whether all but the source and the value are the same. */
bool secret_flag_equal(const struct connection *a, const struct connection *b);

/* Whether a Connection of that name stands for a flag. No resource can have such a name. */
bool connection_is_flag(const char *name);

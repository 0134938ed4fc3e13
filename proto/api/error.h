/* Errors on the wire: {"error":{"reason","message"}}, and the HTTP status of each reason. */
#pragma once

#include "proto/reasons.h"
#include "runtime/base/json.h"

int api_error_status(const char *reason); /* 500 for a reason that has no status of its own. */

json_t *api_error_encode(const struct berth_error *err);
/* Sets `err` from an answer that is no success, and returns -1. An answer that is not berth's (a
 * proxy's error page, say) gets the usual reason for its status. */
int api_error_decode(int status, const char *body, size_t length, struct berth_error *err);

/* Reads any answer. A success leaves a new reference in *json, if that is asked for: JSON's null
 * for an empty body. Anything else is as api_error_decode. */
int api_answer_decode(int status, const char *body, size_t length, json_t **json,
                      struct berth_error *err);

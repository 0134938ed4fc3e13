/* POST /v1/delegation/token: a token exchange (RFC 8693), plus the conversation that it is for. */
#pragma once

#include "proto/api/sandbox.h"

#define EXCHANGE_PATH "/v1/delegation/token"

/* It owns its strings. */
struct exchange_request {
    struct sandbox_key key; /* With no handle. */
    char *subject_token;
    char *audience; /* NULL for the next token in the chain. */
};

json_t *exchange_request_encode(const struct exchange_request *request);
/* Reads a form, or the same parameters in a JSON object, into a zeroed `out` that the caller frees
 * in any case. As OAuth has it, unknown parameters are ignored, and empty ones are absent. */
int exchange_request_decode(const char *body, size_t length, struct exchange_request *out,
                            struct berth_error *err);
void exchange_request_free(struct exchange_request *request);

json_t *exchange_answer_encode(const char *token, int64_t seconds_left);
/* Borrowed from `json`; NULL, with an error, if there is none. */
const char *exchange_answer_token(const json_t *json, struct berth_error *err);

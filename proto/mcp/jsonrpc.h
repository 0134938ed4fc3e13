/* JSON-RPC 2.0 messages, as MCP narrows them: parameters and results are objects, and a request's
 * id is a string or an integer. */
#pragma once

#include "runtime/base/json.h"

enum jsonrpc_code {
    JSONRPC_PARSE_ERROR = -32700,
    JSONRPC_INVALID_REQUEST = -32600,
    JSONRPC_METHOD_NOT_FOUND = -32601,
    JSONRPC_INVALID_PARAMS = -32602,
    JSONRPC_INTERNAL_ERROR = -32603,
    JSONRPC_SERVER_ERROR = -32000, /* A limit, or a refusal by the transport. */
    MCP_HEADER_MISMATCH = -32020,
    MCP_UNSUPPORTED_VERSION = -32022,
};

enum jsonrpc_kind {
    JSONRPC_REQUEST,
    JSONRPC_NOTIFICATION,
    JSONRPC_RESULT,
    JSONRPC_ERROR,
};

/* A view of a JSON value, which it borrows from. What a kind lacks is NULL or 0. */
struct jsonrpc_message {
    enum jsonrpc_kind kind;
    json_t *id;
    const char *method;
    json_t *params; /* May be NULL. */
    json_t *result;
    int code;
    const char *error_text;
    json_t *error_data; /* May be NULL. */
};

/* Parses a message or a batch of up to LIMIT_MCP_MESSAGE bytes. On failure it returns NULL and
 * puts the error to answer with in *refusal, under the request's id if that is legible. */
json_t *jsonrpc_parse(const char *bytes, size_t length, json_t **refusal);

/* Decodes one message. On failure `out->id` is still set, if there is a valid one. */
int jsonrpc_decode(json_t *value, struct jsonrpc_message *out, struct berth_error *err);

/* Each returns a new message. They borrow `id`, and consume `params` (may be NULL) or `result`. */
json_t *jsonrpc_request(int64_t id, const char *method, json_t *params);
json_t *jsonrpc_notification(const char *method, json_t *params);
json_t *jsonrpc_result(json_t *id, json_t *result);
/* A NULL `id` is written as null. */
json_t *jsonrpc_error(json_t *id, int code, const char *format, ...) PRINTF(3, 4);

/* The code of an error message; 0 for any other value. */
int jsonrpc_error_code(const json_t *message);

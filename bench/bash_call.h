/* A call of a sandbox's Bash tool, as one stateless MCP request. */
#pragma once

#include "runtime/base/json.h"
#include "runtime/http/header.h"

/* They end with a zeroed one, and the caller frees the array. `authorization` may be NULL. */
struct http_header *bash_call_headers(const char *authorization);
json_t *bash_call_request(const char *command);
const char *bash_call_output(const json_t *answer); /* Or NULL. */
/* Whether the tool refused, or the command ended with a status other than 0. */
bool bash_call_failed(const json_t *answer);

/* A request whose answer can be checked: the shell works out a sum from `number`. */
json_t *bash_call_sum(size_t number);
bool bash_call_is_sum(const json_t *answer, size_t number);

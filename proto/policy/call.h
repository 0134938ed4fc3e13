/* The tool call that a request to POST /v1/decision describes. */
#pragma once

#include "runtime/base/json.h"

/* The sandbox that an executor's call goes to. */
#define POLICY_HEADER_SANDBOX "X-Berth-Sandbox"

struct tool_call {
    json_t *variables; /* {body, headers, identity}, with empty values for what was left out. */
    const char *namespace, *runtime; /* Its caller's to set. */
    bool derives_headers;            /* It asks for tool_call_derive. */
    bool body_omitted;               /* Its arguments were too large to send. */
    bool ambiguous;                  /* Two of its arguments would have one header. */
};

/* Fills a zeroed call. Refuses as BadRequest. */
int tool_call_read(const char *text, size_t length, struct tool_call *call,
                   struct berth_error *err);
void tool_call_free(struct tool_call *call);

/* Each gives NULL for what is absent or empty. */
const char *tool_call_header(const struct tool_call *call, const char *name);
const char *tool_call_identity(const struct tool_call *call, const char *member);

/* Adds what follows from the rest: a header for each scalar argument and each claim, and the names
 * of the namespace, the runtime, its registry and its workspace. */
void tool_call_derive(struct tool_call *call, const char *registry, const char *workspace);

bool tool_call_has_claim(const struct tool_call *call, const char *claim);
/* A string, number or boolean as a header would hold it: a new reference, or NULL for the rest. */
json_t *header_value_of(json_t *scalar);

/* What the policies make of a tool call. */
#pragma once

#include "proto/policy/call.h"
#include "proto/policy/policy.h"

/* The zero value allows. */
struct decision {
    const struct tool_policy *policy; /* That denied, or would have; NULL if none did. */
    bool denies;
    char *denied_by;
    char *message;
    char *cause;     /* Of a failure, or NULL. It may quote the call's arguments. */
    json_t *headers; /* To inject. NULL after a denial or a failure to make them. */
};

/* Fills a zeroed decision by the policies that select the call. */
void decision_make(const struct tool_policy *const *policies, size_t count,
                   const struct tool_call *call, struct decision *decision);
void decision_free(struct decision *decision);

/* The body that answers POST /v1/decision. */
json_t *decision_encode(const struct decision *decision);

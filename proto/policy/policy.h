/* A ToolPolicy, compiled. It borrows its strings from the spec that it was compiled from. */
#pragma once

#include "proto/cedar/cedar.h"
#include "proto/cel/cel.h"
#include "proto/schema/location.h"

enum {
    POLICY_HEADER_LIMIT = 8192 /* Bytes of an injected header's value. */
};

/* A required claim, a rule, a producer or a header to inject. */
struct policy_item {
    const char *name;
    const char *text;            /* A denial's message, or a header's fixed value. */
    struct cel_program *program; /* NULL if it has none. */
    bool reads_body, reads_headers;
};

struct policy_items {
    struct policy_item *items;
    size_t count;
};

struct tool_policy {
    const char *name;
    const char *registry;
    struct strlist tools;
    bool audits, fails_open;
    struct policy_items claims, rules, producers, injections;
    struct cedar_policies *cedar;     /* NULL if it has none. */
    struct berth_error compile_error; /* With one, it denies all that it selects. */
};

typedef bool zone_reader(const char *name, struct buf *out); /* As in cel_environment. */

/* Fills a zeroed policy from a resource that fits its schema, and which must outlast it. On failure
 * *pointer, if it is asked for, is the JSON Pointer of the field at fault. */
int policy_compile(const json_t *resource, zone_reader *read_zone, struct tool_policy *policy,
                   char **pointer);
/* Fills a zeroed policy from any resource, as one that did not compile for that cause. */
void policy_reject(const json_t *resource, const struct berth_error *cause,
                   struct tool_policy *policy);
void policy_free(struct tool_policy *policy);

/* Refuses a resource that does not compile. */
int policy_check(const json_t *resource, struct refusal refusal);
/* Whether a header may be injected with this value. */
bool policy_can_inject(const char *header, const char *value);

/* The answer to GET /v1/sandboxes: what a runtime's registry declares. It owns its strings. */
#pragma once

#include "proto/resource/catalog.h"

struct listed_handler {
    char *name;
    char *port; /* The name of one of a grant's addresses. */
    bool sse;   /* transport: "sse" or "streamable-http" */
    struct strlist allowlist, blocklist;
};

struct listed_sandbox {
    char *name;
    char *class_name;       /* class */
    bool built_in;          /* builtIn: its class has no command, so it runs berth-codegen. */
    bool browser;           /* Its class's command is berth-browser. */
    char *revision;         /* Changes when the entry or its class does. */
    bool eager;             /* allocation: "eager" or "lazy" */
    bool session_workspace; /* workspace: "session" or "claim" */
    int64_t max_instances;
    struct listed_handler *handlers;
    size_t handler_count;
    char *problem; /* Why it cannot be used, or NULL. */
};

struct sandbox_listing {
    struct listed_sandbox *items;
    size_t count;
};

/* The path and query that ask for it. Names that pass sandbox_key_check need no escaping.
 * `namespace` may be NULL. The caller frees the result. */
char *sandbox_listing_path(const char *namespace, const char *runtime);

json_t *sandbox_listing_encode(const struct catalog *catalog); /* NULL lists nothing. */
/* Fills a zeroed listing, which the caller frees whether or not this succeeds. */
int sandbox_listing_decode(const json_t *json, struct sandbox_listing *out,
                           struct berth_error *err);
void sandbox_listing_free(struct sandbox_listing *listing);

/* The sandbox of that name, or the first for NULL. Refuses as UnknownSandbox, naming the others. */
const struct listed_sandbox *sandbox_listing_find(const struct sandbox_listing *listing,
                                                  const char *name, struct berth_error *err);

/* Asking about a sandbox: what the API does for each caller, and an embedding program can too.
 * A call finds the runtime's agent, waits as long as it may, and asks again across restarts. */
#pragma once

#include "proto/api/refusals.h"
#include "proto/api/sandbox.h"
#include "runtime/actor/actor.h"

enum sandbox_verb {
    SANDBOX_ACQUIRE,  /* Answered by `sandbox_granted`, Bound or not. */
    SANDBOX_RENEW,    /* The same, at once, and it never makes or replaces a claim. */
    SANDBOX_PROMOTE,  /* Answered by `sandbox_synced`. */
    SANDBOX_RELEASE,  /* The same, once the claim is gone. */
    SANDBOX_LOGS,     /* Answered by `sandbox_logs`. */
    SANDBOX_CATALOG,  /* Answered by `sandbox_catalog`. Needs only namespace and runtime. */
    SANDBOX_REFUSALS, /* Answered by `sandbox_refusals`: those since it was last asked. */
    SANDBOX_SECRETS,  /* Gives new values to the secrets in its overrides, and counts as no use. */
    SANDBOX_VERB_COUNT
};

struct sandbox_query {
    enum sandbox_verb verb;
    struct sandbox_key key;            /* Already checked for form. */
    const struct overrides *overrides; /* The owner's, for an acquire or secrets; or NULL. */
    struct mount mount;                /* That an acquire asks for, with no directory. */
    struct person person;              /* On whose behalf. */
    int64_t wait_ms;                   /* How long an acquire waits for Bound. */
};

struct sandbox_call;

/* `via` leads to the control plane, as runtime/actor/post.h has it.
 * Copies the query. Calls `done` once, as actor_ask does, with an error whose reason the API can
 * give. The actor cancels its open calls when it stops. */
struct sandbox_call *sandbox_call(struct actor *self, struct actor_ref via,
                                  const struct sandbox_query *query, actor_reply_fn *done,
                                  void *context);
/* An acquire waits no longer, and is answered with its claim as it is. NULL is fine. */
void sandbox_call_hurry(struct actor *self, struct sandbox_call *call);
void sandbox_call_cancel(struct sandbox_call *call); /* NULL is fine. */

struct sandbox_granted {
    struct message head;
    struct claim_grant grant;
};
extern const struct message_type sandbox_granted_type;

struct sandbox_synced {
    struct message head;
    char *claim;
    char *synced_to;        /* NULL for an empty or mounted workspace. */
    struct strlist skipped; /* As in `content_synced`. */
    size_t skipped_count;
};
extern const struct message_type sandbox_synced_type;

struct sandbox_logs {
    struct message head;
    struct buf text;  /* Any bytes. */
    uint64_t omitted; /* Bytes before those, no longer kept. */
};
extern const struct message_type sandbox_logs_type;

struct sandbox_refusals {
    struct message head;
    struct refusals refusals;
};
extern const struct message_type sandbox_refusals_type;

struct sandbox_catalog {
    struct message head;
    json_t *listing; /* As sandbox_listing_encode gives it. */
    json_t *ports;   /* If the query has a handle: the names of its class's ports, by number. */
};
extern const struct message_type sandbox_catalog_type;

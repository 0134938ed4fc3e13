/* The requests and answers of /v1/sandboxes. Each struct owns its strings; absent ones are NULL. */
#pragma once

#include "proto/resource/claim.h"

/* Names one handle: {runtime, namespace, session, handle}. */
struct sandbox_key {
    char *namespace, *runtime, *session;
    char *handle; /* SANDBOX/INSTANCE */
};

void sandbox_key_copy(struct sandbox_key *to, const struct sandbox_key *from); /* `to` is zeroed. */
void sandbox_key_free(struct sandbox_key *key);

/* The answer to an acquire. */
struct claim_grant {
    char *claim;                /* claim */
    char *uid;                  /* uid */
    enum claim_phase phase;     /* phase */
    int64_t position;           /* position: from 1, while it is Queued; otherwise 0. */
    struct addresses addresses; /* addresses: while it is Bound. */
    char *channel;              /* channel: the address of its first process, if it has one. */
    int64_t idle_timeout_ms;    /* idleTimeoutSeconds: a long call renews well within it. */
    char *previous_work;        /* previousWork: where this handle's earlier files went. */
};

void claim_grant_free(struct claim_grant *grant);

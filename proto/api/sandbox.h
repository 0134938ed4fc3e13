/* The requests and answers of /v1/sandboxes. Each struct owns its strings; absent ones are NULL.
 *
 * A decoder fills a zeroed struct, which the caller frees whether or not it succeeds. Requests are
 * read strictly, and refused as BadRequest. Answers may have members that a later version added. */
#pragma once

#include "proto/resource/claim.h"

/* Names one handle: {runtime, namespace, session, handle}. */
struct sandbox_key {
    char *namespace, *runtime, *session;
    char *handle; /* SANDBOX/INSTANCE */
};

void sandbox_key_copy(struct sandbox_key *to, const struct sandbox_key *from); /* `to` is zeroed. */
void sandbox_key_free(struct sandbox_key *key);

/* Checks the form of each part that is not NULL. */
int sandbox_key_check(const struct sandbox_key *key, struct berth_error *err);

/* The body of renew, promote, release and logs. A namespace that is left out stays NULL, since
 * the caller's token may fix it. */
json_t *sandbox_key_encode(const struct sandbox_key *key);
int sandbox_key_decode(const json_t *json, struct sandbox_key *out, struct berth_error *err);

enum {
    ACQUIRE_DEFAULT_WAIT_MS = 120 * 1000,
    ACQUIRE_LONGEST_WAIT_MS = 3600 * 1000,
};

/* The body of an acquire. */
struct acquire_request {
    struct sandbox_key key;
    struct overrides overrides; /* overrides */
    struct mount mount;         /* mount */
    int64_t wait_ms;            /* timeoutSeconds; 0 for wait: false. */
};

/* `overrides` may be NULL. */
json_t *acquire_request_encode(const struct sandbox_key *key, const struct overrides *overrides,
                               int64_t wait_ms);
int acquire_request_decode(const json_t *json, struct acquire_request *out,
                           struct berth_error *err);
/* The same for the body of /v1/sandboxes/secrets: a key, and the overrides. */
int secrets_request_decode(const json_t *json, struct acquire_request *out,
                           struct berth_error *err);
void acquire_request_free(struct acquire_request *request);

/* The answer to an acquire. */
struct claim_grant {
    char *claim;                /* claim */
    char *uid;                  /* uid */
    enum claim_phase phase;     /* phase */
    int64_t position;           /* position: from 1, while it is Queued; otherwise 0. */
    struct addresses addresses; /* addresses: while it is Bound. */
    char *channel;              /* channel: the address of its first process, if it has one. */
    int64_t idle_timeout_ms;    /* idleTimeoutSeconds: a long call renews well within it. */
    char *revision;             /* revision: the listing's, when its sandbox was started. */
    char *previous_work;        /* previousWork: where this handle's earlier files went. */
    bool proxied;               /* proxied: it has a proxy, whose refusals can be asked for. */
};

json_t *claim_grant_encode(const struct claim_grant *grant);
int claim_grant_decode(const json_t *json, struct claim_grant *out, struct berth_error *err);
void claim_grant_free(struct claim_grant *grant);

/* The answer to a promote or a release. */
struct sync_report {
    char *claim;            /* claim */
    char *synced_to;        /* syncedTo: relative to the content root; null if nothing was. */
    struct strlist skipped; /* skipped: "PATH: why", for the first entries that were left out. */
    size_t skipped_count;   /* skippedCount: of them all. */
};

json_t *sync_report_encode(const struct sync_report *report);
int sync_report_decode(const json_t *json, struct sync_report *out, struct berth_error *err);
void sync_report_free(struct sync_report *report);

/* The answer to logs: {text, omittedBytes}. Bytes that are not UTF-8 become U+FFFD. */
json_t *sandbox_logs_encode(const struct buf *text, uint64_t omitted);
int sandbox_logs_decode(const json_t *json, struct buf *text, uint64_t *omitted,
                        struct berth_error *err);

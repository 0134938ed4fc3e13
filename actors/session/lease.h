/* A session's hold on one sandbox: its claim, and what it knows of the servers in there. */
#pragma once

#include "actors/session/state.h"
#include "actors/session/upstream/client.h"
#include "proto/api/sandbox.h"

struct lease {
    struct session *session;
    const char *sandbox;
    struct sandbox_key key;
    struct mount mount; /* As declared. */
    bool asked;         /* It may have a claim. */
    bool proxied;       /* By the last grant. */
    char *claim;        /* The last one that it connected to. */
    char *revision;     /* That its sandbox was started from, by the last grant. */
    char *told_uid;     /* Of the last claim whose previousWork it took note of. */
    char *notice;       /* What the next tool result must add, or NULL. */
    struct map servers; /* Of struct lease_server, by the handler's name. */
};

/* What one handler leads to. */
struct lease_server {
    char *place; /* The claim, address and dialect that `client` is for. */
    struct mcp_client *client;
    char *revision; /* That `tools` is for. */
    json_t *tools;
};

void lease_init(struct lease *lease, struct session *session, const char *sandbox);
void lease_free(struct lease *lease);
/* NULL if the session does not serve that sandbox. */
struct lease *lease_find(const struct session *session, const char *sandbox);

/* Waits up to `wait_ms` for the claim to be Bound. The answer goes to lease_read_grant. */
struct service_call *lease_acquire(struct lease *lease, int64_t wait_ms, service_done *done,
                                   void *user);
/* Acquires without waiting, with a mount and a token that are not yet the session's. */
void lease_declare(struct lease *lease, const struct mount *mount, const char *delegation,
                   service_done *done, void *user);
/* Fills a zeroed grant, which the caller frees, and takes note of files that were left behind. */
int lease_read_grant(struct lease *lease, const json_t *answer, struct claim_grant *grant,
                     struct berth_error *err);
struct service_call *lease_renew(struct lease *lease, service_done *done, void *user);
struct service_call *lease_take_refusals(struct lease *lease, service_done *done, void *user);
/* Releases the claim, if there is one, and tells the user where the work went. */
void lease_release(struct lease *lease);

struct lease_server *lease_server(struct lease *lease, const struct listed_handler *handler);
/* The client of a handler's server in the sandbox of a Bound `grant`. */
struct mcp_client *lease_connect(struct lease *lease, const struct listed_sandbox *sandbox,
                                 const struct listed_handler *handler,
                                 const struct claim_grant *grant, struct berth_error *err);

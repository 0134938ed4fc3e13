/* Requests to a Kubernetes API server, from one loop. See runtime/io/stream.h for the rules.
 *
 * A call waits its turn among the client's others. Within its time it is sent again, with
 * back-off, after a 429, after a 401 with fresh credentials, and whenever nothing was sent; a GET
 * also after a 5xx or a broken connection. A write waits for the cluster's fence. */
#pragma once

#include <uv.h>

#include "actors/kube/cluster.h"
#include "runtime/base/json.h"

struct kube_client;
struct kube_call;

enum kube_verb {
    KUBE_GET,
    KUBE_CREATE,
    KUBE_REPLACE,
    KUBE_MERGE,      /* A JSON merge patch. */
    KUBE_JSON_PATCH, /* RFC 6902. */
    KUBE_APPLY,      /* Server-side apply, forced, as the manager "berth". */
    KUBE_DELETE,     /* The body, if any, is DeleteOptions. */
};

/* A collection, one object, or a part of one. The client encodes each text. */
struct kube_path {
    const char *api_version; /* "v1", "apps/v1" */
    const char *plural;
    const char *namespace; /* NULL or "": all namespaces, or a kind that has none. */
    const char *name;      /* NULL: the collection. */
    const char *part;      /* "status", "log"; or NULL. */
};

/* Everything here is copied. */
struct kube_request {
    enum kube_verb verb;
    struct kube_path path;
    const char *query; /* Already encoded, without the "?"; or NULL. */
    const json_t *body;
    bool text;          /* The answer is not JSON: a pod's log. */
    bool unfenced;      /* A write that any replica may make. */
    int64_t timeout_ms; /* On all attempts together. 0 means 8 s. */
};

struct kube_answer {
    int status;   /* 0 if there was no answer. */
    json_t *json; /* Of a success; without managedFields. The callee may take it. */
    struct buf text;
};

/* The call is over and gone: do not cancel it. `err` is NULL for a 2xx, and otherwise holds the
 * server's own message. Its reason is NotFound, Conflict (409), Forbidden, Unauthenticated or
 * BadRequest (any other 4xx) for a verdict; Unreachable if nothing was sent; and Timeout, Gone or
 * Overloaded if the outcome is open. */
typedef void kube_done_fn(void *user, struct kube_answer *answer, const struct berth_error *err);

struct kube_client *kube_client_new(uv_loop_t *loop, struct kube_cluster *cluster);
/* Cancels every call. Close its mirrors first. */
void kube_client_close(struct kube_client *client);

/* `done` may be NULL. */
struct kube_call *kube_call_start(struct kube_client *client, const struct kube_request *request,
                                  kube_done_fn *done, void *user);
void kube_call_cancel(struct kube_call *call); /* NULL is fine. */

/* One whole call that blocks, for a program's start. On success the caller owns *out, if it asks
 * for it. */
int kube_fetch(struct kube_cluster *cluster, const struct kube_request *request, json_t **out,
               struct berth_error *err);

/* One request, from its head to its answer. It is routed, authenticated and read; then its route's
 * handler takes it through steps, each of which waits for one thing or ends it. Whatever it waits
 * for is cancelled when its caller leaves. */
#pragma once

#include "actors/agent/call.h"
#include "actors/api/accounts.h"
#include "actors/api/routes.h"
#include "actors/api/state.h"
#include "proto/reasons.h"

typedef void request_step(struct api_request *request, void *reply);

struct api_request {
    struct list_node node;
    struct api *api;
    uint64_t serial;
    uint64_t began_ns;
    struct http_request *http; /* NULL once the server is done with it. */
    struct route_match match;
    bool held;
    const struct object *token; /* NULL for the owner, and until it is authenticated. */
    struct account *account;    /* In place of a token, in a cluster. */
    json_t *body;
    struct acquire_request acquire; /* The body of one, decoded. */
    bool waits;                     /* It counts in the API's `waiting`. */

    struct actor_ask *ask;
    struct sandbox_call *call;
    request_step *next;
    /* Optional. Takes back what it has begun, should it end before this is unset, and ends it. */
    void (*undo)(struct api_request *request);
    json_t *result;            /* The answer so far, */
    const struct object *last; /* or of a list, the last object that has been sent. */
    struct relay *relay;
};

void request_begin(struct api *api, struct http_request *http);
/* Goes on with one that was held. */
void request_admit(struct api_request *request);
/* Its caller is known. */
void request_authenticated(struct api_request *request);

/* Each calls `next` with the reply, or answers with the error. */
void request_ask(struct api_request *request, struct actor_ref to, void *message,
                 request_step *next);
void request_store(struct api_request *request, void *message, request_step *next);
void request_call(struct api_request *request, const struct sandbox_query *query,
                  request_step *next);

/* Each ends the request. request_answer takes `body`, which is NULL for none. An answer that has
 * already begun is cut short. */
void request_answer(struct api_request *request, int status, json_t *body);
void request_fail(struct api_request *request, const struct berth_error *err);
void request_refuse(struct api_request *request, const char *reason, const char *format, ...)
    PRINTF(3, 4);
/* Ends the request `user`, whose HTTP side is over. It is the `gone` of every request. */
void request_end(void *user);
void request_free(struct api_request *request);

/* Only while it has its `http`. */
bool request_is_owners(const struct api_request *request);
bool request_is_in_cluster(const struct api_request *request); /* An operator serves it. */
/* Sets *namespace to the query's, checked, or to NULL. The caller frees it. */
int request_namespace(const struct api_request *request, char **namespace, struct berth_error *err);
/* Fills in a key's missing runtime and namespace, and refuses those that are not its caller's. */
int request_confine(const struct api_request *request, struct sandbox_key *key,
                    struct berth_error *err);

/* The table of routes. It drives both dispatch and /openapi.json. */
#pragma once

#include "runtime/base/json.h"

struct api_request;

enum route_access {
    ACCESS_OWNER,
    ACCESS_RUNTIME, /* The owner, or the bearer of a token. */
    ACCESS_ANYONE,
};

struct route_answer {
    int status;          /* 0 for whatever the sandbox answers. */
    const char *schema;  /* In schemas.yaml; NULL for an empty body. */
    const char *meaning; /* NULL ends the list. */
};

struct route {
    const char *method; /* NULL for any. */
    const char *path;   /* {NAME} stands for one segment, and {path} for all the rest. */
    const char *name;   /* operationId. NULL leaves it out of the description. */
    const char *summary;
    enum route_access access;
    bool never_held;      /* The owner need not wait for the reconciler. */
    bool parses_body;     /* The handler gets the bytes. */
    bool reads_body;      /* The handler is called at once, and reads them itself. */
    const char *query[2]; /* The parameters that it reads. */
    const char *body;     /* The schema of its JSON body, if it has one. */
    size_t body_limit;    /* 0 means LIMIT_API_BODY. */
    struct route_answer answers[2];
    void (*handle)(struct api_request *request);
};

extern const struct route api_routes[]; /* Ends with {0}. */

size_t route_body_limit(const struct route *route);

struct route_match {
    const struct route *route; /* NULL if there is none; then... */
    struct strlist methods;    /* ...those that the path does have. */
    struct strlist params;     /* The segments, decoded. */
    const char *rest;          /* Points into the path: {path}, with its leading slash. */
};

struct route_match route_find(const char *method, const char *path);
void route_match_free(struct route_match *match);

/* The handlers, by file. */

/* service.c */
void handle_health(struct api_request *request);
void handle_ready(struct api_request *request);
void handle_metrics(struct api_request *request);
void handle_stop(struct api_request *request);
/* audit.c */
void handle_audit(struct api_request *request);
/* decision.c */
void handle_decision(struct api_request *request);
void handle_decision_method(struct api_request *request);
/* openapi.c */
void handle_openapi(struct api_request *request);
/* sandboxes.c */
void handle_acquire(struct api_request *request);
void handle_renew(struct api_request *request);
void handle_promote(struct api_request *request);
void handle_release(struct api_request *request);
void handle_logs(struct api_request *request);
void handle_refusals(struct api_request *request);
void handle_secrets(struct api_request *request);
void handle_catalog(struct api_request *request);
/* sessions.c, hosts.c */
void handle_session_open(struct api_request *request);
void handle_session_close(struct api_request *request);
void handle_host_connect(struct api_request *request);
/* relay_port.c, relay_channel.c */
void handle_port(struct api_request *request);
void handle_channel(struct api_request *request);
/* resources.c, apply.c */
void handle_list(struct api_request *request);
void handle_get(struct api_request *request);
void handle_delete(struct api_request *request);
void handle_apply(struct api_request *request);
/* delegation.c */
void handle_exchange(struct api_request *request);
void handle_stand_in(struct api_request *request);
void handle_jwks(struct api_request *request);
void handle_rotate(struct api_request *request);
/* tokens.c */
void handle_whoami(struct api_request *request);
void handle_mint(struct api_request *request);
void handle_revoke(struct api_request *request);

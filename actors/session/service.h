/* Calls to the service's HTTP API, from an actor. Callbacks come from the actor's loop. */
#pragma once

#include "runtime/actor/actor.h"
#include "runtime/base/json.h"
#include "runtime/base/list.h"
#include "runtime/http/client.h"

/* Where the service is. Immutable, and it outlasts the actor system. */
struct service_access {
    struct endpoint endpoint;
    const struct tls *tls;  /* For https. */
    const char *token;      /* Or NULL. */
    const char *token_file; /* Holds a newer token, once that one is renewed; or NULL. */
    /* Starts a local service that has gone, or is NULL. It may block, and runs on any thread. */
    int (*revive)(const void *context, struct berth_error *err);
    const void *revive_context;
    /* Brings the secrets in the body of an acquire up to date, or is NULL. It runs as that does. */
    void (*refresh)(void *context, json_t *acquire);
    void *refresh_context;
};

/* Embedded in an actor's state. That actor has SERVICE_HANDLER among its handlers. */
struct service {
    struct actor *self;
    const struct service_access *access;
    struct http_client *http;
    struct list calls;
    void (*idle)(struct service *service); /* Optional: the last call under way has ended. */
};

extern const struct message_type service_chore_type;
void service_on_chore(struct actor *self, void *message);
#define SERVICE_HANDLER                                                                            \
    {                                                                                              \
        &service_chore_type, service_on_chore                                                      \
    }

void service_open(struct service *service, struct actor *self, const struct service_access *access);
/* For the actor's `stop`. Drops every call. */
void service_close(struct service *service);

struct service_request {
    const char *path;
    json_t *body;           /* Taken. NULL makes it a GET. */
    const char *token;      /* In place of the executor's own. */
    const char *delegation; /* Or NULL. */
    int64_t timeout_ms;
    bool revives;   /* If the service has gone, start it and ask once more. */
    bool refreshes; /* Its body is first given to `refresh`. */
};

/* Gets either the answer, which it borrows, or `err`. The call is gone. */
typedef void service_done(void *user, const json_t *answer, const struct berth_error *err);

/* `done` may be NULL. */
struct service_call *service_call(struct service *service, const struct service_request *request,
                                  service_done *done, void *user);
/* Leaves NULL, and no callback follows. The call runs to its end all the same, so that once the
 * service is idle no acquire can come after a release. */
void service_abandon(struct service_call **slot);

/* Asks whose `token` is. */
struct service_call *service_identify(struct service *service, const char *token,
                                      service_done *done, void *user);
/* Whether that call's error, which may be NULL, is a verdict on the token. */
bool service_refused_token(const struct berth_error *err);

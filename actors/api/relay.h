/* What the relays to a claim's ports and to its channel share: finding the sandbox, which only its
 * own runtime may reach, and keeping the claim alive meanwhile. */
#pragma once

#include "actors/api/request.h"
#include "runtime/http/client.h"
#include "runtime/io/splice.h"

struct relay;

/* Connects to the sandbox at `endpoint`. */
typedef void relay_connect(struct api_request *request, const struct endpoint *endpoint);

struct relay {
    struct api_request *request;
    relay_connect *connect;
    struct sandbox_key key;
    char *port; /* NULL for the channel. */

    bool is_use;            /* It renews the claim while its caller is there. */
    int64_t renew_every_ms; /* 0 until the sandbox has been found. */
    struct actor_timer renew_timer;
    struct sandbox_call *renewal;
    bool ended;

    struct http_client *client; /* To a port. */
    struct http_call *call;
    bool held_back;    /* The body is paused until the sandbox has taken what is queued. */
    bool stirred;      /* Some of it has come since the last renewal. */
    struct dial *dial; /* To the channel. */
    struct splice *splice;
};

/* Gives the request a relay that leads nowhere yet, and renews no claim. */
struct relay *relay_new(struct api_request *request);
/* Takes both streams, and ends the request when they end. */
void relay_splice(struct relay *relay, struct stream *caller, struct stream *other);

/* Calls `connect`, or refuses the request. `port` is a name, a number or NULL. */
void relay_open(struct api_request *request, const char *port, bool is_use, relay_connect *connect);
/* Answers with why the sandbox could not be heard. */
void relay_fail(struct api_request *request, const struct berth_error *cause);
/* Closes the way to the sandbox, and frees the request once the claim has had its last renewal. */
void relay_end(struct relay *relay);
void relay_free(struct relay *relay); /* NULL is fine. */

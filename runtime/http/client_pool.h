/* The inside of the client: client.c keeps its connections, and call.c makes calls on them. */
#pragma once

#include "runtime/base/list.h"
#include "runtime/http/client.h"

struct http_client {
    uv_loop_t *loop;
    struct endpoint endpoint;
    const struct tls *tls;
    char *host; /* For the header. */
    struct list calls;
    struct list spares; /* Idle connections, the oldest first. */
};

/* An idle connection, which the caller then owns, or NULL. */
struct stream *client_take_spare(struct http_client *client);
/* Takes a connection that is between messages. */
void client_keep_spare(struct http_client *client, struct stream *stream);

/* Cancels each call in the client's list. */
void client_cancel_calls(struct http_client *client);

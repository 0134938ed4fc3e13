/* The messages of connection.h and secrets.h. */
#include <stdlib.h>

#include "actors/connection/connection.h"
#include "actors/connection/secrets.h"

static void request_clear(struct message *message)
{
    struct secret_request *request = (struct secret_request *)message;
    free(request->namespace);
    secret_source_free(&request->source);
}

static void answer_clear(struct message *message)
{
    buf_free(&((struct secret_answer *)message)->bytes);
}

const struct message_type secret_request_type = {"secret.request", sizeof(struct secret_request),
                                                 .clear = request_clear};
const struct message_type secret_answer_type = {"secret.answer", sizeof(struct secret_answer),
                                                .clear = answer_clear};

static void fetch_clear(struct message *message)
{
    secret_source_free(&((struct connection_fetch *)message)->source);
}

static void secret_clear(struct message *message)
{
    free(((struct connection_secret *)message)->secret);
}

const struct message_type connection_fetch_type = {
    "connection.fetch", sizeof(struct connection_fetch), .clear = fetch_clear, .urgent = true};
const struct message_type connection_secret_type = {
    "connection.secret", sizeof(struct connection_secret), .clear = secret_clear};

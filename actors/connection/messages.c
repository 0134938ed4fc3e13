/* The messages of secrets.h. */
#include <stdlib.h>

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

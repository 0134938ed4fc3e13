#include "actors/mint/mint.h"

static void request_clear(struct message *message)
{
    struct mint_request *request = (struct mint_request *)message;
    sandbox_key_free(&request->key);
    mem_free(&request->token);
    mem_free(&request->audience);
    person_free(&request->person);
}

static void answer_clear(struct message *message)
{
    struct mint_answer *answer = (struct mint_answer *)message;
    mem_free(&answer->token);
    person_free(&answer->person);
    json_decref(answer->jwks);
}

const struct message_type mint_request_type = {"mint.request", sizeof(struct mint_request),
                                               .clear = request_clear};
const struct message_type mint_answer_type = {"mint.answer", sizeof(struct mint_answer),
                                              .clear = answer_clear};

struct mint_request *mint_request_new(enum mint_verb verb)
{
    struct mint_request *request = message_new(&mint_request_type);
    request->verb = verb;
    return request;
}

/* Bearer tokens. The store holds one object for each, named by its digest and owned by its
 * runtime. Every request is checked against the store, so there is no copy to go stale. */
#pragma once

#include "actors/api/request.h"

/* Borrows from its object. */
struct token {
    const char *namespace, *runtime;
    int64_t expires_ms; /* By the wall clock. */
};

struct token token_decode(const struct object *object);

/* Calls request_authenticated, or refuses the request. */
void tokens_authenticate(struct api_request *request);

/* The sweep deletes expired tokens, and ends the requests whose tokens are gone. */
void tokens_start(struct api *api);
void tokens_on_event(struct actor *self, void *message);

/* Letting callers finish before a replica ends, while others take its place. */
#pragma once

#include "runtime/actor/actor.h"

enum {
    API_DRAIN_MS = 2000
};

/* A request to the API, acknowledged once no request is open. Acquires stop waiting, and what
 * outlasts API_DRAIN_MS is told to ask again. From then on it is not ready, and asks each caller
 * to close its connection. */
extern const struct message_type api_drain_type;

/* The API's own. */

struct drain {
    struct reply_to asker;
    int64_t deadline_ms; /* 0 until it has begun. */
    struct actor_timer timer;
};

void drain_begin(struct actor *self, void *message);

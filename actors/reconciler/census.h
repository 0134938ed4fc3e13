/* How many claims are in each phase, by their actors. */
#pragma once

#include "runtime/actor/actor.h"
#include "runtime/link/wire.h"

/* A request to the reconciler. Answered by `census`. */
extern const struct message_type census_take_type;
extern const struct wire_type census_take_wire;

struct census {
    struct message head;
    uint64_t *claims; /* By claim_phase. */
    size_t count;
};

void census_on_take(struct actor *self, void *request);

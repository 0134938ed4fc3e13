/* How many claims are in each phase, by their actors; and how warm pools stand. */
#pragma once

#include "proto/resource/warm.h"
#include "runtime/actor/actor.h"
#include "runtime/link/wire.h"

/* A request to the reconciler. Answered by `census`. */
extern const struct message_type census_take_type;
extern const struct wire_type census_take_wire;

struct census_pool {
    char *namespace, *class;
    uint64_t size;
    struct warm_figures figures;
};

struct census {
    struct message head;
    uint64_t *claims; /* By claim_phase. */
    size_t count;
    struct census_pool *pools;
    size_t pool_count;
};

struct census *census_new(struct actor *self); /* With the claims counted. */
/* Adds what the status of a class says of its pool, if it has one. */
void census_add_pool(struct census *census, const struct object *class);

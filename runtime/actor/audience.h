/* A set of actors that are to hear of something. The zero value is empty. */
#pragma once

#include "runtime/actor/actor.h"

struct audience {
    struct actor_ref *members;
    size_t count;
};

/* Also forgets those who have stopped. */
void audience_add(struct audience *audience, struct actor *self, struct actor_ref member);
void audience_free(struct audience *audience);

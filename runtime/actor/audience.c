#include "runtime/actor/audience.h"

#include "runtime/actor/relay.h"

void audience_add(struct audience *audience, struct actor *self, struct actor_ref member)
{
    size_t before = audience->count;
    audience->count = 0;
    for (size_t i = 0; i < before; i++) {
        struct actor_ref each = audience->members[i];
        if (each.id != member.id && actor_exists(self, each))
            audience->members[audience->count++] = each;
    }
    audience->members = mem_resize(audience->members, audience->count + 1, sizeof member);
    audience->members[audience->count++] = member;
}

void audience_free(struct audience *audience)
{
    mem_free(&audience->members);
    audience->count = 0;
}

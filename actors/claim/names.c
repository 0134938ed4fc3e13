/* The names of a claim that never change share one allocation, which takes half the room. */
#include <stdlib.h>
#include <string.h>

#include "actors/claim/internal.h"

enum {
    NAME_COUNT = 9
};

struct slots {
    char **items[NAME_COUNT];
};

static struct slots slots_of(struct claim_actor *actor)
{
    struct claim_record *record = &actor->claim.record;
    struct claim_spec *spec = &record->spec;
    return (struct slots){{&actor->lineage, &record->namespace, &record->name, &spec->runtime,
                           &spec->session, &spec->handle, &spec->class_name, &spec->target_path,
                           &spec->workspace_ref}};
}

void names_pack(struct claim_actor *actor)
{
    const struct slots slots = slots_of(actor);
    size_t size = 0;
    for (size_t i = 0; i < NAME_COUNT; i++)
        size += strlen(*slots.items[i]) + 1;
    char *next = mem_zalloc(size);
    for (size_t i = 0; i < NAME_COUNT; i++) {
        AUTO(mem_free) char *name = *slots.items[i];
        *slots.items[i] = next;
        next = stpcpy(next, name) + 1;
    }
}

void names_free(struct claim_actor *actor)
{
    const struct slots slots = slots_of(actor);
    free(*slots.items[0]);
    for (size_t i = 0; i < NAME_COUNT; i++)
        *slots.items[i] = NULL;
}

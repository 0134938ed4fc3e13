/* A request's entities, and the hierarchy among them. */
#pragma once

#include "proto/cedar/operation.h"

struct cedar_entity {
    struct cedar_value uid;
    struct cedar_value attributes, tags; /* Records. */
    struct cedar_value parents;          /* A set of the direct ones. */

    /* For walks over the hierarchy. */
    uint64_t search; /* The last that reached it. */
    size_t children; /* Those that the check for cycles has not passed yet. */
    struct cedar_entity *next;
};

/* Takes an array from the run's arena. Returns true, or an error for a cycle or for an entity that
 * is there twice and differs. */
struct cedar_value cedar_entities_adopt(struct cedar_run *run, struct cedar_entity *entities,
                                        size_t count);

struct cedar_entity *cedar_entity_find(struct cedar_run *run,
                                       struct cedar_value uid); /* Or NULL. */
/* Whether the entity is in the set, or descends from one that is. */
bool cedar_entity_is_in(struct cedar_run *run, struct cedar_value uid, struct cedar_value groups);
/* Type::"id", for a message. */
const char *cedar_entity_name(struct cedar_run *run, struct cedar_value uid);

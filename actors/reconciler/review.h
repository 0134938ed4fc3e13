/* How the reconciler has a class, a Connection or a registry looked at by its actor. */
#pragma once

#include "proto/resource/catalog.h"
#include "runtime/actor/message.h"

/* Answered by `reviewed`; a Connection only acknowledges it. */
struct review {
    struct message head;
    const struct object *object;
    const struct class_set *classes; /* For a registry. */
};
extern const struct message_type review_type;

/* Holds one of the two, and the very same one for as long as nothing that it rests on changes; or
 * neither, if the object cannot be read. */
struct reviewed {
    struct message head;
    const struct sandbox_class *class;
    const struct catalog *catalog;
};
extern const struct message_type reviewed_type;

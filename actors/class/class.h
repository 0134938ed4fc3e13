/* The class actor: keeps one class's typed shape, its revision and its warm pool, and says in its
 * status whether its launcher can honour it. It answers `review` and the messages below. */
#pragma once

#include "actors/agent/config.h"
#include "actors/launcher/launcher.h"

#define CLASS_KIND "class"

/* Takes `plane_links` as its arguments. */
extern const struct actor_kind class_kind;

/* A request that follows each review, and says whom the pool is for. */
struct class_users {
    struct message head;
    const struct agent_config **configs; /* Of every runtime; none for a class with no pool. */
    size_t count;
    const struct object *default_workspace; /* Or NULL. */
};
extern const struct message_type class_users_type;

void class_users_add(struct class_users *users, const struct agent_config *config);

/* A claim's request for a warm sandbox. Answered at once: by `class_offer`, or with nothing. */
struct class_take {
    struct message head;
    const struct sandbox_class *class; /* As the claim knows it. */
    char *namespace;
    const struct object *workspace;
};
extern const struct message_type class_take_type;

/* Nobody else is offered it. The claim adopts it by preparing its directory and then starting a
 * sandbox in its place (actors/launcher/driver.h). An offer that is left unused lapses. */
struct class_offer {
    struct message head;
    char *name;
};
extern const struct message_type class_offer_type;

/* Gives back an offer, untouched. It is a `class_offer` too. */
extern const struct message_type class_decline_type;

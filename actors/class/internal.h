/* What the class actor's own files share. */
#pragma once

#include "actors/class/class.h"
#include "actors/class/pool.h"
#include "actors/reconciler/plane.h"
#include "proto/resource/warm.h"

/* What the status says of the pool. */
struct warmth {
    struct warm_figures figures;
    struct conditions conditions; /* Warm, unless the class has no pool. */
};

struct class_actor {
    const struct plane_links *links;
    const struct object *object;       /* As last reviewed. */
    const struct sandbox_class *class; /* NULL if that cannot be read. */
    const struct launcher *launcher;   /* NULL if none can honour it. */
    struct conditions conditions;      /* All but the pool's. */

    struct pool pool;
    /* Random, and added to the pool's numbers wherever others see them. So no name is used twice,
     * and no report is taken for one about a later start of this actor. */
    uint64_t first_number;
    const struct sandbox_class *pooled; /* What the pool was last planned from... */
    const struct launcher *pool_launcher;
    struct berth_error excuse; /* ...and why that keeps no sandbox, if it wants some. */
    struct actor_timer pool_timer;

    /* Each write of the status leads to a review, so this follows the pool only now and then. */
    struct warmth warmth;
    struct actor_timer warmth_timer, repeat_timer;
    unsigned repeats; /* Since it last changed. */
};

/* class.c */
void class_publish(struct actor *self);

/* homes.c */
struct pool_homes {
    struct pool_home *items;
    size_t count;
};
/* Where the claims that could adopt one of its sandboxes would work. */
struct pool_homes homes_of(const struct sandbox_class *class, const struct class_users *users,
                           const struct plane *plane);
void homes_free(struct pool_homes *homes);
/* It borrows its strings. */
struct pool_home home_in(const char *namespace, const struct object *workspace);

/* stock.c: handlers, and the orders that they lead to. */
void stock_on_users(struct actor *self, void *message);
void stock_on_take(struct actor *self, void *message);
void stock_on_decline(struct actor *self, void *message);
void stock_on_report(struct actor *self, void *message);
void stock_on_over_limit(struct actor *self, void *message);
void stock_close(struct actor *self);

/* warmth.c */
void warmth_publish(struct actor *self);
void warmth_publish_soon(struct actor *self);

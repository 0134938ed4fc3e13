/* A map from the addresses of monitored actors to allocations that it owns. */
#pragma once

#include "runtime/actor/actor.h"
#include "runtime/base/map.h"

/* Also asks for the `actor_down` at which to remove it. */
void watchlist_add(struct actor *self, struct map *list, struct actor_ref actor, void *value);
void *watchlist_get(const struct map *list, struct actor_ref actor);
void *watchlist_remove(struct map *list, struct actor_ref actor); /* The caller frees the value. */
void watchlist_free(struct map *list);

#include "actors/station/watchlist.h"

#include <inttypes.h>
#include <stdlib.h>

static char *key_of(struct actor_ref actor)
{
    return mem_format("%" PRIx64, actor.id);
}

void watchlist_add(struct actor *self, struct map *list, struct actor_ref actor, void *value)
{
    AUTO(mem_free) char *key = key_of(actor);
    map_put(list, key, value);
    actor_monitor(self, actor);
}

void *watchlist_get(const struct map *list, struct actor_ref actor)
{
    AUTO(mem_free) char *key = key_of(actor);
    return map_get(list, key);
}

void *watchlist_remove(struct map *list, struct actor_ref actor)
{
    AUTO(mem_free) char *key = key_of(actor);
    return map_remove(list, key);
}

void watchlist_free(struct map *list)
{
    map_each(entry, list)
        free(entry->value);
    map_free(list);
}

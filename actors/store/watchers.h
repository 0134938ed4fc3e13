/* Who watches a store, for its backends. The zero value is nobody. */
#pragma once

#include "actors/store/store.h"
#include "runtime/base/list.h"

struct watchers {
    struct list list;
};

void watchers_add(struct watchers *watchers, struct actor *self, const struct store_watch *watch);
/* Tells each watcher of the object's kind. One whose mailbox is full is told later that it lost
 * events; one that is gone is forgotten. */
void watchers_tell(struct watchers *watchers, const struct object *object, bool deleted);
/* Tells each watcher of the kind to read afresh. */
void watchers_rouse(struct watchers *watchers, enum kind kind);
void watchers_free(struct watchers *watchers);

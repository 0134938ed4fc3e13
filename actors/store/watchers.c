#include "actors/store/watchers.h"

#include <stdlib.h>

enum {
    CATCH_UP_MS = 200
};

struct watcher {
    struct list_node link;
    struct actor *store;
    struct actor_ref actor;
    enum kind kind;
    struct actor_timer behind; /* Runs from a lost event until the watcher has been told so. */
};

void watchers_add(struct watchers *watchers, struct actor *self, const struct store_watch *watch)
{
    list_each(node, &watchers->list) {
        const struct watcher *known = CONTAINER_OF(node, struct watcher, link);
        if (known->actor.id == watch->watcher.id && known->kind == watch->kind)
            return;
    }
    struct watcher *watcher = mem_zalloc(sizeof *watcher);
    *watcher = (struct watcher){.store = self, .actor = watch->watcher, .kind = watch->kind};
    list_append(&watchers->list, &watcher->link);
}

static void on_catch_up(struct actor *self, struct actor_timer *timer)
{
    const struct watcher *watcher = CONTAINER_OF(timer, struct watcher, behind);
    if (actor_send(self, watcher->actor, message_new(&store_event_type)) == ACTOR_FULL)
        actor_timer_start(self, timer, actor_now(self) + CATCH_UP_MS, on_catch_up);
}

static void forget(struct watchers *watchers, struct watcher *watcher)
{
    actor_timer_stop(&watcher->behind);
    list_remove(&watchers->list, &watcher->link);
    free(watcher);
}

void watchers_tell(struct watchers *watchers, const struct object *object, bool deleted)
{
    list_each(node, &watchers->list) {
        struct watcher *watcher = CONTAINER_OF(node, struct watcher, link);
        if (watcher->kind != object->kind || actor_timer_running(&watcher->behind))
            continue;
        struct store_event *event = message_new(&store_event_type);
        event->object = object_hold(object);
        event->deleted = deleted;

        struct actor *self = watcher->store;
        enum actor_delivery delivery = actor_send(self, watcher->actor, event);
        if (delivery == ACTOR_FULL)
            actor_timer_start(self, &watcher->behind, actor_now(self) + CATCH_UP_MS, on_catch_up);
        else if (delivery == ACTOR_GONE)
            forget(watchers, watcher);
    }
}

void watchers_rouse(struct watchers *watchers, enum kind kind)
{
    list_each(node, &watchers->list) {
        struct watcher *watcher = CONTAINER_OF(node, struct watcher, link);
        if (watcher->kind == kind)
            actor_timer_start(watcher->store, &watcher->behind, 0, on_catch_up);
    }
}

void watchers_free(struct watchers *watchers)
{
    list_each(node, &watchers->list)
        forget(watchers, CONTAINER_OF(node, struct watcher, link));
}

/* What a class's status says of its pool. */
#include "actors/class/internal.h"
#include "runtime/base/text.h"

#define CONDITION "Warm"
#define BACKING_OFF "BackingOff"

enum {
    PUBLISH_MS = 200
};

/* Adds up the figures. Returns the shelf whose cause says most, if any has one. */
static const struct shelf *survey(const struct pool *pool, struct warm_figures *figures)
{
    const struct shelf *worst = NULL;
    *figures = (struct warm_figures){.adopted = pool->adopted, .missed = pool->missed};
    list_each(node, &pool->shelves) {
        const struct shelf *shelf = CONTAINER_OF(node, struct shelf, link);
        if (shelf->outdated)
            continue;
        figures->ready += shelf->counts[MEMBER_READY];
        figures->starting += shelf->counts[MEMBER_PREPARING] + shelf->counts[MEMBER_STARTING];
        if (shelf->cause.reason != NULL && (worst == NULL || shelf->failing > worst->failing))
            worst = shelf;
    }
    return worst;
}

static void explain(struct buf *out, const struct pool *pool, const struct shelf *shelf)
{
    buf_add_text(out, "; ");
    if (pool->shelves.count > 1)
        buf_printf(out, "in %s/%s, ", shelf->home.workspace, shelf->home.namespace);
    buf_printf(out, "%s: %s", shelf->cause.reason, shelf->cause.message);
    if (shelf->failing)
        buf_printf(out, "; berth waits %g s before it tries another",
                   (double)shelf_patience_ms(shelf) / 1000);
}

static void describe(struct warmth *warmth, const struct pool *pool)
{
    const struct shelf *worst = survey(pool, &warmth->figures);
    bool full = warmth->figures.ready == pool->size;
    AUTO(buf_free) struct buf message = {0};
    buf_printf(&message, "%zu of %zu ready", (size_t)warmth->figures.ready, pool->size);
    if (!full && worst != NULL)
        explain(&message, pool, worst);
    const char *shortfall = worst != NULL && worst->failing ? BACKING_OFF : "Filling";
    conditions_set(&warmth->conditions, CONDITION, full, full ? "Ready" : shortfall, message.data,
                   0);
}

static bool is_backing_off(const struct warmth *warmth)
{
    const struct condition *condition = conditions_find(&warmth->conditions, CONDITION);
    return condition != NULL && text_equal(condition->reason, BACKING_OFF);
}

void warmth_update(struct actor *self)
{
    struct class_actor *actor = actor_state(self);
    struct warmth *warmth = &actor->warmth;
    bool was_backing_off = is_backing_off(warmth);
    conditions_free(&warmth->conditions);
    warmth->figures = (struct warm_figures){0};
    if (actor->excuse.reason != NULL)
        conditions_set(&warmth->conditions, CONDITION, false, actor->excuse.reason,
                       actor->excuse.message, 0);
    else if (actor->pool.size > 0)
        describe(warmth, &actor->pool);
    if (!was_backing_off && is_backing_off(warmth))
        actor_log(self, "its warm pool has %s", warmth->conditions.items[0].message);
}

static void on_due(struct actor *self, struct actor_timer *timer UNUSED)
{
    warmth_update(self);
    class_publish(self);
}

void warmth_publish_soon(struct actor *self)
{
    struct class_actor *actor = actor_state(self);
    if (!actor_timer_running(&actor->warmth_timer))
        actor_timer_start(self, &actor->warmth_timer, actor_now(self) + PUBLISH_MS, on_due);
}

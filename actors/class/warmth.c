/* What a class's status says of its pool. */
#include <string.h>

#include "actors/class/internal.h"
#include "runtime/base/backoff.h"
#include "runtime/base/text.h"

#define CONDITION "Warm"
#define BACKING_OFF "BackingOff"

enum {
    PUBLISH_MS = 200,
    REPEAT_MOST_MS = 60 * 1000,
};

static const struct berth_error *trouble_of(const struct shelf *shelf)
{
    return shelf->failing ? &shelf->cause : &shelf->hindrance;
}

/* Adds up the figures. Returns the shelf whose trouble says most, if any has one. */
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
        if (trouble_of(shelf)->reason != NULL && (worst == NULL || shelf->failing > worst->failing))
            worst = shelf;
    }
    return worst;
}

static void explain(struct buf *out, const struct pool *pool, const struct shelf *shelf)
{
    buf_add_text(out, "; ");
    if (pool->shelves.count > 1)
        buf_printf(out, "in %s/%s, ", shelf->home.workspace, shelf->home.namespace);
    buf_printf(out, "%s: %s", trouble_of(shelf)->reason, trouble_of(shelf)->message);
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

/* Returns whether there is news. */
static bool update(struct actor *self)
{
    struct class_actor *actor = actor_state(self);
    struct warmth *warmth = &actor->warmth;
    const struct warm_figures old_figures = warmth->figures;
    bool was_backing_off = is_backing_off(warmth);
    AUTO(conditions_free) struct conditions old = warmth->conditions;
    *warmth = (struct warmth){0};
    if (actor->excuse.reason != NULL)
        conditions_set(&warmth->conditions, CONDITION, false, actor->excuse.reason,
                       actor->excuse.message, 0);
    else if (actor->pool.size > 0)
        describe(warmth, &actor->pool);
    if (!was_backing_off && is_backing_off(warmth))
        actor_log(self, "its warm pool has %s",
                  conditions_find(&warmth->conditions, CONDITION)->message);
    return conditions_merge(&old, &warmth->conditions, 0) ||
           memcmp(&old_figures, &warmth->figures, sizeof old_figures) != 0;
}

static void publish_news(struct actor *self)
{
    struct class_actor *actor = actor_state(self);
    actor->repeats = 0;
    actor_timer_stop(&actor->repeat_timer);
    class_publish(self);
}

void warmth_publish(struct actor *self)
{
    update(self);
    publish_news(self);
}

static void on_repeat(struct actor *self, struct actor_timer *timer UNUSED)
{
    class_publish(self);
}

/* The operators of two namespaces each have a pool of one ClusterSandboxClass, and never agree on
 * its status. So what is no news is said again ever more seldom. */
static void on_due(struct actor *self, struct actor_timer *timer UNUSED)
{
    struct class_actor *actor = actor_state(self);
    if (update(self)) {
        publish_news(self);
    } else if (!actor_timer_running(&actor->repeat_timer)) {
        int64_t delay_ms = backoff_ms(++actor->repeats, PUBLISH_MS, REPEAT_MOST_MS);
        actor_timer_start(self, &actor->repeat_timer, actor_now(self) + delay_ms, on_repeat);
    }
}

void warmth_publish_soon(struct actor *self)
{
    struct class_actor *actor = actor_state(self);
    if (!actor_timer_running(&actor->warmth_timer))
        actor_timer_start(self, &actor->warmth_timer, actor_now(self) + PUBLISH_MS, on_due);
}

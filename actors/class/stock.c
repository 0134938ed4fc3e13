/* Feeds the pool its events, and carries out its orders. */
#include "actors/class/internal.h"
#include "actors/content/content.h"
#include "actors/launcher/driver.h"
#include "proto/reasons.h"

enum {
    PREPARE_PATIENCE_MS = 60 * 1000
};

/* What came with an event, for the orders that it leads to. */
struct occasion {
    struct reply_to asker; /* Of a TAKE, until it is answered. */
    const char *path;      /* Of the directory that was PREPARED. */
};

static void feed(struct actor *self, struct pool_event event, struct occasion *occasion);

static void tell(struct actor *self, enum pool_msg msg, uint64_t number,
                 const struct berth_error *cause)
{
    feed(self, (struct pool_event){msg, .number = number, .cause = cause}, &(struct occasion){0});
}

/* Names. The caller frees each. */

static char *name_of(const struct class_actor *actor, const struct pool_order *order)
{
    return warm_name(actor->object, actor->first_number + order->number);
}

static char *directory_of(const struct class_actor *actor, const struct pool_order *order)
{
    AUTO(mem_free) char *name = name_of(actor, order);
    return warm_directory(order->home.workspace, order->home.namespace, name);
}

static uint64_t number_of(const struct actor *self, const char *name_or_directory)
{
    return warm_number(name_or_directory) - ((struct class_actor *)actor_state(self))->first_number;
}

/* Orders. */

static void on_prepared(struct actor *self, void *number, void *reply,
                        const struct berth_error *err)
{
    if (err != NULL)
        tell(self, POOL_MSG_ENDED, (uintptr_t)number, err);
    else
        feed(self, (struct pool_event){POOL_MSG_PREPARED, .number = (uintptr_t)number},
             &(struct occasion){.path = ((struct content_prepared *)reply)->path});
}

static void prepare(struct actor *self, const struct pool_order *order)
{
    const struct class_actor *actor = actor_state(self);
    struct content_prepare *request = message_new(&content_prepare_type);
    request->directory = directory_of(actor, order);
    request->fresh = true;
    request->owner = actor_self(self);
    request->size_limit = actor->pooled->workspace.size_limit;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
    void *number = (void *)(uintptr_t)order->number;
    actor_ask(self, actor->links->plane->content, request, PREPARE_PATIENCE_MS, on_prepared,
              number);
}

static void launch(struct actor *self, const struct pool_order *order, const char *path)
{
    const struct class_actor *actor = actor_state(self);
    struct driver_start *start = message_new(&driver_start_type);
    start->id = (struct launch_id){actor_self(self), actor->first_number + order->number};
    start->launcher = actor->pool_launcher;
    start->namespace = mem_strdup(order->home.namespace);
    start->workspace = mem_strdup(path);
    start->class = class_hold(actor->pooled);
    start->tenancy = (struct launcher_tenancy){
        .lineage = name_of(actor, order),
        .directory = directory_of(actor, order),
        .volume = mem_strdup(order->home.volume),
        .warm = true,
    };
    actor_send(self, actor->links->driver, start);
}

static void offer(struct actor *self, const struct pool_order *order, struct occasion *occasion)
{
    struct class_offer *offer = message_new(&class_offer_type);
    offer->name = name_of(actor_state(self), order);
    actor_reply(self, occasion->asker, offer);
    occasion->asker = (struct reply_to){0};
}

static void stop(struct actor *self, const struct pool_order *order, bool leaving)
{
    const struct class_actor *actor = actor_state(self);
    struct driver_stop *stop = message_new(&driver_stop_type);
    stop->namespace = mem_strdup(order->home.namespace);
    stop->lineage = name_of(actor, order);
    stop->id = (struct launch_id){actor_self(self), actor->first_number + order->number};
    stop->leaving = leaving;
    stop->unless_adopted = true;
    actor_send(self, actor->links->driver, stop);
}

/* Neither message touches what a claim has taken since. */
static void discard(struct actor *self, const struct pool_order *order)
{
    const struct class_actor *actor = actor_state(self);
    struct content_discard *request = message_new(&content_discard_type);
    request->directory = directory_of(actor, order);
    request->owner = actor_self(self);
    stop(self, order, true);
    actor_send(self, actor->links->plane->content, request);
}

static void carry_out(struct actor *self, const struct pool_effects *effects,
                      struct occasion *occasion)
{
    for (size_t i = 0; i < effects->count; i++) {
        const struct pool_order *order = &effects->orders[i];
        if (order->verb == POOL_PREPARE)
            prepare(self, order);
        else if (order->verb == POOL_LAUNCH)
            launch(self, order, occasion->path);
        else if (order->verb == POOL_OFFER)
            offer(self, order, occasion);
        else if (order->verb == POOL_STOP)
            stop(self, order, false);
        else
            discard(self, order);
    }
}

/* Events. */

static void on_timer(struct actor *self, struct actor_timer *timer UNUSED)
{
    tell(self, POOL_MSG_TIMER, 0, NULL);
}

static void feed(struct actor *self, struct pool_event event, struct occasion *occasion)
{
    struct class_actor *actor = actor_state(self);
    event.now_ms = actor_now(self);
    AUTO(pool_effects_free) struct pool_effects effects = pool_step(&actor->pool, &event);
    carry_out(self, &effects, occasion);
    if (effects.wake_at_ms != 0)
        actor_timer_start(self, &actor->pool_timer, effects.wake_at_ms, on_timer);
    else
        actor_timer_stop(&actor->pool_timer);
    if (event.msg != POOL_MSG_PLANNED)
        warmth_publish_soon(self);
}

/* Says why no sandbox can be kept, if none can. */
static int check_pool(const struct class_actor *actor, const struct pool_homes *homes,
                      struct berth_error *err)
{
    if (actor->launcher == NULL)
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED, "see the condition Valid");
    if ((actor->launcher->caps & LAUNCHER_CAP_KEEPS_WARM) == 0)
        return berth_fail(
            err, BERTH_REASON_UNSUPPORTED,
            "the launcher %s cannot keep sandboxes ready, so each claim starts its own",
            actor->launcher->name);
    if (homes->count == 0)
        return berth_fail(err, "Unused",
                          "no runtime can acquire it without Connections, so none is kept ready");
    return 0;
}

void stock_on_users(struct actor *self, void *message)
{
    struct class_actor *actor = actor_state(self);
    const struct sandbox_class *class = actor->class;
    struct reply_to to = ((struct message *)message)->reply_to;
    if (actor->object == NULL) {
        actor_refuse(self, to, BERTH_REASON_GONE, "the class has started again since its review");
        return;
    }
    AUTO(homes_free) struct pool_homes homes = {0};
    struct pool_plan plan = {0};
    berth_error_clear(&actor->excuse);
    if (class != NULL && class->warm > 0) {
        homes = homes_of(class, message, actor->links->plane);
        if (check_pool(actor, &homes, &actor->excuse) == 0)
            plan = (struct pool_plan){class->revision, (size_t) class->warm,
                                      class->startup_timeout_ms, homes.items, homes.count};
    }
    bool is_new = actor->pooled != class;
    class_drop(&actor->pooled);
    actor->pooled = class_hold(class);
    actor->pool_launcher = actor->launcher;
    feed(self, (struct pool_event){POOL_MSG_PLANNED, .plan = &plan}, &(struct occasion){0});
    if (!is_new && class != NULL && class->warm > 0)
        warmth_publish_soon(self);
    else
        warmth_publish(self);
    actor_reply(self, to, NULL);
}

void stock_on_take(struct actor *self, void *message)
{
    const struct class_take *take = message;
    const struct pool_home home = home_in(take->namespace, take->workspace);
    struct occasion occasion = {.asker = take->head.reply_to};
    feed(self, (struct pool_event){POOL_MSG_TAKE, .revision = take->class->revision, .home = &home},
         &occasion);
    actor_reply(self, occasion.asker, NULL);
}

void stock_on_decline(struct actor *self, void *message)
{
    tell(self, POOL_MSG_DECLINED, number_of(self, ((struct class_offer *)message)->name), NULL);
}

static enum pool_msg meaning_of(const struct driver_report *report)
{
    if (report->adopted)
        return POOL_MSG_ADOPTED;
    if (report->ready)
        return POOL_MSG_READY;
    if (report->ended)
        return POOL_MSG_ENDED;
    return berth_error_is(&report->cause, BERTH_REASON_NOT_READY) ? POOL_MSG_WAITING
                                                                  : POOL_MSG_BROKEN;
}

void stock_on_report(struct actor *self, void *message)
{
    const struct class_actor *actor = actor_state(self);
    const struct driver_report *report = message;
    tell(self, meaning_of(report), report->serial - actor->first_number,
         report->cause.reason != NULL ? &report->cause : NULL);
}

void stock_on_over_limit(struct actor *self, void *message)
{
    tell(self, POOL_MSG_BROKEN, number_of(self, ((struct content_over_limit *)message)->directory),
         &(struct berth_error){BERTH_REASON_WORKSPACE_FULL,
                               "its workspace has grown past the class's sizeLimit"});
}

void stock_close(struct actor *self)
{
    struct class_actor *actor = actor_state(self);
    AUTO(pool_effects_free) struct pool_effects effects = pool_close(&actor->pool);
    carry_out(self, &effects, &(struct occasion){0});
    class_drop(&actor->pooled);
    berth_error_clear(&actor->excuse);
}

#include "actors/class/internal.h"
#include "actors/content/content.h"
#include "actors/launcher/choose.h"
#include "actors/launcher/driver.h"
#include "actors/reconciler/review.h"
#include "actors/store/status.h"

/* Between a new spec and its plan, the pool's part would be about the old one. */
void class_publish(struct actor *self)
{
    const struct class_actor *actor = actor_state(self);
    const struct sandbox_class *class = actor->class;
    if (actor->object == NULL || actor->pooled != class)
        return;
    AUTO(conditions_free) struct conditions conditions = {0};
    conditions_merge(&conditions, &actor->conditions, 0);
    conditions_merge(&conditions, &actor->warmth.conditions, 0);
    json_t *fields = json_pack(
        "{s:s*, s:o*}", "revision", class != NULL ? class->revision : NULL, "warm",
        class != NULL && class->warm > 0 ? warm_figures_encode(&actor->warmth.figures) : NULL);
    status_publish_with(self, actor->links->plane->store, actor->object, fields, &conditions);
}

static void judge(struct actor *self)
{
    struct class_actor *actor = actor_state(self);
    AUTO(berth_error_clear) struct berth_error err = {0};
    class_drop(&actor->class);
    conditions_free(&actor->conditions);
    conditions_set(&actor->conditions, "Valid", true, "Valid", "its launcher can start it", 0);
    actor->class = class_decode(actor->object, &err);
    actor->launcher = actor->class != NULL
                          ? launcher_choose(actor->links->plane->launchers, actor->class,
                                            &(struct overrides){0}, &actor->conditions, &err)
                          : NULL;
    if (actor->launcher == NULL)
        conditions_set(&actor->conditions, "Valid", false, err.reason, err.message, 0);
    actor_set_label(self, actor->launcher != NULL ? "Valid" : "Invalid");
}

static void on_review(struct actor *self, void *message)
{
    struct class_actor *actor = actor_state(self);
    const struct review *review = message;
    object_drop(&actor->object);
    actor->object = object_hold(review->object);
    if (actor->class == NULL || !object_same_spec(actor->class->object, review->object))
        judge(self);

    struct reviewed *reviewed = message_new(&reviewed_type);
    reviewed->class = class_hold(actor->class);
    actor_reply(self, review->head.reply_to, reviewed);
}

static void start(struct actor *self, const void *args)
{
    struct class_actor *actor = actor_state(self);
    actor->links = args;
    actor->first_number = actor_random(self);
}

static void stop(struct actor *self)
{
    struct class_actor *actor = actor_state(self);
    stock_close(self);
    object_drop(&actor->object);
    class_drop(&actor->class);
    conditions_free(&actor->conditions);
    conditions_free(&actor->warmth.conditions);
}

static const struct actor_handler handlers[] = {
    {&review_type, on_review},
    {&class_users_type, stock_on_users},
    {&class_take_type, stock_on_take},
    {&class_decline_type, stock_on_decline},
    {&driver_report_type, stock_on_report},
    {&content_over_limit_type, stock_on_over_limit},
    {0},
};

const struct actor_kind class_kind = {
    .name = CLASS_KIND,
    .state_size = sizeof(struct class_actor),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

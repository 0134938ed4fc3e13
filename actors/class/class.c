#include "actors/class/class.h"

#include "actors/launcher/choose.h"
#include "actors/reconciler/plane.h"
#include "actors/reconciler/review.h"
#include "actors/store/status.h"
#include "proto/reasons.h"

struct class_actor {
    const struct plane *plane;
    const struct sandbox_class *class;
};

/* `err` holds why the class could not be read, if it could not. */
static void publish(struct actor *self, const struct object *object, struct berth_error *err)
{
    const struct class_actor *actor = actor_state(self);
    const struct sandbox_class *class = actor->class;
    AUTO(conditions_free) struct conditions conditions = {0};
    conditions_set(&conditions, "Valid", true, "Valid", "its launcher can start it", 0);
    if (class == NULL || launcher_choose(actor->plane->launchers, class, &(struct overrides){0},
                                         &conditions, err) == NULL)
        conditions_set(&conditions, "Valid", false, err->reason, err->message, 0);
    if (class != NULL && class->warm > 0)
        conditions_set(&conditions, "Warm", false, BERTH_REASON_UNSUPPORTED,
                       "this version of berth keeps no sandboxes ready", 0);

    actor_set_label(self, err->reason == NULL ? "Valid" : "Invalid");
    status_publish(self, actor->plane->store, object, class != NULL ? class->revision : NULL,
                   &conditions);
}

static void on_review(struct actor *self, void *message)
{
    struct class_actor *actor = actor_state(self);
    const struct review *review = message;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (actor->class == NULL || !object_same_spec(actor->class->object, review->object)) {
        class_drop(&actor->class);
        actor->class = class_decode(review->object, &err);
    }
    publish(self, review->object, &err);

    struct reviewed *reviewed = message_new(&reviewed_type);
    reviewed->class = class_hold(actor->class);
    actor_reply(self, review->head.reply_to, reviewed);
}

static void on_users(struct actor *self UNUSED, void *message UNUSED)
{
}

static void start(struct actor *self, const void *args)
{
    ((struct class_actor *)actor_state(self))->plane = ((const struct plane_links *)args)->plane;
}

static void stop(struct actor *self)
{
    class_drop(&((struct class_actor *)actor_state(self))->class);
}

const struct actor_kind class_kind = {
    .name = CLASS_KIND,
    .state_size = sizeof(struct class_actor),
    .handlers = (const struct actor_handler[]){{&review_type, on_review},
                                               {&class_users_type, on_users},
                                               {0}},
    .start = start,
    .stop = stop,
};

#include "actors/registry/registry.h"

#include "actors/reconciler/plane.h"
#include "actors/reconciler/review.h"
#include "actors/store/status.h"

#define SANDBOXES_VALID "SandboxesValid"

struct registry_actor {
    const struct plane *plane;
    const struct catalog *catalog;
    const struct class_set *classes; /* That it was resolved against. */
};

static void forget(struct actor *self)
{
    struct registry_actor *actor = actor_state(self);
    catalog_drop(&actor->catalog);
    class_set_drop(&actor->classes);
}

static void resolve(struct actor *self, const struct review *review, struct berth_error *err)
{
    struct registry_actor *actor = actor_state(self);
    if (actor->catalog != NULL && actor->classes == review->classes &&
        object_same_spec(actor->catalog->registry->object, review->object))
        return;
    forget(self);
    AUTO(registry_drop) const struct tool_registry *registry = registry_decode(review->object, err);
    if (registry == NULL)
        return;
    actor->catalog = catalog_resolve(registry, review->classes);
    actor->classes = class_set_hold(review->classes);
}

/* One error that tells of them all, under the first one's reason. */
static void gather_problems(const struct catalog *catalog, struct berth_error *err)
{
    for (size_t i = 0; catalog != NULL && i < catalog->count; i++) {
        const struct berth_error *problem = &catalog->entries[i].problem;
        if (problem->reason != NULL && err->reason == NULL)
            berth_fail_copy(err, problem);
        else if (problem->reason != NULL)
            berth_fail(err, err->reason, "%s; %s", err->message, problem->message);
    }
}

static void on_review(struct actor *self, void *message)
{
    const struct registry_actor *actor = actor_state(self);
    const struct review *review = message;
    AUTO(berth_error_clear) struct berth_error err = {0};
    resolve(self, review, &err);
    gather_problems(actor->catalog, &err);

    AUTO(conditions_free) struct conditions conditions = {0};
    if (err.reason != NULL)
        conditions_set(&conditions, SANDBOXES_VALID, false, err.reason, err.message, 0);
    else
        conditions_set(&conditions, SANDBOXES_VALID, true, "Valid",
                       "every sandbox has its class and ports", 0);
    actor_set_label(self, err.reason == NULL ? "Valid" : "Invalid");
    status_publish(self, actor->plane->store, review->object, NULL, &conditions);

    struct reviewed *reviewed = message_new(&reviewed_type);
    reviewed->catalog = catalog_hold(actor->catalog);
    actor_reply(self, review->head.reply_to, reviewed);
}

static void start(struct actor *self, const void *args)
{
    ((struct registry_actor *)actor_state(self))->plane = ((const struct plane_links *)args)->plane;
}

const struct actor_kind registry_kind = {
    .name = "registry",
    .state_size = sizeof(struct registry_actor),
    .handlers = (const struct actor_handler[]){{&review_type, on_review}, {0}},
    .start = start,
    .stop = forget,
};

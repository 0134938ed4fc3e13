/* A pass reads the configuration from the store and hands it down in stages: policies, classes,
 * Connections, registries, agents, then warm pools. Any change, restart or failure asks for another
 * pass. */
#include "actors/reconciler/reconciler.h"

#include <stdlib.h>

#include "actors/class/class.h"
#include "actors/egress/switchboard.h"
#include "actors/launcher/driver.h"
#include "actors/policy/policy.h"
#include "actors/reconciler/census.h"
#include "actors/reconciler/internal.h"
#include "actors/store/store.h"
#include "proto/resource/admit.h"
#include "runtime/base/backoff.h"

enum {
    ANSWER_MS = 60 * 1000,
    RETRY_FIRST_MS = 20,
    RETRY_MOST_MS = 5000,
    SETTLER_LIMIT = 4096
};

const struct message_type reconciler_settle_type = {"settle", .size = sizeof(struct message)};
const struct wire_type reconciler_settle_wire = {.type = &reconciler_settle_type};

static void advance(struct actor *self);

void pass_note_answer(struct actor *self, const struct berth_error *err)
{
    struct reconciler *reconciler = actor_state(self);
    if (err != NULL)
        berth_fail_copy(&reconciler->failure, err);
    reconciler->outstanding--;
    advance(self);
}

void pass_ask(struct actor *self, struct actor_ref to, void *request, actor_reply_fn *done,
              void *context)
{
    ((struct reconciler *)actor_state(self))->outstanding++;
    actor_ask(self, to, request, ANSWER_MS, done, context);
}

static void (*const stages[])(struct actor *self) = {
    stage_read,        stage_built_ins,  stage_staff,  stage_policies, stage_classes,
    stage_connections, stage_registries, stage_agents, stage_pools,
};

static void answer_settlers(struct actor *self, struct message **settlers,
                            const struct berth_error *err)
{
    for (struct message *settler; (settler = *settlers) != NULL; message_free(settler)) {
        *settlers = settler->next;
        ((struct reconciler *)actor_state(self))->settler_count--;
        if (err != NULL)
            actor_refuse_with(self, settler->reply_to, err);
        else
            actor_reply(self, settler->reply_to, NULL);
    }
}

static void on_pause(struct actor *self, struct actor_timer *timer UNUSED)
{
    advance(self);
}

static void end_pass(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    bool failed = reconciler->failure.reason != NULL;
    answer_settlers(self, &reconciler->settlers, failed ? &reconciler->failure : NULL);
    berth_error_clear(&reconciler->failure);
    reconciler->stage = 0;
    reconciler->again |= failed;
    reconciler->failures = failed ? reconciler->failures + 1 : 0;
    if (failed) {
        int64_t delay_ms = backoff_ms(reconciler->failures, RETRY_FIRST_MS, RETRY_MOST_MS);
        actor_timer_start(self, &reconciler->pause, actor_now(self) + delay_ms, on_pause);
    }
}

/* Runs stages, and passes, until one must wait. */
static void advance(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    while (reconciler->outstanding == 0 && !actor_timer_running(&reconciler->pause)) {
        if (reconciler->stage == COUNT(stages) || reconciler->failure.reason != NULL) {
            end_pass(self);
            continue;
        }
        if (reconciler->stage == 0) {
            if (!reconciler->again)
                return;
            reconciler->again = false;
            reconciler->settlers = mem_take(&reconciler->next_settlers);
        }
        stages[reconciler->stage++](self);
    }
}

static void on_change(struct actor *self, void *message UNUSED)
{
    ((struct reconciler *)actor_state(self))->again = true;
    advance(self);
}

static void on_settle(struct actor *self, void *message)
{
    struct reconciler *reconciler = actor_state(self);
    struct message *settler = message;
    if (reconciler->settler_count == SETTLER_LIMIT) {
        actor_refuse(self, settler->reply_to, BERTH_REASON_OVERLOADED,
                     "too many changes are waiting; try again shortly");
        return;
    }
    reconciler->settler_count++;
    settler->next = reconciler->next_settlers;
    reconciler->next_settlers = actor_keep(self);
    on_change(self, NULL);
}

static void on_census(struct actor *self, void *message)
{
    struct census *census = census_new(self);
    map_each(entry, &((struct reconciler *)actor_state(self))->members) {
        const struct object *object = ((struct member *)entry->value)->object;
        if (member_actor_kind(object->kind) == &class_kind)
            census_add_pool(census, object);
    }
    actor_reply(self, ((struct message *)message)->reply_to, census);
}

static void on_down(struct actor *self, void *message)
{
    struct reconciler *reconciler = actor_state(self);
    if (reconciler->links->policy.id == ((struct actor_down *)message)->actor.id)
        reconciler->policy_monitored = false;
    map_each(entry, &reconciler->members) {
        struct member *member = entry->value;
        if (member->actor.id == ((struct actor_down *)message)->actor.id)
            member->monitored = false;
    }
    on_change(self, NULL);
}

static void start(struct actor *self, const void *args)
{
    struct reconciler *reconciler = actor_state(self);
    reconciler->links = args;
    json_t *given = reconciler->links->plane->built_ins;
    reconciler->built_ins = given != NULL ? json_incref(given) : resource_built_ins();
    members_watch(self);
    on_change(self, NULL);
}

static void stop(struct actor *self)
{
    struct reconciler *reconciler = actor_state(self);
    const struct berth_error stopped = {BERTH_REASON_GONE, "the reconciler has stopped"};
    answer_settlers(self, &reconciler->settlers, &stopped);
    answer_settlers(self, &reconciler->next_settlers, &stopped);
    map_each(entry, &reconciler->members)
        member_free(entry->value);
    map_free(&reconciler->members);
    class_set_drop(&reconciler->classes);
    json_drop(&reconciler->built_ins);
    berth_error_clear(&reconciler->failure);
}

static const struct actor_handler handlers[] = {
    {&store_event_type, on_change},
    {&reconciler_settle_type, on_settle},
    {&census_take_type, on_census},
    {&actor_down_type, on_down},
    {0},
};

static const struct actor_kind reconciler_kind = {
    .name = RECONCILER_KIND,
    .state_size = sizeof(struct reconciler),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref plane_spawn(struct actor_system *system, const struct plane *plane)
{
    struct plane_links *links = mem_zalloc(sizeof *links);
    links->plane = plane;
    if (plane->hub.id != 0)
        links->switchboard = switchboard_spawn(system, plane->hub);
    links->driver = driver_spawn(system, plane->launchers, &plane->env);
    links->policy = policy_spawn(system, plane);
    struct actor_options options = {"main", .supervised = true, .args = links, .free_args = free};
    return actor_system_spawn(system, &reconciler_kind, &options);
}

void plane_stop(struct actor_system *system)
{
    /* The driver goes first, or the claims would have it destroy their sandboxes as they stop. */
    actor_system_end(system, actor_find(system, "launcher", "driver"));
    actor_system_end(system, actor_find(system, RECONCILER_KIND, "main"));
    actor_system_end(system, actor_find(system, POLICY_KIND, POLICY_NAME));
    actor_system_end(system, actor_find(system, SWITCHBOARD_KIND, "main"));
}

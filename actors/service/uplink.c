#include "actors/service/uplink.h"

#include <stdlib.h>

#include "actors/service/pass.h"
#include "actors/service/rights.h"
#include "proto/reasons.h"
#include "runtime/actor/audience.h"
#include "runtime/actor/inspect.h"
#include "runtime/actor/relay.h"
#include "runtime/base/list.h"
#include "runtime/base/text.h"

enum {
    CALL_MS = 60 * 1000,
    WAITING_LIMIT = 4096,
    CONFLICT_LIMIT = 5,            /* The hub may not yet know that the role's last holder died. */
    ANSWER_SIZE_LIMIT = 256 << 20, /* A page of the store's largest objects. */
};

enum course {
    COURSE_NOWHERE,
    COURSE_HERE,
    COURSE_JOIN
};

/* Messages. */

struct watch {
    struct message head;
    struct actor_ref watcher;
};

struct steer {
    struct message head;
    enum course course;
    struct actor_ref dialer; /* An order that has none ends the last dialer, and its link. */
};

/* It is its own answer. */
struct address {
    struct message head;
    char *kind, *name;
    struct actor_ref alias;
};

static void address_clear(struct message *message)
{
    struct address *address = (struct address *)message;
    free(address->kind);
    free(address->name);
}

const struct message_type uplink_state_type = {"uplink.state", sizeof(struct uplink_state),
                                               .urgent = true};
static const struct message_type watch_type = {"uplink.watch", sizeof(struct watch),
                                               .urgent = true};
static const struct message_type steer_type = {"uplink.steer", sizeof(struct steer),
                                               .urgent = true};
static const struct message_type address_type = {"uplink.address", sizeof(struct address),
                                                 address_clear, .urgent = true};

void *uplink_watch(struct actor_ref watcher)
{
    struct watch *watch = message_new(&watch_type);
    watch->watcher = watcher;
    return watch;
}

/* The actor. */

struct waiting {
    struct list_node node;
    struct actor_post *post;
    int64_t until_ms;
};

struct uplink {
    const struct uplink_options *options;
    enum course course;
    struct actor_ref dialer, connection, inspector;
    unsigned conflicts; /* In a row. */
    struct audience watchers;
    struct message *addresses;
    struct list waiting;
    struct actor_timer expiry;
};

static bool is_up(const struct uplink *uplink)
{
    return uplink->course == COURSE_HERE || uplink->connection.id != 0;
}

static struct actor_post *take_first(struct uplink *uplink)
{
    AUTO(mem_free) struct waiting *first = (struct waiting *)uplink->waiting.first;
    list_remove(&uplink->waiting, &first->node);
    return first->post;
}

static void give_up(struct actor *self, struct actor_post *post, const char *reason)
{
    if (post->head.reply_to.actor.id == 0)
        actor_log(self, "dropped a %s, since no reconciler can be reached",
                  post->message->type->name);
    actor_refuse(self, post->head.reply_to, reason, "no reconciler can be reached");
    message_free(post);
}

static void expire(struct actor *self, struct actor_timer *timer)
{
    struct uplink *uplink = actor_state(self);
    for (const struct waiting *first; (first = (struct waiting *)uplink->waiting.first) != NULL;) {
        if (first->until_ms > actor_now(self)) {
            actor_timer_start(self, timer, first->until_ms, expire);
            return;
        }
        give_up(self, take_first(uplink), BERTH_REASON_TIMEOUT);
    }
}

static void pass_on(struct actor *self, struct actor_post *post)
{
    struct uplink *uplink = actor_state(self);
    if (is_up(uplink)) {
        actor_post_pass(self, uplink->connection, post);
    } else if (uplink->waiting.count == WAITING_LIMIT) {
        give_up(self, post, BERTH_REASON_OVERLOADED);
    } else {
        struct waiting *waiting = mem_zalloc(sizeof *waiting);
        *waiting = (struct waiting){.post = post, .until_ms = actor_now(self) + UPLINK_WAIT_MS};
        list_append(&uplink->waiting, &waiting->node);
        expire(self, &uplink->expiry);
    }
}

static void on_post(struct actor *self, void *message UNUSED)
{
    pass_on(self, actor_keep(self));
}

static void on_forward(struct actor *self, void *message)
{
    const struct uplink *uplink = actor_state(self);
    struct actor_forward *forward = message;
    const struct address *address = (struct address *)uplink->addresses;
    while (address->alias.id != forward->alias.id)
        address = (struct address *)address->head.next;
    pass_on(self, actor_post_new(address->kind, address->name, mem_take(&forward->message)));
}

static void on_address(struct actor *self, void *message)
{
    struct uplink *uplink = actor_state(self);
    struct address *address = message;
    struct address *answer = message_new(&address_type);
    answer->alias = address->alias = actor_alias(self);
    actor_reply(self, address->head.reply_to, answer);
    address->head.next = uplink->addresses;
    uplink->addresses = actor_keep(self);
}

static void tell(struct actor *self, struct actor_ref watcher)
{
    struct uplink_state *state = message_new(&uplink_state_type);
    state->up = is_up(actor_state(self));
    actor_send(self, watcher, state);
}

static void on_watch(struct actor *self, void *message)
{
    struct uplink *uplink = actor_state(self);
    struct actor_ref watcher = ((struct watch *)message)->watcher;
    audience_add(&uplink->watchers, self, watcher);
    tell(self, watcher);
}

static void change(struct actor *self, enum course course, struct actor_ref connection)
{
    struct uplink *uplink = actor_state(self);
    uplink->course = course;
    uplink->connection = connection;
    actor_set_label(self, is_up(uplink) ? "up" : "down");
    for (size_t i = 0; i < uplink->watchers.count; i++)
        tell(self, uplink->watchers.members[i]);
    while (is_up(uplink) && uplink->waiting.first != NULL)
        actor_post_pass(self, connection, take_first(uplink));
}

static void on_steer(struct actor *self, void *message)
{
    struct uplink *uplink = actor_state(self);
    const struct steer *steer = message;
    if (steer->dialer.id == 0) {
        actor_system_stop(actor_system_of(self), uplink->dialer);
        change(self, steer->course, (struct actor_ref){0});
    }
    uplink->dialer = steer->dialer;
    actor_reply(self, steer->head.reply_to, NULL);
}

static void on_up(struct actor *self, void *message)
{
    const struct uplink *uplink = actor_state(self);
    struct actor_ref connection = ((struct link_up *)message)->connection;
    if (uplink->course != COURSE_JOIN)
        return;
    actor_monitor(self, connection);
    if (uplink->inspector.id != 0) {
        struct inspect_join *join = message_new(&inspect_join_type);
        join->process = mem_strdup(uplink->options->process);
        join->inspector = uplink->inspector;
        actor_send_named(self, connection, DEBUG_KIND, DEBUG_NAME, join);
    }
    change(self, COURSE_JOIN, connection);
}

static void on_down(struct actor *self, void *message)
{
    const struct uplink *uplink = actor_state(self);
    if (((struct actor_down *)message)->actor.id == uplink->connection.id)
        change(self, COURSE_JOIN, (struct actor_ref){0});
}

/* The connection has logged the cause. */
static void on_ended(struct actor *self, void *message)
{
    struct uplink *uplink = actor_state(self);
    const struct link_ended *ended = message;
    bool conflict = berth_error_is(&ended->cause, BERTH_REASON_CONFLICT);
    uplink->conflicts = conflict ? uplink->conflicts + 1 : 0;
    bool refused = !ended->was_up && !berth_error_is(&ended->cause, BERTH_REASON_GONE) &&
                   !berth_error_is(&ended->cause, BERTH_REASON_TIMEOUT);
    if (!uplink->options->quits_if_refused || (!refused && uplink->conflicts < CONFLICT_LIMIT))
        return;
    actor_log(self, "cannot join: %s", ended->cause.message);
    actor_system_quit(actor_system_of(self), EXIT_FAILURE);
}

static void start(struct actor *self, const void *args)
{
    struct uplink *uplink = actor_state(self);
    uplink->options = args;
    if (uplink->options->process != NULL)
        uplink->inspector = inspector_spawn(self, uplink->options->process);
    actor_set_label(self, "down");
}

static void stop(struct actor *self)
{
    struct uplink *uplink = actor_state(self);
    while (uplink->waiting.first != NULL)
        message_free(take_first(uplink));
    for (struct message *address; (address = uplink->addresses) != NULL; message_free(address))
        uplink->addresses = address->next;
    audience_free(&uplink->watchers);
}

static const struct actor_handler handlers[] = {
    {&actor_post_type, on_post}, {&actor_forward_type, on_forward}, {&link_up_type, on_up},
    {&actor_down_type, on_down}, {&link_ended_type, on_ended},      {&watch_type, on_watch},
    {&steer_type, on_steer},     {&address_type, on_address},       {0},
};

static const struct actor_kind uplink_kind = {"uplink", sizeof(struct uplink), .handlers = handlers,
                                              .start = start, .stop = stop};

/* From outside. */

static void options_free(void *args)
{
    struct uplink_options *options = args;
    mem_free(&options->process);
    free(options);
}

struct actor_ref uplink_spawn(struct actor_system *system, const struct uplink_options *options)
{
    struct uplink_options *copy = mem_zalloc(sizeof *copy);
    *copy = *options;
    copy->process = mem_strdup(options->process);
    const struct actor_options spawn = {role_name(options->role), .args = copy,
                                        .free_args = options_free};
    return actor_system_spawn(system, &uplink_kind, &spawn);
}

struct actor_ref uplink_address(struct actor_system *system, struct actor_ref uplink,
                                const char *kind, const char *name)
{
    struct address *address = message_new(&address_type);
    address->kind = mem_strdup(kind);
    address->name = mem_strdup(name);
    struct message *answer = NULL;
    if (actor_system_call(system, uplink, address, CALL_MS, &answer, NULL) < 0)
        return (struct actor_ref){0};
    struct actor_ref alias = ((struct address *)answer)->alias;
    message_free(answer);
    return alias;
}

static void steer(struct actor_system *system, struct actor_ref uplink, enum course course,
                  struct actor_ref dialer)
{
    struct steer *order = message_new(&steer_type);
    order->course = course;
    order->dialer = dialer;
    actor_system_call(system, uplink, order, CALL_MS, NULL, NULL);
}

int uplink_join(struct actor_system *system, struct actor_ref uplink, enum role role,
                const struct link_options *options, const char *token, struct berth_error *err)
{
    AUTO(mem_free) char *subject = pass_subject(token);
    AUTO(mem_free) char *own_pass = subject == NULL ? pass_make(token, role_name(role)) : NULL;
    AUTO(link_role_free) struct link_role hub = {0};
    rights_of_hub(role, &hub);
    struct link_options own = *options;
    own.owner = uplink;
    own.size_limit = ANSWER_SIZE_LIMIT;

    steer(system, uplink, COURSE_JOIN, (struct actor_ref){0});
    struct actor_ref dialer =
        link_dial(system, &own, subject != NULL ? token : own_pass, &hub, err);
    if (dialer.id == 0)
        return -1;
    steer(system, uplink, COURSE_JOIN, dialer);
    return 0;
}

void uplink_lead_here(struct actor_system *system, struct actor_ref uplink)
{
    steer(system, uplink, COURSE_HERE, (struct actor_ref){0});
}

void uplink_lead_nowhere(struct actor_system *system, struct actor_ref uplink)
{
    steer(system, uplink, COURSE_NOWHERE, (struct actor_ref){0});
}

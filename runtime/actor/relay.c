/* An alias is a child that does nothing, with a mailbox that has no room. */
#include <assert.h>

#include "runtime/actor/internal.h"

static void forward_clear(struct message *message)
{
    message_free(((struct actor_forward *)message)->message);
}

const struct message_type actor_forward_type = {"forward", sizeof(struct actor_forward),
                                                .clear = forward_clear};
static const struct actor_kind alias_kind = {.name = "alias"};

struct actor_ref alias_host(struct actor *actor, const struct message *message)
{
    return (struct actor_ref){message->type != &life_monitor_type ? COUNT_GET(&actor->host) : 0};
}

struct message *alias_wrap(struct actor_ref alias, struct message *message)
{
    struct actor_forward *forward = message_new(&actor_forward_type);
    forward->head.reply_to = message->reply_to;
    forward->alias = alias;
    forward->message = message;
    return &forward->head;
}

static struct actor *own_alias(struct actor *self, struct actor_ref ref)
{
    struct actor *alias = actor_at(self->worker->system, ref);
    assert(alias != NULL && alias->parent == self);
    return alias;
}

struct actor_ref actor_alias(struct actor *self)
{
    struct actor_ref ref = actor_spawn(self, &alias_kind, &(struct actor_options){.child = true});
    struct actor *alias = own_alias(self, ref);
    alias->host = actor_self(self).id;
    actor_set_full(alias, true);
    return ref;
}

void actor_alias_end(struct actor *self, struct actor_ref alias)
{
    life_end(own_alias(self, alias));
}

void actor_alias_restart(struct actor *self, struct actor_ref alias)
{
    struct actor *actor = own_alias(self, alias);
    life_notify_monitors(actor);
    for (struct message *monitor; (monitor = mail_next(actor)) != NULL;)
        mail_bounce(self->worker->system, self->worker, monitor, ACTOR_GONE);
}

void actor_set_full(struct actor *self, bool full)
{
    atomic_store_explicit(&self->mailbox.limit, full ? 0 : mailbox_limit_of(self->kind),
                          memory_order_relaxed);
}

bool actor_exists(const struct actor *self, struct actor_ref other)
{
    return actor_at(self->worker->system, other) != NULL;
}

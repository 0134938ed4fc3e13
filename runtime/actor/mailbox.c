/* Delivery. A message for an actor on the sender's thread goes straight into its mailbox; any
 * other goes by way of the receiving thread's inbox. Both keep the order of cause and effect. */
#include "runtime/actor/internal.h"
#include "runtime/actor/post.h"

static bool is_full(struct mailbox *mailbox)
{
    return COUNT_GET(&mailbox->depth) + COUNT_GET(&mailbox->inbound) >= COUNT_GET(&mailbox->limit);
}

static bool passes_limit(const struct message *message)
{
    if (message->type == &actor_forward_type)
        return passes_limit(((const struct actor_forward *)message)->message);
    if (message->type == &actor_post_type)
        return passes_limit(((const struct actor_post *)message)->message);
    return message->type->urgent || message_is_answer(message);
}

void mail_enqueue(struct actor *actor, struct message *message)
{
    struct mailbox *mailbox = &actor->mailbox;
    message->next = NULL;
    *(mailbox->first != NULL ? &mailbox->last->next : &mailbox->first) = message;
    mailbox->last = message;

    COUNT_ADD(&mailbox->depth, 1);
    if (COUNT_GET(&mailbox->depth) > COUNT_GET(&mailbox->peak))
        COUNT_ADD(&mailbox->peak, 1);
    schedule(actor);
}

static void post(struct actor *actor, struct message *message)
{
    struct worker *worker = actor->worker;
    atomic_fetch_add_explicit(&actor->mailbox.inbound, 1, memory_order_relaxed);

    struct message *top = atomic_load_explicit(&worker->inbox, memory_order_relaxed);
    do
        message->next = top;
    while (!atomic_compare_exchange_weak_explicit(&worker->inbox, &top, message,
                                                  memory_order_release, memory_order_relaxed));
    if (top == NULL)
        pool_knock(worker);
}

static inline void deliver(struct actor_system *system, struct worker *from, struct actor *actor,
                           struct message *message)
{
    if (system->sim != NULL && sim_intercept(system->sim, message))
        return;
    if (actor->worker == from || system->sim != NULL)
        mail_enqueue(actor, message);
    else
        post(actor, message);
}

enum actor_delivery mail_send(struct actor_system *system, struct worker *from, struct actor_ref to,
                              struct message *message)
{
    struct actor *actor = actor_at(system, to);
    message->to = to;
    if (actor == NULL) {
        mail_bounce(system, from, message, ACTOR_GONE);
        return ACTOR_GONE;
    }
    if (is_full(
            &actor->mailbox)) { /* As an alias's always is, so that nobody else pays for them. */
        struct actor_ref host = alias_host(actor, message);
        if (host.id != 0)
            return mail_send(system, from, host, alias_wrap(to, message));
        if (!passes_limit(message)) {
            atomic_fetch_add_explicit(&actor->mailbox.dropped, 1, memory_order_relaxed);
            mail_bounce(system, from, message, ACTOR_FULL);
            return ACTOR_FULL;
        }
    }
    deliver(system, from, actor, message);
    return ACTOR_SENT;
}

bool actor_offer(struct actor *self, struct actor_ref to, void *message)
{
    struct actor_system *system = self->worker->system;
    struct actor *actor = actor_at(system, to);
    struct actor_ref host = actor != NULL ? alias_host(actor, message) : (struct actor_ref){0};
    if (host.id != 0)
        actor = actor_at(system, host);
    if (actor == NULL) {
        mail_bounce(system, self->worker, message, ACTOR_GONE);
        return true;
    }
    if (is_full(&actor->mailbox))
        return false;

    struct message *head = host.id != 0 ? alias_wrap(to, message) : message;
    head->to = host.id != 0 ? host : to;
    deliver(system, self->worker, actor, head);
    return true;
}

void mail_bounce(struct actor_system *system, struct worker *from, struct message *message,
                 enum actor_delivery why)
{
    if (message->type == &life_monitor_type) {
        life_notify(system, from, message);
        return;
    }
    if (why == ACTOR_FULL)
        ask_refuse(system, from, message->reply_to, BERTH_REASON_OVERLOADED,
                   "a mailbox is full; try again shortly");
    else
        ask_refuse(system, from, message->reply_to, BERTH_REASON_GONE, "the actor is gone");
    message_free(message);
}

void mail_collect(struct worker *worker)
{
    if (atomic_load_explicit(&worker->inbox, memory_order_relaxed) == NULL)
        return;
    struct message *newest = atomic_exchange_explicit(&worker->inbox, NULL, memory_order_acquire);
    struct message *oldest = NULL;
    while (newest != NULL) {
        struct message *message = newest;
        newest = message->next;
        message->next = oldest;
        oldest = message;
    }

    while (oldest != NULL) {
        struct message *message = oldest;
        oldest = message->next;
        struct actor *actor = slot_of(worker->system, message->to);
        if (atomic_load_explicit(&actor->id, memory_order_acquire) == message->to.id)
            mail_enqueue(actor, message);
        else
            mail_bounce(worker->system, worker, message, ACTOR_GONE);
        atomic_fetch_sub_explicit(&actor->mailbox.inbound, 1, memory_order_relaxed);
    }
}

struct message *mail_next(struct actor *actor)
{
    struct message *message = actor->mailbox.first;
    if (message != NULL) {
        actor->mailbox.first = message->next;
        message->next = NULL;
        COUNT_ADD(&actor->mailbox.depth, -1U);
    }
    return message;
}

enum actor_delivery actor_send(struct actor *self, struct actor_ref to, void *message)
{
    return mail_send(self->worker->system, self->worker, to, message);
}

enum actor_delivery actor_system_send(struct actor_system *system, struct actor_ref to,
                                      void *message)
{
    return mail_send(system, NULL, to, message);
}

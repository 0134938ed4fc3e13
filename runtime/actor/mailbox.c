/* Delivery. A message for an actor on the sender's thread goes straight into its mailbox; any
 * other goes by way of the receiving thread's inbox. Both keep the order of cause and effect.
 *
 * An empty inbox holds NULL if its thread may be asleep, and the first sender then knocks. While
 * the thread is running actors it holds `lookout` instead, which saves that system call. */
#include "runtime/actor/internal.h"
#include "runtime/actor/post.h"

static bool is_full(struct mailbox *mailbox)
{
    return mailbox_depth(mailbox) >= COUNT_GET(&mailbox->limit);
}

static bool passes_limit(const struct message *message)
{
    if (message->type == &actor_forward_type)
        return passes_limit(((const struct actor_forward *)message)->message);
    if (message->type == &actor_post_type)
        return passes_limit(((const struct actor_post *)message)->message);
    return message->type->urgent || message_is_answer(message);
}

static void append(struct actor *actor, struct message *message)
{
    struct mailbox *mailbox = &actor->mailbox;
    message->next = NULL;
    *(mailbox->first != NULL ? &mailbox->last->next : &mailbox->first) = message;
    mailbox->last = message;

    if (++mailbox->length > COUNT_GET(&mailbox->peak))
        COUNT_ADD(&mailbox->peak, 1);
    schedule(actor);
}

/* See schedule_relieve. */
static void count_crowding(struct actor *actor)
{
    if (actor->mailbox.length > TURN_MESSAGES) {
        actor->worker->crowded = actor;
        actor->worker->crowding++;
    }
}

void mail_enqueue(struct actor *actor, struct message *message)
{
    COUNT_ADD(&actor->mailbox.balance, 1);
    append(actor, message);
    count_crowding(actor);
}

static void post(struct actor *actor, struct message *message)
{
    struct worker *worker = actor->worker;
    atomic_fetch_add_explicit(&actor->mailbox.posted, 1, memory_order_relaxed);

    /* A guess, since to read it first would fetch its cache line twice. */
    struct message *top = &worker->lookout;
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
    /* An alias's mailbox is always full, so that nobody else pays for them. */
    if (is_full(&actor->mailbox)) {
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

bool mail_has_come(const struct worker *worker)
{
    return atomic_load_explicit(&worker->inbox, memory_order_relaxed) != worker->no_mail;
}

/* Empties the inbox. Returns its messages, oldest first. */
static struct message *take_inbox(struct worker *worker)
{
    struct message *newest =
        atomic_exchange_explicit(&worker->inbox, worker->no_mail, memory_order_acquire);
    struct message *oldest = NULL;
    while (newest != NULL && newest != &worker->lookout) {
        struct message *message = newest;
        newest = message->next;
        message->next = oldest;
        oldest = message;
    }
    return oldest;
}

void mail_collect(struct worker *worker)
{
    struct message *next = mail_has_come(worker) ? take_inbox(worker) : NULL;
    while (next != NULL) {
        struct message *message = next;
        next = message->next;
        struct actor *actor = slot_of(worker->system, message->to);
        if (atomic_load_explicit(&actor->id, memory_order_acquire) == message->to.id) {
            append(actor, message);
            /* Its sender gives up no turn here, so relief would be at the neighbours' cost. */
            if (worker->first == worker->last)
                count_crowding(actor);
        } else {
            COUNT_ADD(&actor->mailbox.balance, -1U);
            mail_bounce(worker->system, worker, message, ACTOR_GONE);
        }
    }
}

void mail_watch(struct worker *worker, bool watching)
{
    worker->no_mail = watching ? &worker->lookout : NULL;
    mail_collect(worker);
}

struct message *mail_next(struct actor *actor)
{
    struct message *message = actor->mailbox.first;
    if (message != NULL) {
        actor->mailbox.first = message->next;
        message->next = NULL;
        actor->mailbox.length--;
        COUNT_ADD(&actor->mailbox.balance, -1U);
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

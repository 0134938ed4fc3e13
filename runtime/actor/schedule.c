/* A thread's run queue, and one actor's turn. */
#include <assert.h>
#include <sys/param.h>

#include "runtime/actor/internal.h"

enum {
    RELIEF_HOPS = 4 /* Bounded, since actors may crowd each other in a circle. */
};

void schedule(struct actor *actor)
{
    struct worker *worker = actor->worker;
    if (actor->queued || actor->life == LIFE_WAITING)
        return;
    actor->queued = true;
    actor->next = NULL;
    *(worker->first != NULL ? &worker->last->next : &worker->first) = actor;
    worker->last = actor;
    if (!worker->awake)
        pool_wake(worker);
}

struct actor *schedule_take(struct worker *worker, size_t position)
{
    struct actor *before = NULL;
    struct actor **link = &worker->first;
    for (; position > 0; position--) {
        before = *link;
        link = &before->next;
    }
    struct actor *actor = *link;
    *link = actor->next;
    if (worker->last == actor)
        worker->last = before;
    return actor;
}

static void handle(struct actor *actor, struct message *message)
{
    const struct actor_handler *handler = actor->kind->handlers;
    for (; handler != NULL && handler->type != NULL; handler++) {
        if (handler->type == message->type) {
            handler->handle(actor, message);
            return;
        }
    }
    if (life_handle(actor, message))
        return;
    if (handler != NULL && handler->handle != NULL) /* The table's end takes any other type. */
        handler->handle(actor, message);
    else
        actor_refuse(actor, message->reply_to, BERTH_REASON_INTERNAL, "a %s actor takes no %s",
                     actor->kind->name, message->type->name);
}

static void dispatch(struct actor *actor, struct message *message)
{
    struct worker *worker = actor->worker;
    if (message->type == &life_wake_type) {
        message_free(message);
        return;
    }
    COUNT_ADD(&actor->mailbox.processed, 1);
    if (message->type != &actor_trace_type) /* Or a traced listener would feed itself. */
        trace_event(actor, "receive", message->type->name);

    worker->current = message;
    if (message_is_answer(message))
        ask_answered(actor, message);
    else
        handle(actor, message);
    if (worker->current != NULL)
        message_free(worker->current);
    worker->current = NULL;
}

static bool can_handle(const struct actor *actor)
{
    return actor->life == LIFE_RUNNING && actor->mailbox.first != NULL;
}

/* Stops early once it has added a turn's worth to long mailboxes. Returns how many it handled. */
static unsigned handle_some(struct actor *actor, unsigned most)
{
    const struct worker *worker = actor->worker;
    unsigned handled = 0;
    for (; handled < most && worker->crowding < TURN_MESSAGES && can_handle(actor); handled++)
        dispatch(actor, mail_next(actor));
    return handled;
}

unsigned schedule_turn(struct actor *actor, unsigned most)
{
    actor->worker->crowding = 0;
    if (actor->life == LIFE_NEW)
        life_start(actor);
    unsigned handled = handle_some(actor, most);
    if (actor->life != LIFE_RUNNING)
        life_settle(actor);

    actor->queued = false;
    if (actor->life == LIFE_OVER)
        slot_release(actor);
    else if (actor->mailbox.first != NULL)
        schedule(actor);
    return handled;
}

/* The actor keeps its place in the run queue, and an exit or failure is settled there. */
unsigned schedule_relieve(struct worker *worker, unsigned most)
{
    unsigned handled = 0;
    for (int hop = 0; hop < RELIEF_HOPS && worker->crowding > 0 && worker->crowded != NULL; hop++) {
        unsigned owed = MIN(worker->crowding, most - handled);
        worker->crowding = 0;
        handled += handle_some(worker->crowded, owed);
    }
    return handled;
}

void *actor_keep(struct actor *self)
{
    struct message *message = self->worker->current;
    assert(message != NULL);
    self->worker->current = NULL;
    return message;
}

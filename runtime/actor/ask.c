/* Requests and their answers. An open ask is a timer with a place in its thread's table; an
 * answer names that place and a serial number, so a late one finds nothing. */
#include <stdlib.h>

#include "runtime/actor/internal.h"

struct actor_ask {
    struct actor_timer deadline;
    struct actor *asker;
    uint64_t id;
    const char *request; /* Its type's name. */
    actor_reply_fn *done;
    void *context;
};

struct refusal {
    struct message head;
    struct berth_error error;
};

static void refusal_clear(struct message *message)
{
    berth_error_clear(&((struct refusal *)message)->error);
}

static const struct message_type ack_type = {"ack", .size = sizeof(struct message)};
static const struct message_type refusal_type = {"refusal", sizeof(struct refusal),
                                                 .clear = refusal_clear};

static uint64_t table_add(struct ask_table *table, struct actor_ask *ask)
{
    if (table->vacant_count == 0) {
        uint32_t count = table->count * 2 + 16;
        table->slots = mem_resize(table->slots, count, sizeof *table->slots);
        table->vacant = mem_resize(table->vacant, count, sizeof *table->vacant);
        for (; table->count < count; table->count++) {
            table->slots[table->count] = NULL;
            table->vacant[table->vacant_count++] = table->count;
        }
    }
    uint32_t index = table->vacant[--table->vacant_count];
    table->slots[index] = ask;
    table->serial = table->serial % UINT32_MAX + 1;
    return (uint64_t)table->serial << 32 | index;
}

void actor_ask_cancel(struct actor_ask *ask)
{
    if (ask == NULL)
        return;
    struct ask_table *table = &ask->asker->worker->asks;
    table->slots[(uint32_t)ask->id] = NULL;
    table->vacant[table->vacant_count++] = (uint32_t)ask->id;
    actor_timer_stop(&ask->deadline);
    free(ask);
}

static void complete(struct actor_ask *ask, void *reply, const struct berth_error *err)
{
    struct actor_ask closed = *ask;
    actor_ask_cancel(ask);
    closed.done(closed.asker, closed.context, reply, err);
}

static void on_deadline(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct actor_ask *ask = CONTAINER_OF(timer, struct actor_ask, deadline);
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_TIMEOUT, "no answer to %s in time", ask->request);
    complete(ask, NULL, &err);
}

struct actor_ask *ask_open(struct actor *self, struct message *head, int64_t timeout_ms,
                           actor_reply_fn *done, void *context)
{
    struct actor_ask *ask = mem_zalloc(sizeof *ask);
    ask->asker = self;
    ask->id = table_add(&self->worker->asks, ask);
    ask->request = head->type->name;
    ask->done = done;
    ask->context = context;
    actor_timer_start(self, &ask->deadline, actor_now(self) + timeout_ms, on_deadline);

    head->reply_to = (struct reply_to){actor_self(self), ask->id};
    return ask;
}

struct actor_ask *actor_ask(struct actor *self, struct actor_ref to, void *request,
                            int64_t timeout_ms, actor_reply_fn *done, void *context)
{
    struct actor_ask *ask = ask_open(self, request, timeout_ms, done, context);
    actor_send(self, to, request);
    return ask;
}

bool actor_error_is_undecided(const struct berth_error *err)
{
    return berth_error_is(err, BERTH_REASON_OVERLOADED) || berth_error_is(err, BERTH_REASON_GONE) ||
           berth_error_is(err, BERTH_REASON_TIMEOUT);
}

struct actor_ask *ask_of(struct actor_timer *timer)
{
    return timer->fire == on_deadline ? CONTAINER_OF(timer, struct actor_ask, deadline) : NULL;
}

void ask_answered(struct actor *self, struct message *answer)
{
    const struct ask_table *table = &self->worker->asks;
    uint64_t id = answer->reply_to.ask;
    struct actor_ask *ask = (uint32_t)id < table->count ? table->slots[(uint32_t)id] : NULL;
    if (ask == NULL || ask->id != id || ask->asker != self)
        return;

    answer->reply_to = (struct reply_to){0};
    if (answer->type == &refusal_type)
        complete(ask, NULL, &((struct refusal *)answer)->error);
    else
        complete(ask, answer->type != &ack_type ? answer : NULL, NULL);
}

static void send_answer(struct actor_system *system, struct worker *from, struct reply_to to,
                        struct message *answer)
{
    answer->reply_to = (struct reply_to){.ask = to.ask};
    mail_send(system, from, to.actor, answer);
}

void ask_refuse(struct actor_system *system, struct worker *from, struct reply_to to,
                const char *reason, const char *message)
{
    if (to.actor.id == 0)
        return;
    struct refusal *refusal = message_new(&refusal_type);
    berth_fail(&refusal->error, reason, "%s", message);
    send_answer(system, from, to, &refusal->head);
}

void actor_reply(struct actor *self, struct reply_to to, void *reply)
{
    send_answer(self->worker->system, self->worker, to,
                reply != NULL ? reply : message_new(&ack_type));
}

void actor_refuse(struct actor *self, struct reply_to to, const char *reason, const char *format,
                  ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *message = mem_vformat(format, args);
    va_end(args);
    ask_refuse(self->worker->system, self->worker, to, reason, message);
}

void actor_refuse_with(struct actor *self, struct reply_to to, const struct berth_error *err)
{
    ask_refuse(self->worker->system, self->worker, to, err->reason, err->message);
}

/* What a program's actor can do. */
#include "tools/library/actor.h"

#include <stdlib.h>

#include "runtime/base/text.h"

#define REASON_UNANSWERED "Unanswered"

struct ask {
    struct list_node link;
    struct actor_ask *inner;
    berth_reply_fn *done;
    void *context;
};

struct timer {
    struct actor_timer inner;
    uint64_t number;
    berth_receive_fn *fire;
    struct parcel *parcel;
};

void *berth_actor_state(const struct berth_actor *self)
{
    return self->state;
}

berth_address berth_actor_address(const struct berth_actor *self)
{
    return actor_self(self->inner).id;
}

struct berth_system *berth_actor_system(const struct berth_actor *self)
{
    return self->system;
}

enum berth_delivery berth_actor_send(struct berth_actor *self, berth_address to, void *message)
{
    return delivery_of(actor_send(self->inner, (struct actor_ref){to}, parcel_take(message)));
}

/* Requests. */

static struct reply_to take_asker(struct parcel *request)
{
    struct reply_to to = request->head.reply_to;
    request->head.reply_to = (struct reply_to){0};
    return to;
}

/* For a parcel that is dropped or put to another use, so that no asker waits for its deadline. */
static void leave_unanswered(struct berth_actor *self, struct parcel *parcel)
{
    if (parcel != NULL && parcel->head.reply_to.actor.id != 0)
        actor_refuse(self->inner, take_asker(parcel),
                     self->stopping ? BERTH_REASON_GONE : REASON_UNANSWERED,
                     "the %s actor did not answer %s", self->kind.name, parcel->type->name);
}

/* Takes `parcel`, which may be NULL, and lends it to `receive`, which may be too. */
static void lend(struct berth_actor *self, berth_receive_fn *receive, struct parcel *parcel)
{
    if (parcel != NULL)
        parcel->loan = &parcel;
    if (receive != NULL)
        receive(self, parcel != NULL ? parcel->payload : NULL);
    leave_unanswered(self, parcel);
    message_free(parcel);
}

void library_actor_receive(struct berth_actor *self, struct parcel *parcel)
{
    if (parcel->work == NULL) {
        lend(self, self->kind.receive, parcel);
    } else if (list_holds(&self->jobs, &parcel->job)) {
        list_remove(&self->jobs, &parcel->job);
        parcel->work = NULL;
        lend(self, parcel->worked, parcel);
    } else {
        message_free(parcel); /* It was in the mailbox when the actor failed. */
    }
}

static void on_answer(struct actor *inner, void *context, void *reply,
                      const struct berth_error *err)
{
    struct berth_actor *self = library_actor_of(inner);
    AUTO(mem_free) struct ask *ask = context;
    list_remove(&self->asks, &ask->link);

    struct parcel *parcel = parcel_is(reply) ? actor_keep(inner) : NULL;
    if (parcel != NULL)
        parcel->loan = &parcel;
    ask->done(self, ask->context, parcel != NULL ? parcel->payload : NULL, err);
    message_free(parcel);
}

void berth_actor_ask(struct berth_actor *self, berth_address to, void *request, uint32_t timeout_ms,
                     berth_reply_fn *done, void *context)
{
    struct ask *ask = mem_zalloc(sizeof *ask);
    *ask = (struct ask){.done = done, .context = context};
    list_append(&self->asks, &ask->link);
    leave_unanswered(self, parcel_of(request));
    ask->inner = actor_ask(self->inner, (struct actor_ref){to}, parcel_take(request), timeout_ms,
                           on_answer, ask);
}

void berth_actor_reply(struct berth_actor *self, void *request, void *reply)
{
    struct reply_to asker = take_asker(parcel_of(request));
    leave_unanswered(self, parcel_of(reply));
    actor_reply(self->inner, asker, parcel_take(reply));
}

void berth_actor_refuse(struct berth_actor *self, void *request, const char *reason,
                        const char *message)
{
    actor_refuse(self->inner, take_asker(parcel_of(request)), reason, "%s", message);
}

/* Timers and work. */

static struct timer *take_timer(struct berth_actor *self, uint64_t number)
{
    return map_remove(&self->timers, text_decimal(number).text);
}

static void on_due(struct actor *inner, struct actor_timer *due)
{
    struct berth_actor *self = library_actor_of(inner);
    AUTO(mem_free)
    struct timer *timer = take_timer(self, CONTAINER_OF(due, struct timer, inner)->number);
    lend(self, timer->fire, timer->parcel);
}

uint64_t berth_actor_after(struct berth_actor *self, uint32_t delay_ms, berth_receive_fn *fire,
                           void *message)
{
    struct timer *timer = mem_zalloc(sizeof *timer);
    *timer = (struct timer){
        .number = ++self->timers_started, .fire = fire, .parcel = parcel_take(message)};
    map_put(&self->timers, text_decimal(timer->number).text, timer);
    /* The clock drops the part of a millisecond that has passed. */
    actor_timer_start(self->inner, &timer->inner, actor_now(self->inner) + delay_ms + 1, on_due);
    return timer->number;
}

bool berth_actor_cancel(struct berth_actor *self, uint64_t timer)
{
    AUTO(mem_free) struct timer *found = take_timer(self, timer);
    if (found == NULL)
        return false;
    actor_timer_stop(&found->inner);
    leave_unanswered(self, found->parcel);
    message_free(found->parcel);
    return true;
}

static void run_work(void *job)
{
    struct parcel *parcel = job;
    parcel->work(parcel->payload);
}

void berth_actor_work(struct berth_actor *self, void (*work)(void *message), berth_receive_fn *done,
                      void *message)
{
    struct parcel *parcel = parcel_take(message);
    parcel->work = work;
    parcel->worked = done;
    list_append(&self->jobs, &parcel->job);
    actor_work(self->inner, run_work, parcel);
}

/* Ending, and being seen. */

void library_actor_abandon(struct berth_actor *self)
{
    list_each(node, &self->asks) {
        struct ask *ask = CONTAINER_OF(node, struct ask, link);
        actor_ask_cancel(ask->inner);
        free(ask);
    }
    self->asks = (struct list){0};
    list_each(node, &self->jobs) {
        list_remove(&self->jobs, node);
        leave_unanswered(self, CONTAINER_OF(node, struct parcel, job));
    }
    map_each(entry, &self->timers)
        berth_actor_cancel(self, ((struct timer *)entry->value)->number);
    map_free(&self->timers);
}

void berth_actor_monitor(struct berth_actor *self, berth_address other)
{
    actor_monitor(self->inner, (struct actor_ref){other});
}

void berth_actor_exit(struct berth_actor *self)
{
    if (!self->stopping)
        actor_exit(self->inner);
}

void berth_actor_fail(struct berth_actor *self, const char *why)
{
    AUTO(berth_error_clear) struct berth_error cause = {0};
    berth_fail(&cause, BERTH_REASON_INTERNAL, "%s", why);
    if (!self->stopping)
        actor_fail(self->inner, &cause);
}

void berth_actor_label(struct berth_actor *self, const char *label)
{
    actor_set_label(self->inner, label);
}

void berth_actor_log(struct berth_actor *self, const char *line)
{
    actor_log(self->inner, "%s", line);
}

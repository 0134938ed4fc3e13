/* A request from outside the system, made by an actor that lives for just that long. */
#include "runtime/actor/internal.h"
#include "runtime/actor/sim.h"

struct call {
    struct actor_system *system;
    struct actor_ref to;
    struct message *request, *reply;
    int64_t timeout_ms;
    struct berth_error error;
    bool over; /* Under the system's lock. */
};

static void on_answer(struct actor *self, void *context, void *reply, const struct berth_error *err)
{
    struct call *call = context;
    berth_error_clear(&call->error);
    if (err != NULL)
        berth_fail_copy(&call->error, err);
    else if (reply != NULL)
        call->reply = actor_keep(self);
    actor_exit(self);
}

static void start(struct actor *self, const void *args)
{
    struct call *call = (struct call *)args;
    actor_ask(self, call->to, mem_take(&call->request), call->timeout_ms, on_answer, call);
}

static void finish(void *args)
{
    struct call *call = args;
    struct actor_system *system = call->system;
    pthread_mutex_lock(&system->lock);
    call->over = true;
    pthread_cond_broadcast(&system->changed);
    pthread_mutex_unlock(&system->lock);
}

static const struct actor_kind caller_kind = {.name = "caller", .start = start};

int actor_system_call(struct actor_system *system, struct actor_ref to, void *request,
                      int64_t timeout_ms, struct message **reply, struct berth_error *err)
{
    struct call call = {system, to, request, .timeout_ms = timeout_ms};
    berth_fail(&call.error, BERTH_REASON_GONE, "the system has stopped");
    actor_system_spawn(system, &caller_kind,
                       &(struct actor_options){.args = &call, .free_args = finish});

    while (system->sim != NULL && !call.over)
        actor_sim_step(system, INT64_MAX);
    pthread_mutex_lock(&system->lock);
    while (!call.over)
        pthread_cond_wait(&system->changed, &system->lock);
    pthread_mutex_unlock(&system->lock);

    if (reply != NULL)
        *reply = mem_take(&call.reply);
    message_free(call.reply);
    message_free(call.request);
    int result = call.error.reason != NULL ? berth_fail_copy(err, &call.error) : 0;
    berth_error_clear(&call.error);
    return result;
}

void actor_system_end(struct actor_system *system, struct actor_ref actor)
{
    static const struct message_type probe_type = {"probe", sizeof(struct message), .urgent = true};
    actor_system_stop(system, actor);
    /* It is refused when the actor is gone. */
    actor_system_call(system, actor, message_new(&probe_type), INT32_MAX, NULL, NULL);
}

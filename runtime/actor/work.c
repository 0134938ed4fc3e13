/* Blocking work, in libuv's work pool. */
#include <stdlib.h>

#include "runtime/actor/internal.h"
#include "runtime/base/c_locale.h"

void work_finish(struct work *work)
{
    struct actor_system *system = work->worker->system;
    struct actor *actor = slot_of(system, work->actor);
    if (COUNT_GET(&actor->id) == work->actor.id && actor->restarts == work->restarts)
        mail_enqueue(actor, work->job);
    else
        message_free(work->job); /* Whoever began it has stopped. */
    free(work);
}

static void on_work(uv_work_t *request)
{
    struct work *work = CONTAINER_OF(request, struct work, request);
    AUTO(c_locale_leave) locale_t before = c_locale_enter();
    work->run(work->job);
}

static void on_worked(uv_work_t *request, int status UNUSED)
{
    work_finish(CONTAINER_OF(request, struct work, request));
}

void actor_work(struct actor *self, void (*work)(void *job), void *job)
{
    struct work *item = mem_zalloc(sizeof *item);
    item->worker = self->worker;
    item->actor = actor_self(self);
    item->restarts = self->restarts;
    item->run = work;
    item->job = job;

    struct sim *sim = self->worker->system->sim;
    if (sim != NULL)
        sim_work(sim, item);
    else
        uv_queue_work(actor_loop(self), &item->request, on_work, on_worked);
}

#include "runtime/actor/sim.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/actor/internal.h"

/* Something that was put off. Exactly one of the pointers is set. */
struct delayed {
    struct list_node link;
    int64_t due_ms;
    struct actor *stalled;
    struct message *repeated;
    struct work *work;
};

struct sim {
    struct worker *worker;
    struct rng rng;
    struct actor_faults faults;
    struct list delayed; /* By due_ms. */
    int64_t now_ms;
    uint64_t digest;
};

struct actor_system *actor_sim_new(const struct actor_system_options *options, uint64_t seed,
                                   int64_t start_ms)
{
    struct actor_system *system = system_new(options, 1);
    struct sim *sim = system->sim = mem_zalloc(sizeof *sim);
    sim->worker = system->pool[0];
    sim->rng.state = seed;
    sim->worker->rng.state = rng_next(&sim->rng);
    sim->now_ms = start_ms;
    return system;
}

void actor_sim_set_faults(struct actor_system *system, const struct actor_faults *faults)
{
    system->sim->faults = *faults;
}

static bool chance(struct sim *sim, unsigned thousandths)
{
    return thousandths > 0 && rng_below(&sim->rng, 1000) < thousandths;
}

static struct delayed *due_first(const struct sim *sim)
{
    return (struct delayed *)sim->delayed.first;
}

static struct delayed *put_off(struct sim *sim)
{
    /* Mostly short, now and then as long as is allowed. */
    int64_t longest_ms = sim->faults.longest_delay_ms >> rng_below(&sim->rng, 10);
    struct delayed *item = mem_zalloc(sizeof *item);
    item->due_ms = sim->now_ms + rng_below(&sim->rng, (uint32_t)longest_ms + 1);

    struct list_node *after = sim->delayed.last;
    while (after != NULL && ((struct delayed *)after)->due_ms > item->due_ms)
        after = after->prev;
    list_insert(&sim->delayed, after, &item->link);
    return item;
}

bool sim_intercept(struct sim *sim, struct message *message)
{
    if (message->reply_to.ask != 0 && chance(sim, sim->faults.lose)) {
        message_free(message);
        return true;
    }
    if (message->type->repeat != NULL && chance(sim, sim->faults.repeat)) {
        struct message *copy = memcpy(message_new(message->type), message, message->type->size);
        message->type->repeat(copy);
        put_off(sim)->repeated = copy;
    }
    return false;
}

void sim_work(struct sim *sim, struct work *work)
{
    put_off(sim)->work = work;
}

static void take_turn(struct sim *sim, struct actor *actor)
{
    const struct message *message = actor->mailbox.first;
    sim->digest ^= actor_self(actor).id + (uint64_t)sim->now_ms;
    for (const char *c = message != NULL ? message->type->name : ""; *c != '\0'; c++)
        sim->digest = sim->digest * 31 + (unsigned char)*c;
    sim->digest = rng_next(&(struct rng){sim->digest});
    schedule_turn(actor, 1);
}

static void resume_first(struct sim *sim)
{
    AUTO(mem_free) struct delayed *item = due_first(sim);
    list_remove(&sim->delayed, &item->link);
    if (item->stalled != NULL) {
        take_turn(sim, item->stalled);
    } else if (item->repeated != NULL) {
        mail_send(sim->worker->system, sim->worker, item->repeated->to, item->repeated);
    } else {
        item->work->run(item->work->job);
        work_finish(item->work);
    }
}

static void run_any(struct sim *sim)
{
    uint32_t ready = 0;
    for (const struct actor *actor = sim->worker->first; actor != NULL; actor = actor->next)
        ready++;
    struct actor *actor = schedule_take(sim->worker, rng_below(&sim->rng, ready));
    if (chance(sim, sim->faults.stall))
        put_off(sim)->stalled = actor;
    else
        take_turn(sim, actor);
}

bool actor_sim_step(struct actor_system *system, int64_t until_ms)
{
    struct sim *sim = system->sim;
    int64_t timer_ms = timers_next(sim->worker);
    int64_t delayed_ms = due_first(sim) != NULL ? due_first(sim)->due_ms : INT64_MAX;
    int64_t due_ms = timer_ms < delayed_ms ? timer_ms : delayed_ms;

    if (sim->worker->first != NULL && (due_ms > sim->now_ms || chance(sim, 500))) {
        run_any(sim);
        return true;
    }
    bool idle = due_ms == INT64_MAX || (due_ms > until_ms && due_ms > sim->now_ms);
    int64_t next_ms = idle ? until_ms : due_ms;
    if (next_ms > sim->now_ms && next_ms != INT64_MAX)
        sim->now_ms = next_ms;
    if (idle)
        return false;

    if (timer_ms < delayed_ms)
        timers_fire_first(sim->worker);
    else
        resume_first(sim);
    return true;
}

void actor_sim_run(struct actor_system *system, int64_t for_ms)
{
    int64_t until_ms = system->sim->now_ms + for_ms;
    while (actor_sim_step(system, until_ms))
        ;
}

int64_t sim_clock(const struct sim *sim)
{
    return sim->now_ms;
}

int64_t actor_sim_now(const struct actor_system *system)
{
    return system->sim->now_ms;
}

uint64_t actor_sim_digest(const struct actor_system *system)
{
    return system->sim->digest;
}

void sim_free(struct sim *sim)
{
    if (sim == NULL)
        return;
    list_each(node, &sim->delayed) {
        struct delayed *item = (struct delayed *)node;
        message_free(item->repeated);
        if (item->work != NULL)
            work_finish(item->work);
        free(item);
    }
    free(sim);
}

/* An actor's life: spawning, stopping, monitors, and restarts under supervision. */
#include <stdlib.h>

#include "runtime/actor/internal.h"
#include "runtime/base/backoff.h"

enum {
    RESTART_FIRST_MS = 10,
    RESTART_MOST_MS = 5000
};

struct monitor {
    struct message head;
    struct actor_ref watcher;
};

const struct message_type actor_down_type = {"down", sizeof(struct actor_down), .urgent = true};
const struct message_type life_monitor_type = {"monitor", sizeof(struct monitor), .urgent = true};
const struct message_type life_wake_type = {"wake", sizeof(struct message), .urgent = true};
static const struct message_type stop_type = {"stop", sizeof(struct message), .urgent = true};
static const struct message_type kill_type = {"kill", sizeof(struct message), .urgent = true};

/* A thread beyond the pool whose actors have all ended, or NULL. Under the lock. */
static struct worker *vacant_worker(const struct actor_system *system)
{
    list_each(node, &system->workers) {
        struct worker *worker = CONTAINER_OF(node, struct worker, link);
        if (worker->number >= system->pool_size && worker->thread != NULL &&
            worker->roots.count == 0)
            return worker;
    }
    return NULL;
}

/* Under the lock. */
static struct worker *place(struct actor_system *system, struct worker *nearby,
                            const struct actor_options *options)
{
    if (options->child || options->placement == ACTOR_NEARBY || system->sim != NULL)
        return nearby;
    if (options->placement == ACTOR_OWN_THREAD && !system->closing) {
        struct worker *own = vacant_worker(system);
        if (own != NULL)
            return own;
        own = system_add_worker(system);
        if (pool_start(own, NULL) == 0)
            return own;
    }
    return system->pool[atomic_fetch_add(&system->next_spread, 1) % system->pool_size];
}

static void fill_slot(struct actor *actor, const struct actor_kind *kind,
                      const struct actor_options *options)
{
    struct mailbox *mailbox = &actor->mailbox;
    actor->kind = kind;
    actor->life = LIFE_NEW;
    actor->supervised = options->supervised;
    actor->args = options->args;
    actor->free_args = options->free_args;
    actor->path = options->name != NULL ? mem_format("%s/%s", kind->name, options->name) : NULL;
    actor->label = "running";
    actor->restarts = 0;
    atomic_store_explicit(&actor->host, 0, memory_order_relaxed);
    mailbox->limit = mailbox_limit_of(kind);
    mailbox->peak = 0;
    mailbox->dropped = 0;
    mailbox->processed = 0;
}

static struct actor_ref spawn(struct actor_system *system, struct actor *spawner,
                              const struct actor_kind *kind, const struct actor_options *options)
{
    struct worker *from = spawner != NULL ? spawner->worker : NULL;
    static const struct actor_options defaults;
    if (options == NULL)
        options = &defaults;

    pthread_mutex_lock(&system->lock);
    struct actor *actor = slot_take(place(system, from != NULL ? from : system->pool[0], options));
    struct actor_ref ref = {(uint64_t)actor->generation << 32 | actor->index};
    fill_slot(actor, kind, options);
    actor->parent = options->child ? spawner : NULL;
    list_append(actor->parent != NULL ? &spawner->children : &actor->worker->roots,
                &actor->sibling);
    if (actor->path != NULL)
        map_put(&system->names, actor->path, actor);
    actor->traced = trace_wanted(system, actor);
    atomic_store_explicit(&actor->id, ref.id, memory_order_release);
    pthread_mutex_unlock(&system->lock);

    if (actor->worker == from)
        schedule(actor);
    else
        mail_send(system, from, ref, message_new(&life_wake_type));
    return ref;
}

struct actor_ref actor_spawn(struct actor *self, const struct actor_kind *kind,
                             const struct actor_options *options)
{
    return spawn(self->worker->system, self, kind, options);
}

struct actor_ref actor_system_spawn(struct actor_system *system, const struct actor_kind *kind,
                                    const struct actor_options *options)
{
    return spawn(system, NULL, kind, options);
}

void life_start(struct actor *actor)
{
    actor->life = LIFE_RUNNING;
    actor->state = actor->kind->state_size > 0 ? mem_zalloc(actor->kind->state_size) : NULL;
    trace_event(actor, "start", "");
    if (actor->kind->start != NULL)
        actor->kind->start(actor, actor->args);
}

void life_notify(struct actor_system *system, struct worker *from, struct message *monitor)
{
    struct actor_down *down = message_new(&actor_down_type);
    down->actor = monitor->to;
    mail_send(system, from, ((struct monitor *)monitor)->watcher, &down->head);
    message_free(monitor);
}

/* Undoes a start. Timers may lie in memory that the kind's `stop` frees, so they go before it; asks
 * go after, so that it may cancel them as it would at any other time. */
static void stop(struct actor *actor)
{
    while (actor->children.last != NULL)
        life_end(CONTAINER_OF(actor->children.last, struct actor, sibling));
    for (struct actor_timer *timer = actor->timers, *next; timer != NULL; timer = next) {
        next = timer->next;
        if (ask_of(timer) == NULL)
            actor_timer_stop(timer);
    }
    if (actor->life != LIFE_NEW && actor->life != LIFE_WAITING) {
        trace_event(actor, "stop", "");
        if (actor->kind->stop != NULL)
            actor->kind->stop(actor);
    }
    while (actor->timers != NULL) {
        struct actor_ask *ask = ask_of(actor->timers);
        actor_timer_stop(actor->timers);
        actor_ask_cancel(ask);
    }
    mem_free(&actor->state);
}

void life_notify_monitors(struct actor *actor)
{
    for (struct message *monitor; (monitor = actor->monitors) != NULL;) {
        actor->monitors = monitor->next;
        life_notify(actor->worker->system, actor->worker, monitor);
    }
}

static void unlist(struct actor *actor)
{
    struct actor_system *system = actor->worker->system;
    pthread_mutex_lock(&system->lock);
    atomic_store_explicit(&actor->id, 0, memory_order_relaxed);
    list_remove(actor->parent != NULL ? &actor->parent->children : &actor->worker->roots,
                &actor->sibling);
    if (actor->path != NULL && map_get(&system->names, actor->path) == actor)
        map_remove(&system->names, actor->path);
    mem_free(&actor->path);
    pthread_mutex_unlock(&system->lock);
}

void life_end(struct actor *actor)
{
    stop(actor);
    actor->life = LIFE_OVER;
    unlist(actor);
    life_notify_monitors(actor);
    for (struct message *message; (message = mail_next(actor)) != NULL;)
        mail_bounce(actor->worker->system, actor->worker, message, ACTOR_GONE);
    if (actor->free_args != NULL)
        actor->free_args(actor->args);
    if (!actor->queued) /* Otherwise its turn does this. */
        slot_release(actor);
}

static void on_restart(struct actor *actor, struct actor_timer *timer UNUSED)
{
    mem_free(&actor->state);
    actor->life = LIFE_NEW;
    actor->label = "running";
    schedule(actor);
}

/* While it waits, its state is the timer of its restart. */
static void restart_later(struct actor *actor)
{
    stop(actor);
    life_notify_monitors(actor);
    actor->life = LIFE_WAITING;
    actor->label = "restarting";
    actor->state = mem_zalloc(sizeof(struct actor_timer));
    int64_t delay_ms = backoff_ms(++actor->restarts, RESTART_FIRST_MS, RESTART_MOST_MS);
    actor_timer_start(actor, actor->state, actor_now(actor) + delay_ms, on_restart);
}

void life_settle(struct actor *actor)
{
    if (actor->life == LIFE_FAILING && actor->supervised)
        restart_later(actor);
    else if (actor->life == LIFE_FAILING || actor->life == LIFE_EXITING)
        life_end(actor);
}

void life_end_all(struct worker *worker)
{
    for (;;) {
        pthread_mutex_lock(&worker->system->lock);
        struct list_node *latest = worker->roots.last;
        pthread_mutex_unlock(&worker->system->lock);
        if (latest == NULL)
            return;
        life_end(CONTAINER_OF(latest, struct actor, sibling));
    }
}

/* So that watchers which come and go, one after another, leave nothing behind. */
static void drop_stale_monitors(struct actor *actor)
{
    for (struct monitor *latest; (latest = (struct monitor *)actor->monitors) != NULL;) {
        if (actor_at(actor->worker->system, latest->watcher) != NULL)
            return;
        actor->monitors = latest->head.next;
        message_free(latest);
    }
}

bool life_handle(struct actor *actor, struct message *message)
{
    if (message->type == &life_monitor_type) {
        drop_stale_monitors(actor);
        message->next = actor->monitors;
        actor->monitors = actor_keep(actor);
    } else if (message->type == &stop_type) {
        actor_exit(actor);
    } else if (message->type == &kill_type) {
        actor_fail(actor, &(struct berth_error){BERTH_REASON_GONE, "it was killed"});
    } else {
        return false;
    }
    return true;
}

void actor_exit(struct actor *self)
{
    if (self->life != LIFE_RUNNING)
        return;
    self->life = LIFE_EXITING;
    schedule(self);
}

void actor_fail(struct actor *self, const struct berth_error *cause)
{
    if (self->life != LIFE_RUNNING)
        return;
    actor_log(self, "%s: %s", self->supervised ? "starting again" : "failed", cause->message);
    self->life = LIFE_FAILING;
    schedule(self);
}

void actor_monitor(struct actor *self, struct actor_ref other)
{
    struct monitor *monitor = message_new(&life_monitor_type);
    monitor->watcher = actor_self(self);
    actor_send(self, other, monitor);
}

void actor_system_stop(struct actor_system *system, struct actor_ref actor)
{
    actor_system_send(system, actor, message_new(&stop_type));
}

void actor_system_kill(struct actor_system *system, struct actor_ref actor)
{
    actor_system_send(system, actor, message_new(&kill_type));
}

/* A system as a whole, and what an actor can learn about its place in one. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/actor/internal.h"

enum {
    MOST_DEFAULT_THREADS = 8
};

static int64_t clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t system_now(const struct actor_system *system)
{
    if (system->sim != NULL)
        return sim_clock(system->sim);
    return clock_ms(CLOCK_BOOTTIME) + system->clock_offset_ms;
}

struct worker *system_add_worker(struct actor_system *system)
{
    struct worker *worker = mem_zalloc(sizeof *worker);
    worker->system = system;
    worker->number = (unsigned)system->workers.count;
    random_bytes(&worker->rng, sizeof worker->rng);
    list_append(&system->workers, &worker->link);
    return worker;
}

struct actor_system *system_new(const struct actor_system_options *options, unsigned threads)
{
    struct actor_system *system = mem_array(1, sizeof *system);
    if (options != NULL)
        system->options = *options;
    system->clock_offset_ms = clock_ms(CLOCK_REALTIME) - clock_ms(CLOCK_BOOTTIME);
    pthread_mutex_init(&system->lock, NULL);
    pthread_cond_init(&system->changed, NULL);
    system->pool = mem_array(threads, sizeof *system->pool);
    for (; system->pool_size < threads; system->pool_size++)
        system->pool[system->pool_size] = system_add_worker(system);
    return system;
}

static unsigned thread_count(const struct actor_system_options *options)
{
    if (options != NULL && options->threads > 0)
        return options->threads;
    unsigned processors = uv_available_parallelism();
    return processors < MOST_DEFAULT_THREADS ? processors : MOST_DEFAULT_THREADS;
}

struct actor_system *actor_system_new(const struct actor_system_options *options,
                                      struct berth_error *err)
{
    struct actor_system *system = system_new(options, thread_count(options));
    int result = 0;
    pthread_mutex_lock(&system->lock);
    for (unsigned i = 0; i < system->pool_size && result == 0; i++)
        result = pool_start(system->pool[i], err);
    pthread_mutex_unlock(&system->lock);
    if (result == 0)
        return system;
    actor_system_free(system);
    return NULL;
}

static void worker_free(struct worker *worker)
{
    free(worker->timers.items);
    free(worker->asks.slots);
    free(worker->asks.vacant);
    free(worker);
}

void actor_system_free(struct actor_system *system)
{
    if (system == NULL)
        return;
    pool_stop(system);

    /* What is left was spawned or sent while the threads were stopping, or is simulated. */
    list_each(node, &system->workers)
        life_end_all(CONTAINER_OF(node, struct worker, link));
    list_each(node, &system->workers)
        mail_collect(CONTAINER_OF(node, struct worker, link));
    sim_free(system->sim);

    list_each(node, &system->workers)
        worker_free(CONTAINER_OF(node, struct worker, link));
    slots_free(system);
    traces_free(system);
    map_free(&system->names);
    pthread_mutex_destroy(&system->lock);
    pthread_cond_destroy(&system->changed);
    free(system->pool);
    free(system);
}

struct actor_ref actor_find(struct actor_system *system, const char *kind, const char *name)
{
    AUTO(mem_free) char *path = mem_format("%s/%s", kind, name);
    pthread_mutex_lock(&system->lock);
    const struct actor *actor = map_get(&system->names, path);
    struct actor_ref ref = actor != NULL ? actor_self(actor) : (struct actor_ref){0};
    pthread_mutex_unlock(&system->lock);
    return ref;
}

void actor_system_quit(struct actor_system *system, int status)
{
    pthread_mutex_lock(&system->lock);
    if (!system->quit)
        system->status = status;
    system->quit = true;
    pthread_cond_broadcast(&system->changed);
    pthread_mutex_unlock(&system->lock);
}

int actor_system_wait(struct actor_system *system)
{
    pthread_mutex_lock(&system->lock);
    while (!system->quit)
        pthread_cond_wait(&system->changed, &system->lock);
    int status = system->status;
    pthread_mutex_unlock(&system->lock);
    return status;
}

static struct actor_report report_on(struct actor *actor)
{
    struct mailbox *mailbox = &actor->mailbox;
    return (struct actor_report){
        .ref = actor_self(actor),
        .kind = actor->kind->name,
        .name = actor->path != NULL ? actor->path + strlen(actor->kind->name) + 1 : "",
        .label = COUNT_GET(&actor->label),
        .thread = actor->worker->number,
        .restarts = COUNT_GET(&actor->restarts),
        .depth = mailbox_depth(mailbox),
        .peak = COUNT_GET(&mailbox->peak),
        .processed = COUNT_GET(&mailbox->processed),
        .dropped = COUNT_GET(&mailbox->dropped),
    };
}

void actor_system_survey(struct actor_system *system,
                         void (*visit)(void *context, const struct actor_report *report),
                         void *context)
{
    /* A chunk at a time, so that a million actors do not hold up a spawn. */
    for (uint32_t i = 0; i < SLOT_CHUNKS; i++) {
        struct actor *chunk = atomic_load(&system->chunks[i]);
        if (chunk == NULL)
            return;
        pthread_mutex_lock(&system->lock);
        for (struct actor *actor = chunk; actor < chunk + SLOT_CHUNK; actor++) {
            if (COUNT_GET(&actor->id) == 0)
                continue;
            struct actor_report report = report_on(actor);
            visit(context, &report);
        }
        pthread_mutex_unlock(&system->lock);
    }
}

void *actor_state(const struct actor *self)
{
    return self->state;
}

struct actor_ref actor_self(const struct actor *self)
{
    return (struct actor_ref){(uint64_t)self->generation << 32 | self->index};
}

struct actor_system *actor_system_of(const struct actor *self)
{
    return self->worker->system;
}

int64_t actor_now(const struct actor *self)
{
    return system_now(self->worker->system);
}

uint64_t actor_random(struct actor *self)
{
    return rng_next(&self->worker->rng);
}

uint64_t actor_dropped(const struct actor *self)
{
    return COUNT_GET(&self->mailbox.dropped);
}

void actor_set_label(struct actor *self, const char *label)
{
    atomic_store_explicit(&self->label, label, memory_order_relaxed);
}

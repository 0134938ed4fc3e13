/* The table of actors' slots, which grows a chunk at a time. */
#include <assert.h>
#include <stdlib.h>

#include "runtime/actor/internal.h"

static void add_chunk(struct worker *worker)
{
    struct actor_system *system = worker->system;
    assert(system->chunk_count < SLOT_CHUNKS);

    struct actor *chunk = mem_array(SLOT_CHUNK, sizeof *chunk);
    for (uint32_t i = SLOT_CHUNK; i-- > 0;) {
        chunk[i].worker = worker;
        chunk[i].index = system->chunk_count * SLOT_CHUNK + i;
        chunk[i].next = worker->free_slots;
        worker->free_slots = &chunk[i];
    }
    atomic_store_explicit(&system->chunks[system->chunk_count++], chunk, memory_order_release);
}

struct actor *slot_take(struct worker *worker)
{
    if (worker->free_slots == NULL)
        add_chunk(worker);
    struct actor *actor = worker->free_slots;
    worker->free_slots = actor->next;
    actor->generation++;
    return actor;
}

void slot_release(struct actor *actor)
{
    struct worker *worker = actor->worker;
    if (worker->crowded == actor)
        worker->crowded = NULL;
    if (actor->generation == UINT32_MAX)
        return; /* Another use would repeat an address. */
    pthread_mutex_lock(&worker->system->lock);
    actor->next = worker->free_slots;
    worker->free_slots = actor;
    pthread_mutex_unlock(&worker->system->lock);
}

void slots_free(struct actor_system *system)
{
    for (uint32_t i = 0; i < system->chunk_count; i++)
        free(atomic_load(&system->chunks[i]));
}

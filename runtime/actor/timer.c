/* Timers: a binary heap for each thread, and a list for each actor so that they end with it. */
#include "runtime/actor/internal.h"

enum {
    FIRST_CAPACITY = 64
};

static bool is_before(const struct actor_timer *a, const struct actor_timer *b)
{
    return a->due_ms != b->due_ms ? a->due_ms < b->due_ms : a->order < b->order;
}

static void put(struct timer_heap *heap, size_t index, struct actor_timer *timer)
{
    heap->items[index] = timer;
    timer->heap_index = index;
}

/* Fills the hole at `index` with `timer`, moving the hole up or down to where it belongs. */
static void sift(struct timer_heap *heap, size_t index, struct actor_timer *timer)
{
    for (; index > 0 && is_before(timer, heap->items[(index - 1) / 2]); index = (index - 1) / 2)
        put(heap, index, heap->items[(index - 1) / 2]);

    for (size_t child; (child = index * 2 + 1) < heap->count; index = child) {
        if (child + 1 < heap->count && is_before(heap->items[child + 1], heap->items[child]))
            child++;
        if (!is_before(heap->items[child], timer))
            break;
        put(heap, index, heap->items[child]);
    }
    put(heap, index, timer);
}

void actor_timer_start(struct actor *self, struct actor_timer *timer, int64_t due_ms,
                       actor_timer_fn *fire)
{
    struct timer_heap *heap = &self->worker->timers;
    actor_timer_stop(timer);
    *timer = (struct actor_timer){
        fire, self, due_ms, heap->started++, .next = self->timers, .link = &self->timers};
    if (timer->next != NULL)
        timer->next->link = &timer->next;
    self->timers = timer;

    if (heap->count == heap->capacity) {
        heap->capacity = heap->capacity > 0 ? heap->capacity * 2 : FIRST_CAPACITY;
        heap->items = mem_resize(heap->items, heap->capacity, sizeof *heap->items);
    }
    sift(heap, heap->count++, timer);
    pool_arm(self->worker, due_ms);
}

void actor_timer_stop(struct actor_timer *timer)
{
    if (timer->owner == NULL)
        return;
    struct timer_heap *heap = &timer->owner->worker->timers;
    struct actor_timer *last = heap->items[--heap->count];
    if (last != timer)
        sift(heap, timer->heap_index, last);

    *timer->link = timer->next;
    if (timer->next != NULL)
        timer->next->link = timer->link;
    timer->owner = NULL;
}

int64_t timers_next(const struct worker *worker)
{
    return worker->timers.count > 0 ? worker->timers.items[0]->due_ms : INT64_MAX;
}

void timers_fire_first(struct worker *worker)
{
    struct actor_timer *timer = worker->timers.items[0];
    struct actor *actor = timer->owner;
    if (actor->life == LIFE_EXITING || actor->life == LIFE_FAILING) {
        life_settle(actor);
        return;
    }
    actor_timer_stop(timer);
    timer->fire(actor, timer);
}

/* What each event means to a pool. */
#include <stdlib.h>

#include "actors/class/shelf.h"
#include "runtime/base/text.h"

struct pool_home pool_home_copy(const struct pool_home *home)
{
    return (struct pool_home){mem_strdup(home->namespace), mem_strdup(home->workspace),
                              mem_strdup(home->volume)};
}

bool pool_home_equal(const struct pool_home *a, const struct pool_home *b)
{
    return text_equal(a->namespace, b->namespace) && text_equal(a->workspace, b->workspace) &&
           text_equal(a->volume, b->volume);
}

void pool_home_free(struct pool_home *home)
{
    mem_free(&home->namespace);
    mem_free(&home->workspace);
    mem_free(&home->volume);
}

/* Events about the pool. */

static struct shelf *find_shelf(const struct pool *pool, const struct pool_home *home)
{
    list_each(node, &pool->shelves) {
        struct shelf *shelf = CONTAINER_OF(node, struct shelf, link);
        if (!shelf->outdated && pool_home_equal(&shelf->home, home))
            return shelf;
    }
    return NULL;
}

static bool is_planned(const struct pool_plan *plan, const struct pool_home *home)
{
    for (size_t i = 0; i < plan->home_count; i++)
        if (pool_home_equal(&plan->homes[i], home))
            return true;
    return false;
}

static void on_planned(struct pool *pool, const struct pool_plan *plan)
{
    list_each(node, &pool->shelves) {
        struct shelf *shelf = CONTAINER_OF(node, struct shelf, link);
        shelf->share = 0;
        shelf->outdated |=
            !text_equal(pool->revision, plan->revision) || !is_planned(plan, &shelf->home);
    }
    mem_set(&pool->revision, plan->revision);
    pool->size = plan->size;
    pool->startup_timeout_ms = plan->startup_timeout_ms;

    for (size_t i = 0; i < plan->home_count; i++) {
        struct shelf *shelf = find_shelf(pool, &plan->homes[i]);
        if (shelf == NULL) {
            shelf = mem_zalloc(sizeof *shelf);
            shelf->home = pool_home_copy(&plan->homes[i]);
            list_append(&pool->shelves, &shelf->link);
        }
        shelf->share = plan->size / plan->home_count + (i < plan->size % plan->home_count);
    }
}

static void on_take(struct turn *turn)
{
    struct pool *pool = turn->pool;
    const struct shelf *shelf = find_shelf(pool, turn->event->home);
    if (shelf != NULL && text_equal(pool->revision, turn->event->revision)) {
        list_each(node, &shelf->spares) {
            struct spare *spare = CONTAINER_OF(node, struct spare, link);
            if (spare->phase == SPARE_READY) {
                spare_move(turn, spare, SPARE_OFFERED);
                spare_order(turn, spare, POOL_OFFER);
                return;
            }
        }
    }
    pool->missed++;
}

/* Events about one sandbox. */

typedef void spare_handler(struct turn *turn, struct spare *spare);

static void discard(struct turn *turn, struct spare *spare)
{
    spare_order(turn, spare, POOL_DISCARD);
    spare_forget(turn->pool, spare);
}

static void on_prepared(struct turn *turn, struct spare *spare)
{
    if (shelf_is_overfull(spare->shelf)) {
        discard(turn, spare);
        return;
    }
    spare_move(turn, spare, SPARE_STARTING);
    spare_order(turn, spare, POOL_LAUNCH);
}

static void on_ready(struct turn *turn, struct spare *spare)
{
    spare_move(turn, spare, SPARE_READY);
    spare->shelf->failing = false;
    berth_error_clear(&spare->shelf->cause);
}

static void on_waiting(struct turn *turn, struct spare *spare)
{
    if (!spare->shelf->failing)
        berth_fail_copy(&spare->shelf->cause, turn->event->cause);
}

static void on_broken(struct turn *turn, struct spare *spare)
{
    spare_blame(turn, spare, turn->event->cause);
    spare_stop(turn, spare);
}

static void on_ended(struct turn *turn, struct spare *spare)
{
    if (turn->event->cause != NULL)
        spare_blame(turn, spare, turn->event->cause);
    discard(turn, spare);
}

static void on_declined(struct turn *turn, struct spare *spare)
{
    spare_move(turn, spare, SPARE_READY);
}

static void on_adopted(struct turn *turn, struct spare *spare)
{
    struct pool *pool = turn->pool;
    pool->adopted++;
    if (!spare->shelf->failing)
        spare->shelf->failures = 0;
    if (pool->refill_ms <= turn->event->now_ms)
        pool->refill_ms = turn->event->now_ms + POOL_REFILL_MS;
    spare_forget(pool, spare);
}

static spare_handler *const handlers[SPARE_PHASE_COUNT][POOL_MSG_COUNT] = {
    [SPARE_PREPARING][POOL_MSG_PREPARED] = on_prepared, /* -> Starting */
    [SPARE_PREPARING][POOL_MSG_ENDED] = on_ended,

    [SPARE_STARTING][POOL_MSG_READY] = on_ready, /* -> Ready */
    [SPARE_STARTING][POOL_MSG_WAITING] = on_waiting,
    [SPARE_STARTING][POOL_MSG_BROKEN] = on_broken, /* -> Ending */
    [SPARE_STARTING][POOL_MSG_ENDED] = on_ended,

    [SPARE_READY][POOL_MSG_WAITING] = on_broken, /* -> Ending */
    [SPARE_READY][POOL_MSG_BROKEN] = on_broken,  /* -> Ending */
    [SPARE_READY][POOL_MSG_ENDED] = on_ended,

    [SPARE_OFFERED][POOL_MSG_WAITING] = on_broken, /* -> Ending */
    [SPARE_OFFERED][POOL_MSG_BROKEN] = on_broken,  /* -> Ending */
    [SPARE_OFFERED][POOL_MSG_ENDED] = on_ended,
    [SPARE_OFFERED][POOL_MSG_DECLINED] = on_declined, /* -> Ready */
    [SPARE_OFFERED][POOL_MSG_ADOPTED] = on_adopted,

    [SPARE_ENDING][POOL_MSG_ENDED] = discard,
    [SPARE_ENDING][POOL_MSG_ADOPTED] = on_adopted, /* Its claim was ahead of the order to stop. */
};

static struct spare *find_spare(const struct pool *pool, uint64_t number)
{
    list_each(shelf, &pool->shelves)
        list_each(node, &CONTAINER_OF(shelf, struct shelf, link)->spares)
            if (CONTAINER_OF(node, struct spare, link)->number == number)
                return CONTAINER_OF(node, struct spare, link);
    return NULL;
}

static void on_news(struct turn *turn)
{
    struct spare *spare = find_spare(turn->pool, turn->event->number);
    spare_handler *handler = spare != NULL ? handlers[spare->phase][turn->event->msg] : NULL;
    if (handler != NULL) /* Late and repeated events are normal. */
        handler(turn, spare);
}

struct pool_effects pool_step(struct pool *pool, const struct pool_event *event)
{
    struct turn turn = {.pool = pool, .event = event};
    if (event->msg == POOL_MSG_PLANNED)
        on_planned(pool, event->plan);
    else if (event->msg == POOL_MSG_TAKE)
        on_take(&turn);
    else if (event->msg != POOL_MSG_TIMER)
        on_news(&turn);
    list_each(node, &pool->shelves)
        shelf_tend(&turn, CONTAINER_OF(node, struct shelf, link));
    return turn.effects;
}

struct pool_effects pool_close(struct pool *pool)
{
    struct turn turn = {.pool = pool};
    list_each(shelf_node, &pool->shelves) {
        struct shelf *shelf = CONTAINER_OF(shelf_node, struct shelf, link);
        list_each(node, &shelf->spares)
            discard(&turn, CONTAINER_OF(node, struct spare, link));
        shelf_free(pool, shelf);
    }
    mem_free(&pool->revision);
    return turn.effects;
}

void pool_effects_free(struct pool_effects *effects)
{
    for (size_t i = 0; i < effects->count; i++)
        pool_home_free(&effects->orders[i].home);
    mem_free(&effects->orders);
    effects->count = 0;
}

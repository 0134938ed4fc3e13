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
        list_each(node, &shelf->members) {
            struct member *member = CONTAINER_OF(node, struct member, link);
            if (member->phase == MEMBER_READY) {
                member_move(turn, member, MEMBER_OFFERED);
                member_order(turn, member, POOL_OFFER);
                return;
            }
        }
    }
    pool->missed++;
}

/* Events about one sandbox. */

typedef void member_handler(struct turn *turn, struct member *member);

static void discard(struct turn *turn, struct member *member)
{
    member_order(turn, member, POOL_DISCARD);
    member_forget(turn->pool, member);
}

static void on_prepared(struct turn *turn, struct member *member)
{
    if (shelf_is_overfull(member->shelf)) {
        discard(turn, member);
        return;
    }
    member_move(turn, member, MEMBER_STARTING);
    member_order(turn, member, POOL_LAUNCH);
}

static void on_ready(struct turn *turn, struct member *member)
{
    member_move(turn, member, MEMBER_READY);
    member->shelf->failing = false;
    berth_error_clear(&member->shelf->cause);
    berth_error_clear(&member->shelf->hindrance);
}

static void on_waiting(struct turn *turn, struct member *member)
{
    berth_fail_copy(&member->shelf->hindrance, turn->event->cause);
}

static void on_broken(struct turn *turn, struct member *member)
{
    member_blame(turn, member, turn->event->cause);
    member_stop(turn, member);
}

static void on_ended(struct turn *turn, struct member *member)
{
    if (turn->event->cause != NULL)
        member_blame(turn, member, turn->event->cause);
    discard(turn, member);
}

static void on_declined(struct turn *turn, struct member *member)
{
    member_move(turn, member, MEMBER_READY);
}

static void on_adopted(struct turn *turn, struct member *member)
{
    struct pool *pool = turn->pool;
    pool->adopted++;
    if (!member->shelf->failing)
        member->shelf->failures = 0;
    if (pool->refill_ms <= turn->event->now_ms)
        pool->refill_ms = turn->event->now_ms + POOL_REFILL_MS;
    member_forget(pool, member);
}

static member_handler *const handlers[MEMBER_PHASE_COUNT][POOL_MSG_COUNT] = {
    [MEMBER_PREPARING][POOL_MSG_PREPARED] = on_prepared, /* -> Starting */
    [MEMBER_PREPARING][POOL_MSG_ENDED] = on_ended,

    [MEMBER_STARTING][POOL_MSG_READY] = on_ready, /* -> Ready */
    [MEMBER_STARTING][POOL_MSG_WAITING] = on_waiting,
    [MEMBER_STARTING][POOL_MSG_BROKEN] = on_broken, /* -> Ending */
    [MEMBER_STARTING][POOL_MSG_ENDED] = on_ended,

    [MEMBER_READY][POOL_MSG_WAITING] = on_broken, /* -> Ending */
    [MEMBER_READY][POOL_MSG_BROKEN] = on_broken,  /* -> Ending */
    [MEMBER_READY][POOL_MSG_ENDED] = on_ended,

    [MEMBER_OFFERED][POOL_MSG_WAITING] = on_broken, /* -> Ending */
    [MEMBER_OFFERED][POOL_MSG_BROKEN] = on_broken,  /* -> Ending */
    [MEMBER_OFFERED][POOL_MSG_ENDED] = on_ended,
    [MEMBER_OFFERED][POOL_MSG_DECLINED] = on_declined, /* -> Ready */
    [MEMBER_OFFERED][POOL_MSG_ADOPTED] = on_adopted,

    [MEMBER_ENDING][POOL_MSG_ENDED] = discard,
    [MEMBER_ENDING][POOL_MSG_ADOPTED] = on_adopted, /* Its claim was ahead of the order to stop. */
};

static struct member *find_member(const struct pool *pool, uint64_t number)
{
    list_each(shelf, &pool->shelves)
        list_each(node, &CONTAINER_OF(shelf, struct shelf, link)->members)
            if (CONTAINER_OF(node, struct member, link)->number == number)
                return CONTAINER_OF(node, struct member, link);
    return NULL;
}

static void on_news(struct turn *turn)
{
    struct member *member = find_member(turn->pool, turn->event->number);
    member_handler *handler = member != NULL ? handlers[member->phase][turn->event->msg] : NULL;
    if (handler != NULL) /* Late and repeated events are normal. */
        handler(turn, member);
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
        list_each(node, &shelf->members)
            discard(&turn, CONTAINER_OF(node, struct member, link));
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

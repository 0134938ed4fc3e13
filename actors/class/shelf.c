/* What a pool does next, whatever has just happened. */
#include "actors/class/shelf.h"

#include <stdlib.h>

#include "proto/reasons.h"
#include "runtime/base/backoff.h"

void spare_move(const struct turn *turn, struct spare *spare, enum spare_phase phase)
{
    spare->shelf->counts[spare->phase]--;
    spare->shelf->counts[phase]++;
    spare->phase = phase;
    spare->since_ms = turn->event->now_ms;
}

void spare_order(struct turn *turn, const struct spare *spare, enum pool_verb verb)
{
    struct pool_effects *effects = &turn->effects;
    effects->orders = mem_resize(effects->orders, effects->count + 1, sizeof *effects->orders);
    effects->orders[effects->count++] =
        (struct pool_order){verb, spare->number, pool_home_copy(&spare->shelf->home)};
}

void spare_stop(struct turn *turn, struct spare *spare)
{
    spare_move(turn, spare, SPARE_ENDING);
    spare_order(turn, spare, POOL_STOP);
}

void spare_forget(struct pool *pool, struct spare *spare)
{
    spare->shelf->counts[spare->phase]--;
    list_remove(&spare->shelf->spares, &spare->link);
    pool->count--;
    free(spare);
}

int64_t shelf_patience_ms(const struct shelf *shelf)
{
    return backoff_ms(shelf->failures, POOL_RETRY_FIRST_MS, POOL_RETRY_MOST_MS);
}

void spare_blame(const struct turn *turn, const struct spare *spare,
                 const struct berth_error *cause)
{
    struct shelf *shelf = spare->shelf;
    int64_t now_ms = turn->event->now_ms;
    if (spare->phase == SPARE_READY && now_ms - spare->since_ms >= POOL_HEALTHY_MS)
        shelf->failures = 1;
    else if (spare->attempt >= shelf->failures)
        shelf->failures++;
    shelf->failing = true;
    shelf->retry_ms = now_ms + shelf_patience_ms(shelf);
    berth_fail_copy(&shelf->cause, cause);
}

static size_t kept_count(const struct shelf *shelf)
{
    return shelf->spares.count - shelf->counts[SPARE_ENDING];
}

bool shelf_is_overfull(const struct shelf *shelf)
{
    return kept_count(shelf) > shelf->share;
}

/* Returns whether that time has come. If not, the pool is woken then. */
static bool is_due(struct turn *turn, int64_t at_ms)
{
    if (turn->event->now_ms >= at_ms)
        return true;
    if (turn->effects.wake_at_ms == 0 || at_ms < turn->effects.wake_at_ms)
        turn->effects.wake_at_ms = at_ms;
    return false;
}

static void give_up_on(struct turn *turn, struct spare *spare)
{
    const struct berth_error *last = &spare->shelf->cause;
    bool explained = berth_error_is(last, BERTH_REASON_NOT_READY);
    AUTO(berth_error_clear) struct berth_error cause = {0};
    if (berth_error_is(last, BERTH_REASON_LAUNCH_TIMEOUT))
        berth_fail_copy(&cause, last);
    else
        berth_fail(&cause, BERTH_REASON_LAUNCH_TIMEOUT,
                   "not every port answered within the class's startupTimeout of %g s%s%s",
                   (double)turn->pool->startup_timeout_ms / 1000, explained ? "; earlier, " : "",
                   explained ? last->message : "");
    spare_blame(turn, spare, &cause);
    spare_stop(turn, spare);
}

/* The newest go first, since they are the least likely to be ready. */
static void thin_out(struct turn *turn, struct shelf *shelf)
{
    for (struct list_node *node = shelf->spares.last; node != NULL; node = node->prev) {
        struct spare *spare = CONTAINER_OF(node, struct spare, link);
        bool idle = spare->phase == SPARE_STARTING || spare->phase == SPARE_READY;
        if ((idle && shelf_is_overfull(shelf)) ||
            (spare->phase == SPARE_OFFERED && is_due(turn, spare->since_ms + POOL_OFFER_MS)))
            spare_stop(turn, spare);
        else if (spare->phase == SPARE_STARTING &&
                 is_due(turn, spare->since_ms + turn->pool->startup_timeout_ms))
            give_up_on(turn, spare);
    }
}

/* Whether one that was started since the last failure has yet to show how it fares. */
static bool has_trial(const struct shelf *shelf)
{
    const struct list_node *node = shelf->spares.last;
    const struct spare *newest = node != NULL ? CONTAINER_OF(node, struct spare, link) : NULL;
    return newest != NULL && newest->phase <= SPARE_STARTING && newest->attempt >= shelf->failures;
}

static bool may_start(struct turn *turn, const struct shelf *shelf)
{
    const struct pool *pool = turn->pool;
    size_t starting = shelf->counts[SPARE_PREPARING] + shelf->counts[SPARE_STARTING];
    return pool->count < pool->size && shelf->spares.count < shelf->share &&
           starting < POOL_MOST_STARTING && !(shelf->failing && has_trial(shelf)) &&
           is_due(turn, shelf->retry_ms) && is_due(turn, pool->refill_ms);
}

static void start_one(struct turn *turn, struct shelf *shelf)
{
    struct spare *spare = mem_zalloc(sizeof *spare);
    *spare = (struct spare){
        .shelf = shelf, .number = ++turn->pool->last_number, .attempt = shelf->failures};
    list_append(&shelf->spares, &spare->link);
    shelf->counts[SPARE_PREPARING]++;
    turn->pool->count++;
    spare_order(turn, spare, POOL_PREPARE);
}

void shelf_tend(struct turn *turn, struct shelf *shelf)
{
    thin_out(turn, shelf);
    while (may_start(turn, shelf))
        start_one(turn, shelf);
    if (shelf->outdated && shelf->spares.count == 0)
        shelf_free(turn->pool, shelf);
}

void shelf_free(struct pool *pool, struct shelf *shelf)
{
    list_remove(&pool->shelves, &shelf->link);
    pool_home_free(&shelf->home);
    berth_error_clear(&shelf->cause);
    free(shelf);
}

/* What a pool does next, whatever has just happened. */
#include "actors/class/shelf.h"

#include <stdlib.h>

#include "proto/reasons.h"
#include "runtime/base/backoff.h"

void member_move(const struct turn *turn, struct member *member, enum member_phase phase)
{
    member->shelf->counts[member->phase]--;
    member->shelf->counts[phase]++;
    member->phase = phase;
    member->since_ms = turn->event->now_ms;
}

void member_order(struct turn *turn, const struct member *member, enum pool_verb verb)
{
    struct pool_effects *effects = &turn->effects;
    effects->orders = mem_resize(effects->orders, effects->count + 1, sizeof *effects->orders);
    effects->orders[effects->count++] =
        (struct pool_order){verb, member->number, pool_home_copy(&member->shelf->home)};
}

void member_stop(struct turn *turn, struct member *member)
{
    member_move(turn, member, MEMBER_ENDING);
    member_order(turn, member, POOL_STOP);
}

void member_forget(struct pool *pool, struct member *member)
{
    member->shelf->counts[member->phase]--;
    list_remove(&member->shelf->members, &member->link);
    pool->count--;
    free(member);
}

int64_t shelf_patience_ms(const struct shelf *shelf)
{
    return backoff_ms(shelf->failures, POOL_RETRY_FIRST_MS, POOL_RETRY_MOST_MS);
}

void member_blame(const struct turn *turn, const struct member *member,
                  const struct berth_error *cause)
{
    struct shelf *shelf = member->shelf;
    int64_t now_ms = turn->event->now_ms;
    if (member->phase == MEMBER_READY && now_ms - member->since_ms >= POOL_HEALTHY_MS)
        shelf->failures = 1;
    else if (member->attempt >= shelf->failures)
        shelf->failures++;
    shelf->failing = true;
    shelf->retry_ms = now_ms + shelf_patience_ms(shelf);
    berth_fail_copy(&shelf->cause, cause);
}

static size_t kept_count(const struct shelf *shelf)
{
    return shelf->members.count - shelf->counts[MEMBER_ENDING];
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

static void give_up_on(struct turn *turn, struct member *member)
{
    const struct berth_error *last = &member->shelf->hindrance;
    bool explained = last->reason != NULL;
    AUTO(berth_error_clear) struct berth_error cause = {0};
    berth_fail(&cause, BERTH_REASON_LAUNCH_TIMEOUT,
               "not every port answered within the class's startupTimeout of %g s%s%s",
               (double)turn->pool->startup_timeout_ms / 1000, explained ? "; earlier, " : "",
               explained ? last->message : "");
    member_blame(turn, member, &cause);
    member_stop(turn, member);
}

/* The newest go first, since they are the least likely to be ready. */
static void thin_out(struct turn *turn, struct shelf *shelf)
{
    for (struct list_node *node = shelf->members.last; node != NULL; node = node->prev) {
        struct member *member = CONTAINER_OF(node, struct member, link);
        bool idle = member->phase == MEMBER_STARTING || member->phase == MEMBER_READY;
        if ((idle && shelf_is_overfull(shelf)) ||
            (member->phase == MEMBER_OFFERED && is_due(turn, member->since_ms + POOL_OFFER_MS)))
            member_stop(turn, member);
        else if (member->phase == MEMBER_STARTING &&
                 is_due(turn, member->since_ms + turn->pool->startup_timeout_ms))
            give_up_on(turn, member);
    }
}

/* Whether one that was started since the last failure has yet to show how it fares. */
static bool has_trial(const struct shelf *shelf)
{
    const struct list_node *node = shelf->members.last;
    const struct member *newest = node != NULL ? CONTAINER_OF(node, struct member, link) : NULL;
    return newest != NULL && newest->phase <= MEMBER_STARTING && newest->attempt >= shelf->failures;
}

static bool may_start(struct turn *turn, const struct shelf *shelf)
{
    const struct pool *pool = turn->pool;
    size_t starting = shelf->counts[MEMBER_PREPARING] + shelf->counts[MEMBER_STARTING];
    return pool->count < pool->size && shelf->members.count < shelf->share &&
           starting < POOL_MOST_STARTING && !(shelf->failing && has_trial(shelf)) &&
           is_due(turn, shelf->retry_ms) && is_due(turn, pool->refill_ms);
}

static void start_one(struct turn *turn, struct shelf *shelf)
{
    struct member *member = mem_zalloc(sizeof *member);
    *member = (struct member){
        .shelf = shelf, .number = ++turn->pool->last_number, .attempt = shelf->failures};
    list_append(&shelf->members, &member->link);
    shelf->counts[MEMBER_PREPARING]++;
    turn->pool->count++;
    if (shelf->failing)
        berth_error_clear(&shelf->hindrance);
    member_order(turn, member, POOL_PREPARE);
}

void shelf_tend(struct turn *turn, struct shelf *shelf)
{
    thin_out(turn, shelf);
    while (may_start(turn, shelf))
        start_one(turn, shelf);
    if (shelf->outdated && shelf->members.count == 0)
        shelf_free(turn->pool, shelf);
}

void shelf_free(struct pool *pool, struct shelf *shelf)
{
    list_remove(&pool->shelves, &shelf->link);
    pool_home_free(&shelf->home);
    berth_error_clear(&shelf->cause);
    berth_error_clear(&shelf->hindrance);
    free(shelf);
}

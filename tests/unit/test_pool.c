/* The warm pool's step: scenarios as tables, and then against a model whose news is late. */
#include "actors/class/pool.h"
#include "proto/reasons.h"
#include "proto/resource/claim.h"
#include "proto/resource/warm.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "tests/support/test.h"

enum {
    TIMEOUT_MS = 5000,
    LATE_MS = 2000,
};

static const struct pool_home homes[] = {{"a", "w", NULL}, {"b", "w", NULL}, {"b", "w", "other"}};
static const struct berth_error exited = {BERTH_REASON_SANDBOX_EXITED, "it exited"};

static void close_pool(struct pool *pool)
{
    struct pool_effects effects = pool_close(pool);
    pool_effects_free(&effects);
}

/* Scenarios. */

/* The pool's orders are spelled as a letter (Prepare, Launch, Offer, Stop, Discard) and a number.
 */
struct move {
    const char *orders;
    int64_t now_ms;
    enum pool_msg msg;
    uint64_t number;
    const struct berth_error *cause;
    const char *revision;
    size_t size, homes; /* For a TAKE, `homes` is the index of one. */
};

/* clang-format off */
#define PLAN(at, rev, many, places, orders) \
    {orders, at, POOL_MSG_PLANNED, .revision = (rev), .size = (many), .homes = (places)}
#define TAKE(at, rev, home, orders) {orders, at, POOL_MSG_TAKE, .revision = (rev), .homes = (home)}
#define NEWS(at, msg, which, orders) {orders, at, POOL_MSG_##msg, .number = (which)}
#define FAULT(at, msg, which, orders) {orders, at, POOL_MSG_##msg, which, .cause = &exited}
#define TIMER(at, orders) {orders, at, .msg = POOL_MSG_TIMER}
#define ONE_READY PLAN(0, "1", 1, 1, "P1"), NEWS(0, PREPARED, 1, "L1"), NEWS(0, READY, 1, "")

static const struct scenario {
    const char *name;
    struct move moves[12];
} scenarios[] = {
    {"a sandbox is offered once, and replaced a moment after its adoption",
     {ONE_READY, TAKE(1, "1", 0, "O1"), TAKE(1, "1", 0, ""), NEWS(2, READY, 1, ""),
      TAKE(2, "1", 0, ""), NEWS(10, ADOPTED, 1, ""), TIMER(59, ""), TIMER(60, "P2")}},
    {"one that is starting is not offered",
     {PLAN(0, "1", 1, 1, "P1"), NEWS(0, PREPARED, 1, "L1"), TAKE(1, "1", 0, "")}},
    {"nor is one of another revision or home",
     {ONE_READY, TAKE(1, "2", 0, ""), TAKE(1, "1", 1, ""), TAKE(1, "1", 0, "O1")}},
    {"one that is declined is offered again",
     {ONE_READY, TAKE(1, "1", 0, "O1"), NEWS(2, DECLINED, 1, ""), TAKE(3, "1", 0, "O1")}},
    {"an unused offer lapses, and is never made again",
     {ONE_READY, TAKE(0, "1", 0, "O1"), TIMER(9999, ""), TIMER(10000, "S1"),
      NEWS(10001, DECLINED, 1, ""), TAKE(10001, "1", 0, ""), NEWS(10002, ENDED, 1, "D1 P2")}},
    {"what a claim adopts ahead of the order to stop is not discarded",
     {ONE_READY, TAKE(0, "1", 0, "O1"), TIMER(10000, "S1"), NEWS(10001, ADOPTED, 1, ""),
      NEWS(10002, ENDED, 1, "")}},
    {"a new revision waits for the old one's place",
     {ONE_READY, PLAN(1, "2", 1, 1, "S1"), TAKE(2, "2", 0, ""), TAKE(2, "1", 0, ""),
      NEWS(3, ENDED, 1, "D1 P2")}},
    {"an old revision is not launched",
     {PLAN(0, "1", 1, 1, "P1"), PLAN(1, "2", 1, 1, ""), NEWS(2, PREPARED, 1, "D1 P2")}},
    {"an old revision that is declined is stopped",
     {ONE_READY, TAKE(1, "1", 0, "O1"), PLAN(2, "2", 1, 1, ""), NEWS(3, DECLINED, 1, "S1")}},
    {"the same plan changes nothing", {ONE_READY, PLAN(1, "1", 1, 1, ""), TAKE(2, "1", 0, "O1")}},
    {"no plan empties it", {ONE_READY, PLAN(1, NULL, 0, 0, "S1"), NEWS(2, ENDED, 1, "D1")}},
    {"a new home takes its share from the others",
     {PLAN(0, "1", 2, 1, "P1 P2"), NEWS(0, PREPARED, 1, "L1"), NEWS(0, PREPARED, 2, "L2"),
      PLAN(1, "1", 2, 2, "S2"), NEWS(2, ENDED, 2, "D2 P3"), NEWS(2, PREPARED, 3, "L3"),
      NEWS(2, READY, 3, ""), TAKE(3, "1", 2, ""), TAKE(3, "1", 1, "O3")}},
    {"more homes than sandboxes make no more", {PLAN(0, "1", 2, 3, "P1 P2")}},
    {"one home's failures hold up no other",
     {PLAN(0, "1", 2, 2, "P1 P2"), FAULT(0, ENDED, 1, "D1"), NEWS(0, PREPARED, 2, "L2"),
      NEWS(0, READY, 2, ""), TAKE(0, "1", 1, "O2"), NEWS(0, ADOPTED, 2, ""), TIMER(50, "P3")}},
    {"one that dies is replaced, and the wait doubles",
     {ONE_READY, FAULT(100, ENDED, 1, "D1"), TIMER(349, ""), TIMER(350, "P2"),
      FAULT(400, ENDED, 2, "D2"), TIMER(899, ""), TIMER(900, "P3")}},
    {"one that was ready for a minute ends the doubling",
     {PLAN(0, "1", 1, 1, "P1"), FAULT(0, ENDED, 1, "D1"), TIMER(250, "P2"),
      NEWS(250, PREPARED, 2, "L2"), NEWS(250, READY, 2, ""), FAULT(60250, ENDED, 2, "D2"),
      TIMER(60500, "P3")}},
    {"after failures one is tried, and the rest follow when it is ready",
     {PLAN(0, "1", 3, 1, "P1 P2 P3"), FAULT(0, ENDED, 1, "D1"), FAULT(0, ENDED, 2, "D2"),
      FAULT(0, ENDED, 3, "D3"), TIMER(250, "P4"), NEWS(250, PREPARED, 4, "L4"),
      NEWS(300, READY, 4, "P5 P6")}},
    {"one that is no longer ready is stopped", {ONE_READY, FAULT(1, WAITING, 1, "S1")}},
    {"one that is late keeps its place until it has ended",
     {PLAN(0, "1", 1, 1, "P1"), NEWS(0, PREPARED, 1, "L1"), FAULT(1, WAITING, 1, ""),
      TIMER(4999, ""), TIMER(5000, "S1"), NEWS(5001, READY, 1, ""), TAKE(90000, "1", 0, ""),
      NEWS(90000, ENDED, 1, "D1 P2")}},
    {"a new revision ends the waiting",
     {PLAN(0, "1", 1, 1, "P1"), FAULT(0, ENDED, 1, "D1"), PLAN(1, "2", 1, 1, "P2")}},
};
/* clang-format on */

static struct pool_effects make_move(struct pool *pool, const struct move *move)
{
    const struct pool_plan plan = {move->revision, move->size, TIMEOUT_MS, homes, move->homes};
    return pool_step(pool, &(struct pool_event){move->msg, move->now_ms, move->number, move->cause,
                                                &plan, move->revision, homes + move->homes});
}

static void test_scenario(void **state)
{
    const struct scenario *row = *state;
    AUTO(close_pool) struct pool pool = {0};
    for (const struct move *move = row->moves; move->orders != NULL; move++) {
        AUTO(pool_effects_free) struct pool_effects effects = make_move(&pool, move);
        AUTO(buf_free) struct buf orders = {0};
        for (size_t i = 0; i < effects.count; i++)
            buf_printf(&orders, "%s%c%u", i > 0 ? " " : "", "PLOSD"[effects.orders[i].verb],
                       (unsigned)effects.orders[i].number);
        assert_string_equal(buf_text(&orders), move->orders);
    }
}

/* A world that does at once what it is told, and says so up to LATE_MS later, sometimes twice. */

enum {
    MOST_SANDBOXES = 512,
    MOST_NEWS = 8 * MOST_SANDBOXES,
};

struct world {
    struct pool pool;
    struct rng rng;
    bool hopeless; /* No sandbox turns ready. */
    int64_t now_ms, wake_ms;
    struct pool_event news[MOST_NEWS];
    size_t news_count;
    size_t existing, started;
    unsigned owners[MOST_SANDBOXES];
};

static void say(struct world *world, enum pool_msg msg, uint64_t number)
{
    for (unsigned times = 1 + rng_below(&world->rng, 2); times > 0; times--)
        world->news[world->news_count++] = (struct pool_event){
            msg, world->now_ms + rng_below(&world->rng, LATE_MS + 1), .number = number};
}

static void obey(struct world *world, const struct pool_order *order)
{
    assert_in_range(order->number, 1, MOST_SANDBOXES - 1);
    if (order->verb == POOL_PREPARE) {
        say(world, POOL_MSG_PREPARED, order->number);
    } else if (order->verb == POOL_LAUNCH) {
        world->started++;
        assert_in_range(++world->existing, 1, world->pool.size);
        if (!world->hopeless)
            say(world, POOL_MSG_READY, order->number);
    } else if (order->verb == POOL_OFFER) {
        assert_int_equal(++world->owners[order->number], 1);
        world->existing--;
        say(world, POOL_MSG_ADOPTED, order->number);
    } else if (order->verb == POOL_STOP) {
        world->existing--;
        say(world, POOL_MSG_ENDED, order->number);
    }
}

static void feed(struct world *world, struct pool_event event)
{
    world->now_ms = event.now_ms;
    AUTO(pool_effects_free) struct pool_effects effects = pool_step(&world->pool, &event);
    world->wake_ms = effects.wake_at_ms;
    for (size_t i = 0; i < effects.count; i++)
        obey(world, &effects.orders[i]);
}

static void run_until(struct world *world, int64_t end_ms)
{
    for (;;) {
        struct pool_event next = {POOL_MSG_TIMER,
                                  .now_ms = world->wake_ms != 0 ? world->wake_ms : INT64_MAX};
        struct pool_event *first = &next;
        for (size_t i = 0; i < world->news_count; i++)
            if (world->news[i].now_ms < first->now_ms)
                first = &world->news[i];
        if (first->now_ms > end_ms)
            break;
        if (first != &next) {
            next = *first;
            *first = world->news[--world->news_count];
        }
        feed(world, next);
    }
    world->now_ms = end_ms;
}

static struct world *world_new(uint64_t seed, size_t size, bool hopeless)
{
    struct world *world = mem_zalloc(sizeof *world);
    world->rng.state = seed;
    world->hopeless = hopeless;
    const struct pool_plan plan = {"1", size, TIMEOUT_MS, homes, 1};
    feed(world, (struct pool_event){POOL_MSG_PLANNED, .plan = &plan});
    return world;
}

static void test_late_news_gives_no_sandbox_two_owners(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        AUTO(mem_free) struct world *world = world_new(seed, 10, false);
        for (int take = 0; take < 200; take++) {
            run_until(world, world->now_ms + rng_below(&world->rng, 500));
            feed(world,
                 (struct pool_event){POOL_MSG_TAKE, world->now_ms, .revision = "1", .home = homes});
        }
        run_until(world, world->now_ms + POOL_OFFER_MS);
        assert_in_range(world->pool.adopted, 100, 200);
        assert_int_equal(world->pool.adopted + world->pool.missed, 200);
        assert_int_equal(world->existing, 10);
        assert_int_equal(world->wake_ms, 0);
        close_pool(&world->pool);
    }
}

static void test_a_pool_that_never_turns_ready_backs_off(UNUSED void **state)
{
    const int64_t minutes = 60;
    for (uint64_t seed = 0; seed < 50; seed++) {
        AUTO(mem_free) struct world *world = world_new(seed, 20, true);
        run_until(world, minutes * POOL_RETRY_MOST_MS);
        assert_in_range(world->started, 20 + minutes / 2, 20 + 10 + minutes);
        const struct shelf *shelf = CONTAINER_OF(world->pool.shelves.first, struct shelf, link);
        assert_int_equal(shelf_patience_ms(shelf), POOL_RETRY_MOST_MS);
        assert_string_equal(shelf->cause.reason, BERTH_REASON_LAUNCH_TIMEOUT);
        close_pool(&world->pool);
    }
}

/* Starts the next sandbox, and lets it time out. Returns what the pool blames. */
static const char *time_out(struct pool *pool, int64_t now_ms, char *hindrance)
{
    const uint64_t number = pool->last_number + 1;
    const struct berth_error waiting = {BERTH_REASON_NOT_READY, hindrance};
    const struct move moves[] = {
        PLAN(now_ms, "1", 1, 1, ""),
        NEWS(now_ms, PREPARED, number, ""),
        {"", now_ms, hindrance != NULL ? POOL_MSG_WAITING : POOL_MSG_TIMER, number,
         .cause = &waiting},
        TIMER(now_ms + TIMEOUT_MS, ""),
        NEWS(now_ms + TIMEOUT_MS, ENDED, number, ""),
    };
    for (size_t i = 0; i < COUNT(moves); i++) {
        struct pool_effects effects = make_move(pool, &moves[i]);
        pool_effects_free(&effects);
    }
    return CONTAINER_OF(pool->shelves.first, struct shelf, link)->cause.message;
}

static void test_each_try_is_blamed_on_what_held_it_up(UNUSED void **state)
{
    AUTO(close_pool) struct pool pool = {0};
    assert_contains(time_out(&pool, 0, "no room"), "of 5 s; earlier, no room");
    assert_contains(time_out(&pool, 10000, "no node"), "of 5 s; earlier, no node");
    assert_true(text_ends_with(time_out(&pool, 20000, NULL), "of 5 s"));
}

/* Names. */

static const struct name_case {
    const char *name, *text;
    bool warm;
} name_cases[] = {
    {"a warm sandbox's", "warm-0123abcd-0123456789abcdef", true},
    {"none", NULL, false},
    {"a prefix", "warm-0123abcd", false},
    {"the lineage of a sandbox named warm", "warm-0123456789abcdef0123", false},
    {"one that climbs out", "warm-0123abcd-0123456789abcdef/..", false},
};

static void test_name(void **state)
{
    const struct name_case *row = *state;
    assert_int_equal(warm_is_name(row->text), row->warm);
}

#define WARM "warm-0123abcd-0123456789abcdef"

static const struct record_case {
    const char *name, *sandbox, *directory, *want;
} record_cases[] = {
    {"a claim that has adopted", WARM, "w/n/sandboxes/" WARM, WARM},
    {"the same under an old CRD", NULL, "w/n/sandboxes/" WARM, WARM},
    {"one that has not", NULL, "w/n/sandboxes/codegen-0", NULL},
    {"one with no directory yet", NULL, NULL, NULL},
    {"a mount of that name", NULL, "w/n/site/sandboxes/" WARM, NULL},
    {"a directory that is too short", NULL, "w", NULL},
};

static void test_record(void **state)
{
    const struct record_case *row = *state;
    json_t *json = claim_encode(&(struct claim_record){
        "n", "c",
        .spec = {"r", "s", "codegen/0", "codegen", KIND_CLASS, "results", .workspace_ref = "w"},
        .status = {.sandbox = (char *)row->sandbox, .directory = (char *)row->directory}});
    AUTO(object_drop) const struct object *stored = object_new(json, NULL);
    AUTO(claim_record_free) struct claim_record claim;
    assert_int_equal(claim_decode(stored, &claim, NULL), 0);
    assert_string_equal(claim.status.sandbox != NULL ? claim.status.sandbox : "",
                        row->want != NULL ? row->want : "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_late_news_gives_no_sandbox_two_owners),
        cmocka_unit_test(test_a_pool_that_never_turns_ready_backs_off),
        cmocka_unit_test(test_each_try_is_blamed_on_what_held_it_up),
    };
    return run_table(scenarios, test_scenario) + run_table(name_cases, test_name) +
           run_table(record_cases, test_record) + cmocka_run_group_tests(tests, NULL, NULL);
}

/* The actor runtime on real threads. */
#include "tests/support/test.h"

#include <pthread.h>
#include <stdlib.h>

#include "runtime/actor/internal.h"
#include "runtime/actor/system.h"

enum {
    SENDERS = 4,
    EACH = 20000,
    BURST = 100,
    PATIENCE_MS = 120000
};

static const struct actor_system_options three_threads = {.threads = 3};

struct item {
    struct message head;
    int sender, number;
    pthread_t thread;
};
static const struct message_type item_type = {"item", .size = sizeof(struct item)};
static const struct message_type go_type = {"go", sizeof(struct message), .urgent = true};

struct sink {
    int next[SENDERS];
    int total;
};

static void on_item(struct actor *self, void *message)
{
    struct sink *sink = actor_state(self);
    const struct item *item = message;
    if (item->number != sink->next[item->sender]++)
        actor_system_quit(actor_system_of(self), 1);
    if (++sink->total == SENDERS * EACH)
        actor_system_quit(actor_system_of(self), 0);
}

static const struct actor_kind sink_kind = {
    .name = "sink",
    .state_size = sizeof(struct sink),
    .mailbox_limit = 512,
    .handlers = (const struct actor_handler[]){{&item_type, on_item}, {0}},
};

struct source {
    struct actor_ref sink;
    int sender, sent;
    struct actor_timer pause;
};

/* Sends until the sink is full, and then waits a moment. */
static void pour(struct actor *self, struct actor_timer *timer)
{
    struct source *source = actor_state(self);
    for (; source->sent < EACH; source->sent++) {
        struct item *item = message_new(&item_type);
        item->sender = source->sender;
        item->number = source->sent;
        if (actor_send(self, source->sink, item) != ACTOR_SENT) {
            actor_timer_start(self, timer, actor_now(self) + 1, pour);
            return;
        }
    }
    actor_exit(self);
}

static void source_start(struct actor *self, const void *args)
{
    struct source *source = actor_state(self);
    *source = *(const struct source *)args;
    pour(self, &source->pause);
}

static const struct actor_kind source_kind = {"source", sizeof(struct source),
                                              .start = source_start};

/* From every thread. Returns the system's status. */
static int pour_into(struct actor_system *system, struct actor_ref receiver)
{
    for (int i = 0; i < SENDERS; i++) {
        struct source *source = mem_zalloc(sizeof *source);
        *source = (struct source){receiver, .sender = i};
        struct actor_options options = {
            .placement = ACTOR_SPREAD, .args = source, .free_args = free};
        actor_system_spawn(system, &source_kind, &options);
    }
    return actor_system_wait(system);
}

static void note_peak(void *peak, const struct actor_report *report)
{
    if (report->peak > *(uint32_t *)peak)
        *(uint32_t *)peak = report->peak;
}

static void test_each_senders_order_holds_across_threads_and_the_bound_too(void **state UNUSED)
{
    struct actor_system *system = actor_system_new(&three_threads, NULL);
    struct actor_ref sink = actor_system_spawn(system, &sink_kind, NULL);
    assert_int_equal(pour_into(system, sink), 0);

    uint32_t peak = 0;
    actor_system_survey(system, note_peak, &peak);
    assert_in_range(peak, 1, 2 * sink_kind.mailbox_limit);
    actor_system_free(system);
}

/* Sends a burst, and then itself a message to send another. */
static void on_burst(struct actor *self, void *message UNUSED)
{
    struct source *source = actor_state(self);
    for (int end = source->sent + BURST; source->sent < end; source->sent++) {
        struct item *item = message_new(&item_type);
        item->sender = source->sender;
        item->number = source->sent;
        if (actor_send(self, source->sink, item) != ACTOR_SENT)
            actor_system_quit(actor_system_of(self), 2);
    }
    if (source->sent < EACH)
        actor_send(self, actor_self(self), message_new(&go_type));
}

static void burster_start(struct actor *self, const void *args)
{
    *(struct source *)actor_state(self) = *(const struct source *)args;
    actor_send(self, actor_self(self), message_new(&go_type));
}

static const struct actor_kind burster_kind = {
    .name = "burster",
    .state_size = sizeof(struct source),
    .start = burster_start,
    .handlers = (const struct actor_handler[]){{&go_type, on_burst}, {0}},
};

static void test_neighbours_that_never_pause_do_not_outrun_their_receiver(void **state UNUSED)
{
    struct actor_system *system = actor_system_new(&three_threads, NULL);
    struct actor_ref sink = actor_system_spawn(system, &sink_kind, NULL);
    struct source sources[SENDERS];
    for (int i = 0; i < SENDERS; i++) {
        sources[i] = (struct source){sink, .sender = i};
        actor_system_spawn(system, &burster_kind, &(struct actor_options){.args = &sources[i]});
    }
    assert_int_equal(actor_system_wait(system), 0);
    actor_system_free(system);
}

static void on_item_to_pass(struct actor *self, void *message UNUSED)
{
    if (actor_send(self, *(struct actor_ref *)actor_state(self), actor_keep(self)) != ACTOR_SENT)
        actor_system_quit(actor_system_of(self), 2);
}

static void middleman_start(struct actor *self, const void *args UNUSED)
{
    *(struct actor_ref *)actor_state(self) = actor_spawn(self, &sink_kind, NULL);
}

static const struct actor_kind middleman_kind = {
    .name = "middleman",
    .state_size = sizeof(struct actor_ref),
    .start = middleman_start,
    .handlers = (const struct actor_handler[]){{&item_type, on_item_to_pass}, {0}},
};

static void test_a_crowded_middleman_does_not_overrun_its_receiver(void **state UNUSED)
{
    struct actor_system *system = actor_system_new(&three_threads, NULL);
    struct actor_ref middleman = actor_system_spawn(system, &middleman_kind, NULL);
    assert_int_equal(pour_into(system, middleman), 0);
    actor_system_free(system);
}

/* An actor whose mailbox is refilled from outside as fast as it is emptied, and its neighbours. */
struct flood {
    int handled;
    int bystanders, handled_before[SENDERS];
};

static void bystander_start(struct actor *self, const void *args)
{
    struct flood *flood = (struct flood *)args;
    flood->handled_before[flood->bystanders++] = flood->handled;
    if (flood->bystanders == SENDERS)
        actor_system_quit(actor_system_of(self), 0);
}

static const struct actor_kind bystander_kind = {"bystander", .start = bystander_start};

static void on_flood(struct actor *self, void *message UNUSED)
{
    (*(struct flood **)actor_state(self))->handled++;
    actor_system_send(actor_system_of(self), actor_self(self), actor_keep(self));
}

static void flooded_start(struct actor *self, const void *args)
{
    struct flood *flood = *(struct flood **)actor_state(self) = (struct flood *)args;
    for (int i = 0; i < 4 * TURN_MESSAGES; i++)
        actor_system_send(actor_system_of(self), actor_self(self), message_new(&item_type));
    for (int i = 0; i < SENDERS; i++)
        actor_spawn(self, &bystander_kind, &(struct actor_options){.args = flood});
}

static const struct actor_kind flooded_kind = {
    .name = "flooded",
    .state_size = sizeof(struct flood *),
    .start = flooded_start,
    .handlers = (const struct actor_handler[]){{&item_type, on_flood}, {0}},
};

static void test_a_flood_from_outside_takes_no_turn_from_the_neighbours(void **state UNUSED)
{
    struct actor_system *system = actor_system_new(&three_threads, NULL);
    struct flood flood = {0};
    actor_system_spawn(system, &flooded_kind, &(struct actor_options){.args = &flood});
    assert_int_equal(actor_system_wait(system), 0);
    actor_system_free(system);
    assert_in_range(flood.handled_before[SENDERS - 1], 0, TURN_MESSAGES);
}

struct ball {
    struct message head;
    struct actor_ref from;
};
static const struct message_type ball_type = {"ball", .size = sizeof(struct ball)};

static void on_whistle(struct actor *self, struct actor_timer *timer UNUSED)
{
    actor_system_quit(actor_system_of(self), 0);
}

static void on_ball(struct actor *self, void *message UNUSED)
{
    struct ball *ball = actor_keep(self);
    struct actor_ref to = ball->from;
    ball->from = actor_self(self);
    actor_send(self, to, ball);

    struct actor_timer *whistle = actor_state(self);
    if (!actor_timer_running(whistle))
        actor_timer_start(self, whistle, actor_now(self) + 20, on_whistle);
}

static const struct actor_kind player_kind = {
    .name = "player",
    .state_size = sizeof(struct actor_timer),
    .handlers = (const struct actor_handler[]){{&ball_type, on_ball}, {0}},
};

static void test_timers_fire_during_an_endless_rally_across_threads(void **state UNUSED)
{
    struct actor_system *system = actor_system_new(&three_threads, NULL);
    const struct actor_options spread = {.placement = ACTOR_SPREAD};
    struct ball *ball = message_new(&ball_type);
    ball->from = actor_system_spawn(system, &player_kind, &spread);
    actor_system_send(system, actor_system_spawn(system, &player_kind, &spread), ball);
    assert_int_equal(actor_system_wait(system), 0);
    actor_system_free(system);
}

static void record_thread(void *job)
{
    ((struct item *)job)->thread = pthread_self();
}

static void on_go(struct actor *self, void *message)
{
    struct item *job = message_new(&item_type);
    job->head.reply_to = ((struct message *)message)->reply_to;
    actor_work(self, record_thread, job);
}

static void on_worked(struct actor *self, void *message)
{
    const struct item *job = message;
    if (pthread_equal(job->thread, pthread_self()))
        actor_refuse(self, job->head.reply_to, "SameThread", "the work ran on the actor's thread");
    else
        actor_reply(self, job->head.reply_to, NULL);
}

static const struct actor_kind labourer_kind = {
    .name = "labourer",
    .handlers = (const struct actor_handler[]){{&go_type, on_go}, {&item_type, on_worked}, {0}},
};

static int put_to_work(struct actor_system *system, struct actor_ref labourer)
{
    return actor_system_call(system, labourer, message_new(&go_type), PATIENCE_MS, NULL, NULL);
}

static void test_two_systems_share_a_process_and_work_leaves_the_thread(void **state UNUSED)
{
    struct actor_system *one = actor_system_new(NULL, NULL);
    struct actor_system *two = actor_system_new(NULL, NULL);
    struct actor_options options = {"a", .placement = ACTOR_OWN_THREAD};
    struct actor_ref labourer = actor_system_spawn(one, &labourer_kind, &options);
    assert_int_equal(actor_find(two, "labourer", "a").id, 0);
    actor_system_free(two);

    assert_int_equal(put_to_work(one, labourer), 0);
    actor_system_free(one);
}

static void test_an_ended_actors_thread_serves_the_next(void **state UNUSED)
{
    struct actor_system *system = actor_system_new(&three_threads, NULL);
    struct actor_options options = {.placement = ACTOR_OWN_THREAD};
    actor_system_spawn(system, &labourer_kind, &options);
    for (int round = 0; round < 5; round++) {
        struct actor_ref labourer = actor_system_spawn(system, &labourer_kind, &options);
        assert_int_equal(put_to_work(system, labourer), 0);
        actor_system_end(system, labourer);
    }
    assert_int_equal(system->workers.count, 3 + 2);
    actor_system_free(system);
}

/* Each one spawns its successor elsewhere, and leaves messages behind. */
static const struct actor_kind restless_kind;

static void restless_start(struct actor *self, const void *args UNUSED)
{
    struct actor_ref next =
        actor_spawn(self, &restless_kind, &(struct actor_options){.placement = ACTOR_SPREAD});
    actor_monitor(self, next);
    actor_send(self, next, message_new(&go_type));
    actor_work(self, record_thread, message_new(&item_type));
    actor_exit(self);
}

static const struct actor_kind restless_kind = {"restless", .start = restless_start};

/* The sanitizers judge what is left behind. */
static void test_a_busy_system_can_be_freed(void **state UNUSED)
{
    for (int round = 0; round < 30; round++) {
        struct actor_system *system = actor_system_new(&three_threads, NULL);
        struct actor_ref labourer = actor_system_spawn(system, &labourer_kind, NULL);
        for (int i = 0; i < 4; i++)
            actor_system_spawn(system, &restless_kind, NULL);
        assert_int_equal(put_to_work(system, labourer), 0);
        actor_system_free(system);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_senders_order_holds_across_threads_and_the_bound_too),
        cmocka_unit_test(test_neighbours_that_never_pause_do_not_outrun_their_receiver),
        cmocka_unit_test(test_a_crowded_middleman_does_not_overrun_its_receiver),
        cmocka_unit_test(test_a_flood_from_outside_takes_no_turn_from_the_neighbours),
        cmocka_unit_test(test_timers_fire_during_an_endless_rally_across_threads),
        cmocka_unit_test(test_two_systems_share_a_process_and_work_leaves_the_thread),
        cmocka_unit_test(test_an_ended_actors_thread_serves_the_next),
        cmocka_unit_test(test_a_busy_system_can_be_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The actor runtime's behaviour, on a simulated system. */
#include "tests/support/test.h"

#include <string.h>

#include "runtime/actor/sim.h"
#include "runtime/base/buf.h"

/* Asks a probe to run a function. */
struct order {
    struct message head;
    void (*run)(struct actor *self, struct order *order);
    struct actor_ref other;
    int number;
};
static const struct message_type order_type = {"order", .size = sizeof(struct order)};
static const struct message_type hint_type = {"hint", sizeof(struct order),
                                              .repeat = message_repeat_plain};

struct probe {
    struct buf *seen;
    struct actor_timer timers[3];
};

struct fixture {
    struct actor_system *system;
    struct buf seen, log;
};

static struct buf *seen(struct actor *self)
{
    return ((struct probe *)actor_state(self))->seen;
}

static void on_order(struct actor *self, void *message)
{
    ((struct order *)message)->run(self, message);
}

static void on_down(struct actor *self, void *message UNUSED)
{
    buf_add_text(seen(self), "down ");
}

static void on_trace(struct actor *self, void *message)
{
    const struct actor_trace *event = message;
    buf_printf(seen(self), "%s:%s:%s ", event->actor, event->event, event->detail);
}

static void probe_start(struct actor *self, const void *args)
{
    ((struct probe *)actor_state(self))->seen = (struct buf *)args;
}

static const struct actor_handler probe_handlers[] = {
    {&order_type, on_order},
    {&hint_type, on_order},
    {&actor_down_type, on_down},
    {&actor_trace_type, on_trace},
    {0},
};

static const struct actor_kind probe_kind = {
    .name = "probe",
    .state_size = sizeof(struct probe),
    .mailbox_limit = 8,
    .handlers = probe_handlers,
    .start = probe_start,
};

static void keep_log(void *log, const char *line)
{
    buf_printf(log, "%s\n", line);
}

static int setup(void **state)
{
    struct fixture *f = *state = mem_zalloc(sizeof *f);
    f->system = actor_sim_new(&(struct actor_system_options){1, keep_log, &f->log}, 1, 0);
    return 0;
}

static int teardown(void **state)
{
    struct fixture *f = *state;
    actor_system_free(f->system);
    buf_free(&f->seen);
    buf_free(&f->log);
    mem_free(state);
    return 0;
}

static struct actor_ref probe(struct fixture *f, const char *name, bool supervised)
{
    struct actor_options options = {name, .supervised = supervised, .args = &f->seen};
    struct actor_ref ref = actor_system_spawn(f->system, &probe_kind, &options);
    actor_sim_run(f->system, 0);
    return ref;
}

static struct order *order(void (*run)(struct actor *, struct order *), struct actor_ref other,
                           int number)
{
    struct order *message = message_new(&order_type);
    message->run = run;
    message->other = other;
    message->number = number;
    return message;
}

static const struct actor_ref nobody;

static void say(struct actor *self, struct order *message)
{
    buf_printf(seen(self), "%d ", message->number);
}

static void test_a_full_mailbox_is_reported_and_order_is_kept(void **state)
{
    struct fixture *f = *state;
    struct actor_ref a = probe(f, NULL, false);
    for (int i = 0; i < 10; i++)
        assert_int_equal(actor_system_send(f->system, a, order(say, nobody, i)),
                         i < 8 ? ACTOR_SENT : ACTOR_FULL);
    actor_sim_run(f->system, 0);
    assert_string_equal(buf_text(&f->seen), "0 1 2 3 4 5 6 7 ");
}

static void test_an_address_is_not_reused(void **state)
{
    struct fixture *f = *state;
    struct actor_ref old = probe(f, "a", false);
    actor_system_stop(f->system, old);
    actor_sim_run(f->system, 0);
    assert_int_equal(actor_find(f->system, "probe", "a").id, 0);

    struct actor_ref fresh = probe(f, "a", false);
    assert_int_equal(actor_find(f->system, "probe", "a").id, fresh.id);
    assert_int_equal(actor_system_send(f->system, old, order(say, nobody, 1)), ACTOR_GONE);
}

static void on_timer(struct actor *self, struct actor_timer *timer UNUSED)
{
    buf_printf(seen(self), "@%d ", (int)actor_now(self));
}

static void set_timers(struct actor *self, struct order *message UNUSED)
{
    struct actor_timer *timers = ((struct probe *)actor_state(self))->timers;
    actor_timer_start(self, &timers[0], 5, on_timer);
    actor_timer_start(self, &timers[1], 10, on_timer);
    actor_timer_start(self, &timers[2], 20, on_timer);
    actor_timer_start(self, &timers[0], 30, on_timer);
    actor_timer_stop(&timers[1]);
}

static void test_timers_move_stop_and_end_with_their_actor(void **state)
{
    struct fixture *f = *state;
    struct actor_ref a = probe(f, NULL, false);
    struct actor_ref b = probe(f, NULL, false);
    actor_system_send(f->system, a, order(set_timers, nobody, 0));
    actor_system_send(f->system, b, order(set_timers, nobody, 0));
    actor_sim_run(f->system, 25);
    actor_system_stop(f->system, b);
    actor_sim_run(f->system, 100);
    assert_string_equal(buf_text(&f->seen), "@20 @20 @30 ");
}

static void answer(struct actor *self, struct order *message)
{
    if (message->number == 1)
        actor_reply(self, message->head.reply_to, order(NULL, nobody, 42));
    else if (message->number == 2)
        actor_refuse(self, message->head.reply_to, "Nope", "not %s", "today");
}

static void expect_refusal(struct fixture *f, struct actor_ref to, int number, const char *reason)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct order *request = order(answer, nobody, number);
    assert_int_equal(actor_system_call(f->system, to, request, 500, NULL, &err), -1);
    assert_string_equal(err.reason, reason);
}

static void test_a_request_gets_one_answer_or_error(void **state)
{
    struct fixture *f = *state;
    struct actor_ref a = probe(f, NULL, false);
    struct message *reply = NULL;
    assert_int_equal(actor_system_call(f->system, a, order(answer, nobody, 1), 9, &reply, NULL), 0);
    assert_int_equal(((struct order *)reply)->number, 42);
    message_free(reply);

    expect_refusal(f, a, 2, "Nope");
    expect_refusal(f, nobody, 1, BERTH_REASON_GONE);
    assert_int_equal(actor_sim_now(f->system), 0);
    expect_refusal(f, a, 3, BERTH_REASON_TIMEOUT);
    assert_int_equal(actor_sim_now(f->system), 500);
}

static void watch(struct actor *self, struct order *message)
{
    actor_monitor(self, message->other);
}

static void test_a_monitor_hears_of_an_end_before_or_after_it(void **state)
{
    struct fixture *f = *state;
    struct actor_ref watcher = probe(f, NULL, false);
    struct actor_ref a = probe(f, NULL, false);
    actor_system_send(f->system, watcher, order(watch, a, 0));
    actor_sim_run(f->system, 0);
    assert_string_equal(buf_text(&f->seen), "");

    actor_system_stop(f->system, a);
    actor_sim_run(f->system, 0);
    actor_system_send(f->system, watcher, order(watch, a, 0));
    actor_sim_run(f->system, 0);
    assert_string_equal(buf_text(&f->seen), "down down ");
}

static void spawn_child(struct actor *self, struct order *message UNUSED)
{
    actor_spawn(self, &probe_kind,
                &(struct actor_options){"child", .child = true, .args = seen(self)});
}

static void say_when(struct actor *self, struct order *message UNUSED)
{
    on_timer(self, NULL);
}

static void test_a_supervised_actor_restarts_with_back_off_and_its_mailbox(void **state)
{
    struct fixture *f = *state;
    struct actor_ref a = probe(f, "a", true);
    actor_system_send(f->system, a, order(spawn_child, nobody, 0));
    for (int i = 0; i < 3; i++) {
        actor_system_kill(f->system, a);
        actor_system_send(f->system, a, order(say_when, nobody, 0));
    }
    actor_sim_run(f->system, 1000);
    assert_string_equal(buf_text(&f->seen), "@10 @30 @70 ");
    assert_int_equal(actor_find(f->system, "probe", "child").id, 0);
    assert_contains(buf_text(&f->log), "probe/a: starting again: it was killed");
}

static void complain(struct actor *self, struct order *message UNUSED)
{
    actor_log(self, "%s", "x\033[2J\n");
}

static void test_a_trace_follows_later_actors_and_the_log_stays_text(void **state)
{
    struct fixture *f = *state;
    uint64_t trace = actor_trace(f->system, "probe/t*", probe(f, "listener", false));
    struct actor_ref traced = probe(f, "traced", false);
    actor_system_send(f->system, traced, order(answer, nobody, 0));
    actor_sim_run(f->system, 0);
    actor_untrace(f->system, trace);
    actor_system_send(f->system, traced, order(complain, nobody, 0));
    actor_sim_run(f->system, 0);
    assert_string_equal(buf_text(&f->seen), "probe/traced:start: probe/traced:receive:order ");
    assert_string_equal(buf_text(&f->log), "probe/traced: x\\x1b[2J\\x0a\n");
}

/* Twenty hints among four actors, with faults. The caller frees the order that they came in. */
static char *history(uint64_t seed, uint64_t *digest)
{
    struct fixture f = {.system = actor_sim_new(NULL, seed, 0)};
    struct actor_ref actors[4];
    for (size_t i = 0; i < COUNT(actors); i++)
        actors[i] = probe(&f, NULL, false);
    actor_sim_set_faults(f.system, &(struct actor_faults){300, 300, 0, 100});
    for (int i = 0; i < 20; i++) {
        struct order *hint = order(say, nobody, i);
        hint->head.type = &hint_type;
        actor_system_send(f.system, actors[i % 4], hint);
    }
    actor_sim_run(f.system, 10000);
    *digest = actor_sim_digest(f.system);
    actor_system_free(f.system);
    return buf_take(&f.seen);
}

static void test_a_seed_fixes_the_schedule(void **state UNUSED)
{
    uint64_t digests[3];
    AUTO(mem_free) char *first = history(7, &digests[0]);
    AUTO(mem_free) char *again = history(7, &digests[1]);
    AUTO(mem_free) char *other = history(8, &digests[2]);
    assert_string_equal(first, again);
    assert_true(digests[0] == digests[1] && digests[0] != digests[2]);
    assert_string_not_equal(first, other);
    assert_true(strlen(first) > strlen("0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 "));
}

#define SIMULATED(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIMULATED(test_a_full_mailbox_is_reported_and_order_is_kept),
        SIMULATED(test_an_address_is_not_reused),
        SIMULATED(test_timers_move_stop_and_end_with_their_actor),
        SIMULATED(test_a_request_gets_one_answer_or_error),
        SIMULATED(test_a_monitor_hears_of_an_end_before_or_after_it),
        SIMULATED(test_a_supervised_actor_restarts_with_back_off_and_its_mailbox),
        SIMULATED(test_a_trace_follows_later_actors_and_the_log_stays_text),
        cmocka_unit_test(test_a_seed_fixes_the_schedule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

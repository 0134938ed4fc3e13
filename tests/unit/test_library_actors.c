/* libberth's actors, through the public interface alone. */
#include <fcntl.h>
#include <locale.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "runtime/io/socket.h"
#include "tests/support/journal.h"

enum {
    PATIENCE_MS = JOURNAL_PATIENCE_MS,
    MAILBOX = 4
};

struct stage {
    struct journal journal;
    struct berth_system *system;
    berth_address puppet, other;
    sem_t gate;
    void *kept;
    struct berth_error *err;
};

/* A puppet does whatever its message says. */
struct cue {
    struct stage *stage;
    void (*act)(struct berth_actor *self, struct cue *cue);
    int number;
    char *owned; /* So that the sanitizer sees each one freed once. */
};

struct puppet {
    struct stage *stage;
    int count;
};

static void cue_clear(void *message)
{
    free(((struct cue *)message)->owned);
}

static const struct berth_type cue_type = BERTH_TYPE("cue", struct cue, cue_clear);

static struct cue *cue_new(struct stage *stage, void (*act)(struct berth_actor *, struct cue *))
{
    struct cue *cue = berth_message_new(&cue_type);
    *cue = (struct cue){stage, act, .owned = mem_strdup("owned")};
    return cue;
}

static void puppet_start(struct berth_actor *self, void *stage)
{
    ((struct puppet *)berth_actor_state(self))->stage = stage;
}

static void puppet_receive(struct berth_actor *self, void *message)
{
    struct cue *cue = message;
    if (cue->act != NULL)
        cue->act(self, cue);
}

static void puppet_down(struct berth_actor *self, berth_address other)
{
    struct stage *stage = ((struct puppet *)berth_actor_state(self))->stage;
    journal_add(&stage->journal, "down %s", other == stage->other ? "other" : "stranger");
}

static const struct berth_kind puppet_kind = {
    sizeof puppet_kind,    "puppet",       sizeof(struct puppet), MAILBOX,
    .start = puppet_start, puppet_receive, .down = puppet_down,
};

static berth_address spawn(struct stage *stage, const char *name, uint64_t flags)
{
    const struct berth_spawn_options options = {sizeof options, name, flags, .args = stage};
    return berth_system_spawn(stage->system, &puppet_kind, &options, &stage->err);
}

static void on_log(void *stage, const char *line)
{
    journal_add(&((struct stage *)stage)->journal, "log %s", line);
}

static int set_up(void **state)
{
    struct stage *stage = *state = mem_zalloc(sizeof *stage);
    const struct berth_system_options options = {sizeof options, 2, .log = on_log, stage};
    journal_open(&stage->journal);
    sem_init(&stage->gate, 0, 0);
    stage->system = berth_system_open(&options, NULL);
    stage->puppet = spawn(stage, "one", 0);
    stage->other = spawn(stage, "other", BERTH_SUPERVISED);
    return 0;
}

static int tear_down(void **state)
{
    struct stage *stage = *state;
    assert_int_equal(berth_system_close(stage->system, NULL), 0);
    assert_null(stage->err);
    journal_close(&stage->journal);
    free(stage);
    return 0;
}

static void tell(struct stage *stage, berth_address to,
                 void (*act)(struct berth_actor *, struct cue *))
{
    assert_int_equal(berth_system_send(stage->system, to, cue_new(stage, act)), BERTH_SENT);
}

/* The number in the reply; 0 without one; or -1, with the stage's error set. */
static int call(struct stage *stage, berth_address to,
                void (*act)(struct berth_actor *, struct cue *))
{
    void *reply = NULL;
    if (berth_system_call(stage->system, to, cue_new(stage, act), PATIENCE_MS, &reply, &stage->err))
        return -1;
    int number = reply != NULL ? ((struct cue *)reply)->number : 0;
    berth_message_free(reply);
    return number;
}

/* Requests. */

static void count(struct berth_actor *self, struct cue *cue)
{
    cue->number = ++((struct puppet *)berth_actor_state(self))->count;
    berth_actor_reply(self, cue, cue);
}

static void answer_thrice(struct berth_actor *self, struct cue *cue)
{
    berth_actor_reply(self, cue, NULL);
    berth_actor_reply(self, cue, cue_new(cue->stage, NULL));
    berth_actor_refuse(self, cue, "Late", "too late");
}

static void refuse(struct berth_actor *self, struct cue *cue)
{
    berth_actor_refuse(self, cue, "Nope", "100%s no");
}

static void pass_on(struct berth_actor *self, struct cue *cue)
{
    cue->act = count;
    berth_actor_send(self, cue->stage->other, cue);
}

static void test_a_request_gets_one_answer(void **state)
{
    struct stage *stage = *state;
    assert_int_equal(call(stage, stage->puppet, count), 1);
    assert_int_equal(call(stage, stage->puppet, count), 2);
    assert_int_equal(call(stage, stage->puppet, pass_on), 1);
    assert_int_equal(call(stage, stage->puppet, answer_thrice), 0);
    call(stage, stage->puppet, refuse);
    assert_refused(&stage->err, "Nope", "100%s no");
    call(stage, stage->puppet, NULL);
    assert_refused(&stage->err, "Unanswered", "the puppet actor did not answer cue");
    call(stage, 0, count);
    assert_refused(&stage->err, "Gone", "gone");
    call(stage, UINT64_MAX, count);
    assert_refused(&stage->err, "Gone", "gone");
}

static void keep(struct berth_actor *self UNUSED, struct cue *cue)
{
    cue->stage->kept = berth_message_keep(berth_message_keep(cue));
    journal_add(&cue->stage->journal, "kept");
}

static void answer_kept(struct berth_actor *self, struct cue *cue)
{
    count(self, cue->stage->kept);
    berth_actor_reply(self, cue, NULL);
    berth_message_free(cue); /* Which is lent. */
}

static void on_reply(struct berth_actor *self UNUSED, void *stage, void *reply,
                     const struct berth_error *err)
{
    struct journal *journal = &((struct stage *)stage)->journal;
    if (err != NULL)
        journal_add(journal, "%s: %s", berth_error_reason(err), berth_error_message(err));
    else
        journal_add(journal, "reply %d", ((struct cue *)reply)->number);
}

static void ask_briefly(struct berth_actor *self, struct cue *cue)
{
    berth_actor_ask(self, cue->stage->other, cue_new(cue->stage, keep), 1, on_reply, cue->stage);
}

static void ask_patiently(struct berth_actor *self, struct cue *cue)
{
    cue->act = keep;
    berth_actor_ask(self, cue->stage->other, cue, UINT32_MAX, on_reply, cue->stage);
}

static void test_a_kept_request_is_answered_later_or_too_late(void **state)
{
    struct stage *stage = *state;
    tell(stage, stage->puppet, ask_briefly);
    journal_take(&stage->journal, "kept");
    journal_take(&stage->journal, "Timeout: no answer to cue in time");
    call(stage, stage->other, answer_kept);

    tell(stage, stage->puppet, ask_patiently);
    journal_take(&stage->journal, "kept");
    call(stage, stage->other, answer_kept);
    journal_take(&stage->journal, "reply 2");

    tell(stage, stage->puppet, ask_patiently); /* And it is still open when the system closes. */
    journal_take(&stage->journal, "kept");
    berth_message_free(stage->kept);
}

/* Mailboxes and threads. */

static void hold_up(struct berth_actor *self UNUSED, struct cue *cue)
{
    journal_add(&cue->stage->journal, "held");
    sem_wait(&cue->stage->gate);
}

static void note(struct berth_actor *self UNUSED, struct cue *cue)
{
    journal_add(&cue->stage->journal, "noted");
}

static void ask_puppet(struct berth_actor *self, struct cue *cue)
{
    berth_actor_ask(self, cue->stage->puppet, cue, PATIENCE_MS, on_reply, cue->stage);
}

static void test_a_full_mailbox_is_reported(void **state)
{
    struct stage *stage = *state;
    tell(stage, stage->puppet, hold_up);
    journal_take(&stage->journal, "held");
    for (int i = 0; i < MAILBOX; i++)
        tell(stage, stage->puppet, note);
    assert_int_equal(berth_system_send(stage->system, stage->puppet, cue_new(stage, note)),
                     BERTH_FULL);
    tell(stage, stage->other, ask_puppet);
    journal_take(&stage->journal, "Overloaded: *");
    sem_post(&stage->gate);
    for (int i = 0; i < MAILBOX; i++)
        journal_take(&stage->journal, "noted");
}

static void *count_often(void *context)
{
    const struct stage *stage = context;
    for (int i = 0; i < 200; i++)
        berth_system_call(stage->system, stage->puppet, cue_new(NULL, count), PATIENCE_MS, NULL,
                          NULL);
    return NULL;
}

static void test_foreign_threads_may_send_at_once(void **state)
{
    struct stage *stage = *state;
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_often, stage), 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(call(stage, stage->puppet, count), 401);
}

static void send_abroad(struct berth_actor *self UNUSED, struct cue *cue)
{
    struct stage *abroad = cue->stage = cue->stage->kept;
    cue->act = note;
    berth_system_send(abroad->system, abroad->puppet, cue);
}

static void test_two_systems_share_nothing(void **state)
{
    struct stage *stage = *state;
    set_up(&stage->kept);
    struct stage *abroad = stage->kept;
    assert_int_equal(call(abroad, abroad->puppet, count), 1);
    tell(stage, stage->puppet, send_abroad);
    journal_take(&abroad->journal, "noted");
    assert_int_equal(call(stage, stage->puppet, count), 1);
    tear_down(&stage->kept);
    assert_int_equal(call(stage, stage->puppet, count), 2);
}

static void block_on_itself(struct berth_actor *self, struct cue *cue)
{
    struct berth_system *system = berth_actor_system(self);
    struct berth_error *err = NULL;
    if (berth_system_close(system, NULL) < 0 &&
        berth_system_call(system, berth_actor_address(self), cue_new(NULL, count), PATIENCE_MS,
                          NULL, &err) < 0)
        berth_actor_refuse(self, cue, berth_error_reason(err), berth_error_message(err));
    berth_error_free(err);
}

static void test_an_actor_cannot_wait_for_itself(void **state)
{
    struct stage *stage = *state;
    call(stage, stage->puppet, block_on_itself);
    assert_refused(&stage->err, "BadRequest", "berth_system_call blocks");
}

static int blocks(int number)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static void look_at_signals(struct berth_actor *self, struct cue *cue)
{
    cue->number = blocks(SIGPIPE) && blocks(SIGTERM) && !blocks(SIGSEGV);
    berth_actor_reply(self, cue, cue);
}

static void test_signals_are_left_to_the_program(void **state)
{
    struct stage *stage = *state;
    assert_int_equal(call(stage, stage->puppet, look_at_signals), 1);
    assert_false(blocks(SIGTERM));
}

/* Timers and work. */

static void answer(struct berth_actor *self, void *message)
{
    berth_actor_reply(self, message, message);
}

static void set_timers(struct berth_actor *self, struct cue *cue)
{
    uint64_t cancelled = berth_actor_after(self, 0, puppet_receive, cue_new(cue->stage, note));
    cue->number = berth_actor_cancel(self, cancelled) && !berth_actor_cancel(self, cancelled) &&
                  !berth_actor_cancel(self, 0);
    berth_actor_after(self, UINT32_MAX, puppet_receive, cue_new(cue->stage, note));
    berth_actor_after(self, 2, answer, cue);
}

static void test_a_timer_fires_unless_it_is_cancelled_or_its_actor_stops(void **state)
{
    struct stage *stage = *state;
    assert_int_equal(call(stage, stage->puppet, set_timers), 1);
}

static void toil(void *message)
{
    struct cue *cue = message;
    hold_up(NULL, cue);
    cue->number = 7;
}

static void start_work(struct berth_actor *self, struct cue *cue)
{
    berth_actor_work(self, toil, answer, cue);
}

static void ask_for_work(struct berth_actor *self, struct cue *cue)
{
    cue->act = start_work;
    ask_puppet(self, cue);
}

static void test_blocking_work_leaves_the_actor_free(void **state)
{
    struct stage *stage = *state;
    tell(stage, stage->other, ask_for_work);
    journal_take(&stage->journal, "held");
    assert_int_equal(call(stage, stage->puppet, count), 1);
    sem_post(&stage->gate);
    journal_take(&stage->journal, "reply 7");

    tell(stage, stage->other, ask_for_work); /* Whose actor is gone before it ends. */
    journal_take(&stage->journal, "held");
    berth_system_stop(stage->system, stage->puppet);
    journal_take(&stage->journal, "Gone: the puppet actor did not answer cue");
    call(stage, stage->puppet, count);
    assert_refused(&stage->err, "Gone", "gone");
    sem_post(&stage->gate);
}

static void cancel_it(struct berth_actor *self, struct cue *cue)
{
    berth_actor_cancel(self, berth_actor_after(self, 0, answer, cue));
}

static void ask_with_it(struct berth_actor *self, struct cue *cue)
{
    cue->act = count;
    berth_actor_ask(self, cue->stage->other, cue, PATIENCE_MS, on_reply, cue->stage);
}

static void do_nothing(void *message UNUSED)
{
}

static void work_with_no_done(struct berth_actor *self, struct cue *cue)
{
    cue->act = count;
    berth_actor_work(self, do_nothing, NULL, cue);
}

static void put_off_and_exit(struct berth_actor *self, struct cue *cue)
{
    berth_actor_after(self, UINT32_MAX, answer, cue);
    berth_actor_exit(self);
}

static void test_a_request_that_is_dropped_is_refused_at_once(void **state)
{
    struct stage *stage = *state;
    call(stage, stage->puppet, cancel_it);
    assert_refused(&stage->err, "Unanswered", "cue");
    call(stage, stage->puppet, ask_with_it);
    assert_refused(&stage->err, "Unanswered", "cue");
    journal_take(&stage->journal, "reply 1");
    call(stage, stage->puppet, work_with_no_done);
    assert_refused(&stage->err, "Unanswered", "cue");
    call(stage, stage->puppet, put_off_and_exit);
    assert_refused(&stage->err, "Gone", "did not answer");
}

static void add_character_size(void *cue)
{
    ((struct cue *)cue)->number += (int)MB_CUR_MAX;
}

static void look_at_locales(struct berth_actor *self, struct cue *cue)
{
    add_character_size(cue);
    berth_actor_work(self, add_character_size, answer, cue);
}

static void test_actors_and_their_work_ignore_the_programs_locale(void **state)
{
    struct stage *stage = *state;
    assert_true(MB_CUR_MAX > 1);
    assert_int_equal(call(stage, stage->puppet, look_at_locales), 1 + 1);
}

/* Lives. */

static void watch_other(struct berth_actor *self, struct cue *cue)
{
    cue->act = count;
    berth_actor_monitor(self, cue->stage->other);
    berth_actor_send(self, cue->stage->other, cue); /* Its answer shows that it is watched. */
}

static void burn(struct berth_actor *self, struct cue *cue UNUSED)
{
    berth_actor_fail(self, "on\nfire");
}

static void leave(struct berth_actor *self, struct cue *cue UNUSED)
{
    berth_actor_log(self, "leaving");
    berth_actor_exit(self);
}

static void test_a_supervised_actor_starts_again_and_monitors_hear(void **state)
{
    struct stage *stage = *state;
    assert_int_equal(call(stage, stage->puppet, watch_other), 1);
    tell(stage, stage->other, burn);
    journal_take(&stage->journal, "log puppet/other: starting again: on?x0[aA]fire");
    journal_take(&stage->journal, "down other");

    assert_int_equal(call(stage, stage->puppet, watch_other), 1);
    tell(stage, stage->other, leave);
    journal_take(&stage->journal, "log puppet/other: leaving");
    journal_take(&stage->journal, "down other");
    assert_int_equal(berth_system_find(stage->system, "puppet", "other"), 0);
    assert_int_equal(berth_system_send(stage->system, stage->other, cue_new(stage, note)),
                     BERTH_GONE);
    assert_int_not_equal(spawn(stage, "other", 0), stage->other);
}

static void child_stop(struct berth_actor *self)
{
    struct stage *stage = ((struct puppet *)berth_actor_state(self))->stage;
    const struct berth_spawn_options options = {sizeof options, .parent = self};
    struct berth_error *err = NULL;
    berth_system_spawn(stage->system, &puppet_kind, &options, &err);
    journal_add(&stage->journal, "stopped, and a child now is %s", berth_error_reason(err));
    berth_error_free(err);
    berth_actor_after(self, 0, puppet_receive, cue_new(stage, note));
    berth_actor_ask(self, stage->other, cue_new(stage, count), 0, on_reply, stage);
    berth_actor_fail(self, "too late to matter");
}

static void free_args(void *stage)
{
    journal_add(&((struct stage *)stage)->journal, "args freed");
}

static void have_child(struct berth_actor *self, struct cue *cue)
{
    struct berth_kind kind = puppet_kind;
    kind.stop = child_stop;
    const struct berth_spawn_options options = {sizeof options, .parent = self, cue->stage,
                                                free_args};
    cue->act = count;
    berth_actor_send(self, berth_system_spawn(cue->stage->system, &kind, &options, NULL), cue);
}

static void test_a_child_stops_with_its_parent(void **state)
{
    struct stage *stage = *state;
    assert_int_equal(call(stage, stage->puppet, have_child), 1);
    berth_system_stop(stage->system, stage->puppet);
    journal_take(&stage->journal, "stopped, and a child now is Gone");
    journal_take(&stage->journal, "args freed");
}

/* Misuse. */

static void test_a_bad_spawn_is_refused(void **state)
{
    struct stage *stage = *state;
    assert_int_equal(spawn(stage, "one", 0), 0);
    assert_refused(&stage->err, "Conflict", "puppet/one");
    assert_int_equal(berth_system_find(stage->system, "puppet", "one"), stage->puppet);
    const char *const names[] = {"", "a/b", "a\033b", "\xff"};
    for (size_t i = 0; i < COUNT(names); i++) {
        spawn(stage, names[i], 0);
        assert_refused(&stage->err, "BadRequest", "the actor's name");
    }
    spawn(stage, NULL, 1ULL << 40);
    assert_refused(&stage->err, "Unsupported", "flag");
    berth_system_spawn(stage->system, NULL, NULL, &stage->err);
    assert_refused(&stage->err, "BadRequest", "berth_kind");
    struct berth_kind kind = {.struct_size = sizeof kind};
    berth_system_spawn(stage->system, &kind, NULL, &stage->err);
    assert_refused(&stage->err, "BadRequest", "the kind's name");

    kind.name = "deaf";
    call(stage, berth_system_spawn(stage->system, &kind, NULL, NULL), count);
    assert_refused(&stage->err, "Unanswered", "deaf");
    kind.mailbox_limit = SIZE_MAX;
    berth_system_spawn(stage->system, &kind, NULL, &stage->err);
    assert_refused(&stage->err, "BadRequest", "mailbox_limit");
}

static void test_a_struct_of_another_release_is_read_or_refused(void **state UNUSED)
{
    struct berth_error *err = NULL;
    struct {
        struct berth_system_options known;
        size_t later;
    } options = {.known = {.threads = 1}};
    assert_null(berth_system_open(&options.known, &err));
    assert_refused(&err, "BadRequest", "sizeof(struct berth_system_options)");

    options.known.struct_size = sizeof options;
    struct berth_system *system = berth_system_open(&options.known, &err);
    assert_non_null(system);
    assert_int_equal(berth_system_close(system, NULL), 0);
    options.later = 1;
    assert_null(berth_system_open(&options.known, &err));
    assert_refused(&err, "Unsupported", berth_version());

    options.later = 0;
    options.known.threads = SIZE_MAX;
    assert_null(berth_system_open(&options.known, &err));
    assert_refused(&err, "BadRequest", "threads");
    assert_int_equal(berth_system_close(NULL, NULL), 0);

    assert_null(berth_message_new(&(struct berth_type){.name = "unsized"}));
    assert_null(berth_message_new(&(struct berth_type){.struct_size = sizeof cue_type}));
    assert_null(berth_message_new(&(struct berth_type){sizeof cue_type, "vast", SIZE_MAX, NULL}));
    void *message = berth_message_new(&cue_type);
    assert_ptr_equal(berth_message_type(message), &cue_type);
    assert_int_equal((uintptr_t)message % _Alignof(max_align_t), 0);
    berth_message_free(message);
}

static void test_a_debug_socket_replaces_only_a_dead_one(void **state UNUSED)
{
    char folder[] = "/tmp/berth-library-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO(mem_free) char *path = mem_format("%s/debug.sock", folder);
    const struct berth_system_options options = {sizeof options, 1, .debug_socket = path};
    struct berth_error *err = NULL;
    close(socket_listen_unix(path, NULL));
    struct berth_system *system = berth_system_open(&options, NULL);
    assert_non_null(system);
    assert_null(berth_system_open(&options, &err));
    assert_refused(&err, "Conflict", path);
    assert_int_equal(access(path, F_OK), 0);
    berth_system_close(system, NULL);

    assert_int_equal(close(open(path, O_CREAT | O_EXCL | O_WRONLY, 0600)), 0);
    assert_null(berth_system_open(&options, &err));
    assert_refused(&err, "Conflict", path);
    assert_int_equal(tree_remove(AT_FDCWD, folder, NULL), 0);
    assert_null(berth_system_open(&options, &err));
    assert_refused(&err, "Internal", "No such file");
}

#define STAGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(test_a_request_gets_one_answer),
        STAGED(test_a_kept_request_is_answered_later_or_too_late),
        STAGED(test_a_full_mailbox_is_reported),
        STAGED(test_foreign_threads_may_send_at_once),
        STAGED(test_two_systems_share_nothing),
        STAGED(test_an_actor_cannot_wait_for_itself),
        STAGED(test_signals_are_left_to_the_program),
        STAGED(test_a_timer_fires_unless_it_is_cancelled_or_its_actor_stops),
        STAGED(test_blocking_work_leaves_the_actor_free),
        STAGED(test_a_request_that_is_dropped_is_refused_at_once),
        STAGED(test_actors_and_their_work_ignore_the_programs_locale),
        STAGED(test_a_supervised_actor_starts_again_and_monitors_hear),
        STAGED(test_a_child_stops_with_its_parent),
        STAGED(test_a_bad_spawn_is_refused),
        cmocka_unit_test(test_a_struct_of_another_release_is_read_or_refused),
        cmocka_unit_test(test_a_debug_socket_replaces_only_a_dead_one),
    };
    setlocale(LC_ALL, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}

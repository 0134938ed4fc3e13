/* Actors in two systems, over ipc and over TLS. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/store/sqlite.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"
#include "tests/support/link_rig.h"
#include "tests/support/test.h"

/* A test's entry in a group, once for each transport. */
#define OVER_IPC(test) ((struct CMUnitTest){#test "_over_ipc", test, .initial_state = NULL})
#define OVER_TLS(test) ((struct CMUnitTest){#test "_over_tls", test, .initial_state = "TLS"})

static bool is_tls(void **state)
{
    return *state != NULL;
}

static void expect_note(struct node *node, int64_t number)
{
    struct note *note = node_next(node, &note_type);
    assert_int_equal(note->number, number);
    message_free(note);
}

static struct note *note_about(enum deed deed, struct actor_ref actor)
{
    struct note *note = note_new(deed, 0);
    note->actor = actor;
    return note;
}

static void test_requests_are_answered_and_refused(void **state)
{
    AUTO(pair_close) struct pair pair = pair_open(rig_listening(is_tls(state)));
    struct note *sent = note_fill(note_new(DEED_ECHO, INT64_MIN), 1 << 20);
    struct note *want = note_fill(note_new(DEED_ECHO, 0), 1 << 20);
    sent->flag = true;
    sent->text = mem_strdup("not \xff UTF-8");
    sent->part.size = UINT64_MAX;
    strlist_add(&sent->words, "");
    strlist_add(&sent->words, "two");

    struct note *echo = node_ask(pair.near, pair.puppet, sent);
    assert_true(echo->number == INT64_MIN && echo->flag && echo->part.size == UINT64_MAX);
    assert_string_equal(echo->text, "not \xff UTF-8");
    assert_int_equal(echo->words.count, 2);
    assert_string_equal(echo->words.items[1], "two");
    assert_int_equal(echo->bytes.length, want->bytes.length);
    assert_memory_equal(echo->bytes.data, want->bytes.data, want->bytes.length);
    assert_int_equal(echo->actor.id, 0);
    message_free(want);

    assert_null(node_ask(pair.near, pair.puppet, note_new(DEED_ACK, 0)));
    echo->deed = DEED_REFUSE;
    node_expect_refusal(pair.near, pair.puppet, echo, "Unwilling", "not \xff UTF-8");
    node_expect_refusal(pair.near, pair.puppet, note_new(DEED_MISREPLY, 0), "Internal",
                        "not what the request's wire type names");

    struct actor_ref back = node_find(pair.far, pair.far_connection, "puppet");
    assert_null(node_ask(pair.far, back, note_new(DEED_ACK, 0)));
}

/* The collector's mailbox is far smaller than what is sent. */
static void test_messages_keep_their_order_and_none_is_lost(void **state)
{
    enum {
        MESSAGES = 10000
    };
    AUTO(pair_close) struct pair pair = pair_open(rig_listening(is_tls(state)));
    struct actor_ref collector = node_find(pair.near, pair.connection, "collector");
    for (int64_t i = 0; i < MESSAGES; i++) {
        while (actor_system_send(pair.near->system, collector, note_new(DEED_ECHO, i)) ==
               ACTOR_FULL)
            usleep(1000);
    }
    for (int64_t i = 0; i < MESSAGES; i++)
        expect_note(pair.far, i);
}

struct listening {
    struct actor_ref puppet, collector;
};

static void pass_to_collector(struct actor *self, void *message UNUSED)
{
    const struct listening *listening = actor_state(self);
    actor_send(self, listening->collector, actor_keep(self));
}

static void on_told(struct actor *self, void *context UNUSED, void *reply,
                    const struct berth_error *err UNUSED)
{
    pass_to_collector(self, reply);
}

static void ask_to_be_told(struct actor *self, const void *args)
{
    struct listening *listening = actor_state(self);
    *listening = *(const struct listening *)args;
    for (int i = 0; i < 20; i++)
        actor_ask(self, listening->puppet, note_about(DEED_TELL, actor_self(self)), RIG_DEADLINE_MS,
                  on_told, NULL);
}

static void test_answers_keep_their_place_among_messages(void **state UNUSED)
{
    static const struct actor_handler handlers[] = {{&note_type, pass_to_collector}, {0}};
    static const struct actor_kind kind = {"told", sizeof(struct listening), .handlers = handlers,
                                           .start = ask_to_be_told};
    AUTO(pair_close) struct pair pair = pair_open(rig_listening(false));
    struct listening listening = {pair.puppet, pair.near->collector};
    actor_system_spawn(pair.near->system, &kind, &(struct actor_options){.args = &listening});
    for (int i = 0; i < 20 * 3; i++)
        expect_note(pair.near, i % 3 + 1);
}

static void test_addresses_are_translated(void **state UNUSED)
{
    AUTO(pair_close) struct pair pair = pair_open(rig_listening(false));
    assert_int_equal(node_find(pair.near, pair.connection, "puppet").id, pair.puppet.id);

    struct note *reply = node_ask(pair.near, pair.puppet, note_about(DEED_IS_SELF, pair.puppet));
    assert_true(reply->flag);
    assert_int_equal(reply->actor.id, pair.puppet.id);
    message_free(reply);

    reply = node_ask(pair.near, pair.puppet, note_about(DEED_IS_SELF, pair.near->puppet));
    assert_false(reply->flag);
    assert_int_equal(reply->actor.id, pair.near->puppet.id);
    message_free(reply);
}

static void test_an_address_passes_through_a_third_process(void **state UNUSED)
{
    AUTO(pair_close) struct pair pair = pair_open(rig_listening(false));
    AUTO(node_free) struct node *third = node_new();
    node_dial(third, rig_dialing(0, &(struct rig_url){0}), RIG_TOKEN);
    node_await_up(third);
    struct actor_ref thirds_puppet = node_find(pair.far, node_await_up(pair.far), "puppet");
    struct actor_ref nears = node_find(pair.far, pair.far_connection, "collector");

    message_free(node_ask(pair.far, thirds_puppet, note_about(DEED_TELL, nears)));
    expect_note(pair.near, 1);
    expect_note(pair.near, 3);
}

static void test_stand_ins_end_with_their_actors(void **state UNUSED)
{
    AUTO(pair_close) struct pair pair = pair_open(rig_listening(false));
    for (int i = 0; i < 20; i++) {
        struct note *reply = node_ask(pair.near, pair.puppet, note_new(DEED_SPAWN, 0));
        struct actor_ref spawned = reply->actor;
        message_free(reply);
        node_await_count(pair.near, "alias", 2);
        node_monitor(pair.near, spawned);
        message_free(node_ask(pair.near, spawned, note_new(DEED_EXIT, 0)));
        node_await_down(pair.near, spawned);
        assert_int_equal(actor_system_send(pair.near->system, spawned, note_new(DEED_ECHO, 0)),
                         ACTOR_GONE);
    }
    node_await_count(pair.near, "alias", 1);
    node_await_count(pair.far, "alias", 0); /* Though sixty actors have asked. */
}

static void test_a_supervised_actor_keeps_its_address(void **state UNUSED)
{
    AUTO(pair_close) struct pair pair = pair_open(rig_listening(false));
    for (int i = 0; i < 2; i++) {
        node_monitor(pair.near, pair.puppet);
        message_free(node_ask(pair.near, pair.puppet, note_new(DEED_FAIL, 0)));
        node_await_down(pair.near, pair.puppet);
        assert_null(node_ask(pair.near, pair.puppet, note_new(DEED_ACK, 0)));
    }
}

static void test_the_store_works_from_afar(void **state UNUSED)
{
    struct sqlite_store *store = sqlite_store_open("store.db", NULL);
    assert_non_null(store);
    struct pair pair = pair_open(rig_listening(false));
    sqlite_store_spawn(store, pair.far->system);
    struct actor_ref far = node_find(pair.near, pair.connection, "store");
    actor_system_send(pair.near->system, far, store_watch(KIND_WORKSPACE, pair.near->collector));

    void *write = store_write();
    store_write_add(write, STORE_CREATE, object_skeleton(KIND_WORKSPACE, "team", "new"));
    store_write_add(write, STORE_DELETE, object_skeleton(KIND_WORKSPACE, "team", "absent"));
    struct store_objects *written = node_ask(pair.near, far, write);
    assert_int_equal(written->count, 2);
    assert_true(written->outcomes[0] == STORE_CREATED && written->outcomes[1] == STORE_MISSING);
    assert_null(written->items[1]);

    struct store_event *event = node_next(pair.near, &store_event_type);
    struct store_objects *read =
        node_ask(pair.near, far, store_read(KIND_WORKSPACE, "team", NULL, NULL));
    assert_int_equal(read->count, 1);
    assert_string_equal(read->items[0]->uid, written->items[0]->uid);
    assert_true(json_equal(event->object->json, read->items[0]->json));
    message_free(written);
    message_free(event);
    message_free(read);
    pair_close(&pair);
    sqlite_store_close(store);
}

static int follow_parent(void)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* This program, as a peer: it prints its port, and kills itself on getting a note to ignore. */
static int be_the_peer(const char *url)
{
    struct node *node = node_new();
    struct link_options options = rig_listening(false);
    uint16_t port;
    options.url = url;
    node_listen(node, options, &port);
    fd_write_all(STDOUT_FILENO, &port, sizeof port);
    node_await_up(node);
    node_next(node, &note_type);
    return raise(SIGKILL);
}

static pid_t start_peer(const char *url, uint16_t *port)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    const struct process_options options = {.argv = (char *[]){"/proc/self/exe", (char *)url, NULL},
                                            .stdio = {-1, ends[1], STDERR_FILENO},
                                            .prepare = follow_parent};
    pid_t pid = process_spawn(&options, NULL);
    close(ends[1]);
    assert_int_equal(read(ends[0], port, sizeof *port), sizeof *port);
    close(ends[0]);
    return pid;
}

static void test_a_killed_peer_is_gone_and_is_dialed_again(void **state)
{
    AUTO(node_free) struct node *node = node_new();
    struct rig_url url;
    uint16_t port;
    pid_t peer = start_peer(rig_listening(is_tls(state)).url, &port);
    const struct link_options dialing = rig_dialing(port, &url);
    node_dial(node, dialing, RIG_TOKEN);

    for (int life = 0; life < 2; life++) {
        if (life > 0) {
            node_await_log(node, "cannot connect, and will keep trying: Connection refused");
            peer = start_peer(dialing.url, &port);
        }
        struct actor_ref puppet = node_find(node, node_await_up(node), "puppet");
        node_monitor(node, puppet);
        assert_null(node_ask(node, puppet, note_new(DEED_ACK, 0)));

        node_expect_refusal(node, puppet, note_new(DEED_IGNORE, 0), "Gone", "is down");
        node_await_down(node, puppet);
        node_expect_refusal(node, puppet, note_new(DEED_ACK, 0), "Gone", "the actor is gone");
        node_await_count(node, "alias", 0);
        assert_int_equal(waitpid(peer, NULL, 0), peer);
    }
    node_await_log(node, "(host) was lost: the peer hung up");
}

/* The rests let the loss fall between two reads; the test passes without them. */
static void test_a_peer_that_left_while_nothing_was_read_is_missed(void **state)
{
    AUTO(node_free) struct node *node = node_new();
    struct rig_url url;
    uint16_t port;
    pid_t peer = start_peer(rig_listening(is_tls(state)).url, &port);
    struct link_options dialing = rig_dialing(port, &url);
    dialing.patience_ms = 10 * RIG_DEADLINE_MS;
    node_dial(node, dialing, RIG_TOKEN);
    struct actor_ref puppet = node_find(node, node_await_up(node), "puppet");

    node_jam(node);
    actor_system_send(node->system, puppet, note_about(DEED_TELL, node->collector));
    usleep(100 * 1000);
    actor_system_send(node->system, puppet, note_new(DEED_IGNORE, 0));
    assert_int_equal(waitpid(peer, NULL, 0), peer);
    usleep(50 * 1000);
    node_pause(node, false);
    node_await_log(node, "(host) was lost: the peer hung up");
}

static void test_an_owner_can_end_a_connection(void **state UNUSED)
{
    AUTO(pair_close) struct pair pair = pair_open(rig_listening(false));
    node_monitor(pair.near, pair.connection);
    actor_system_stop(pair.far->system, pair.far_connection);
    node_await_down(pair.near, pair.connection);
    struct actor_ref again = node_find(pair.near, node_await_up(pair.near), "puppet");
    assert_int_not_equal(again.id, pair.puppet.id);
    assert_null(node_ask(pair.near, again, note_new(DEED_ACK, 0)));
}

static void test_a_socket_is_private_at_any_length_of_path(void **state UNUSED)
{
    AUTO(mem_free) char *dir = mem_format("%0200d", 0);
    AUTO(mem_free) char *url = mem_format("ipc://%s/link.sock", dir);
    const char *path = url + strlen("ipc://");
    assert_int_equal(mkdir(dir, 0700), 0);
    AUTO(node_free) struct node *near = node_new();
    AUTO(node_free) struct node *far = node_new();
    node_dial(near, (struct link_options){.url = url}, RIG_TOKEN);
    node_listen(far, (struct link_options){.url = url}, NULL);
    node_await_up(near);

    struct stat socket;
    assert_int_equal(stat(path, &socket), 0);
    assert_int_equal(socket.st_mode, S_IFSOCK | 0600);
    node_free(&far);
    assert_int_equal(stat(path, &socket), -1);
}

static void test_systems_stop_at_any_point(void **state)
{
    for (unsigned i = 0; i < 12; i++) {
        struct node *nodes[] = {node_new(), node_new()};
        struct rig_url url;
        uint16_t port;
        node_listen(nodes[0], rig_listening(is_tls(state)), &port);
        node_dial(nodes[1], rig_dialing(port, &url), RIG_TOKEN);
        usleep(i * i * 20);
        node_free(&nodes[i % 2]);
        node_await_count(nodes[1 - i % 2], "link", 0);
        node_free(&nodes[1 - i % 2]);
    }
}

int main(int argc, char **argv)
{
    if (argc == 2)
        return be_the_peer(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_answers_keep_their_place_among_messages),
        cmocka_unit_test(test_addresses_are_translated),
        cmocka_unit_test(test_an_address_passes_through_a_third_process),
        cmocka_unit_test(test_stand_ins_end_with_their_actors),
        cmocka_unit_test(test_a_supervised_actor_keeps_its_address),
        cmocka_unit_test(test_the_store_works_from_afar),
        cmocka_unit_test(test_an_owner_can_end_a_connection),
        cmocka_unit_test(test_a_socket_is_private_at_any_length_of_path),
        OVER_IPC(test_requests_are_answered_and_refused),
        OVER_TLS(test_requests_are_answered_and_refused),
        OVER_IPC(test_messages_keep_their_order_and_none_is_lost),
        OVER_TLS(test_messages_keep_their_order_and_none_is_lost),
        OVER_IPC(test_a_killed_peer_is_gone_and_is_dialed_again),
        OVER_TLS(test_a_killed_peer_is_gone_and_is_dialed_again),
        OVER_IPC(test_a_peer_that_left_while_nothing_was_read_is_missed),
        OVER_TLS(test_a_peer_that_left_while_nothing_was_read_is_missed),
        OVER_IPC(test_systems_stop_at_any_point),
        OVER_TLS(test_systems_stop_at_any_point),
    };
    rig_enter();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rig_leave();
    return failures;
}

/* What a link refuses: peers, traffic, and more than it can hold. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/actor/post.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"
#include "runtime/link/envelope.h"
#include "tests/support/link_rig.h"
#include "tests/support/test.h"

#define BYTES(literal) literal, sizeof(literal) - 1

/* Records, spelt out so that a change to the format shows here. */
/* clang-format off */
#define HELLO "\x95\x00\x00\x00\xa0\x81\xa5" "token" "\xaf" RIG_TOKEN
#define POST "\x97\x03\x00\x00"
#define NOTE POST "\xa4" "note"
#define TO_PUPPET "\xa6" "puppet" "\xa4" "main"

static const struct traffic {
    const char *name;
    const char *bytes;
    size_t length;
    const char *complaint;
    bool bare; /* It gets no envelope. */
} bad_traffic[] = {
    {"HTTP", BYTES("GET / HTTP/1.1\r\n\r\n"), "not a link's envelope", true},
    {"a newer version", BYTES("\x92\xcc\x02\xc6\0\0\0\0"),
     "link version 2 is newer than version 1; upgrade", true},
    {"a large envelope from a stranger", BYTES("\x92\xcc\x01\xc6\0\0\x40\x01"),
     "16385 bytes is past the limit of 16384", true},
    {"a large envelope",
     BYTES("\x92\xcc\x01\xc6\0\0\0\x1c" HELLO "\x92\xcc\x01\xc6\xff\xff\xff\xff"),
     "4294967295 bytes is past the limit of 33554432", true},
    {"no greeting", BYTES(NOTE "\x80" TO_PUPPET), "a greeting must come first", false},
    {"two greetings", BYTES(HELLO HELLO), "a greeting must come first, and once", false},
    {"no token", BYTES("\x95\x00\x00\x00\xa0\x80"), "no token was presented", false},
    {"an array of four billion", BYTES("\xdd\xff\xff\xff\xff"), "limit of 1048576 values", false},
    {"half a record", BYTES("\x95\x00\x00"), "a record is cut short", false},
    {"half a string", BYTES("\xa5" "ab"), "not whole msgpack", false},
    {"not a record", BYTES("\x01"), "not an array of 5", false},
    {"an unknown verb", BYTES("\x95\x7f\x00\x00\xa0\x80"), "a bad verb", false},
    {"an actor that it was not given", BYTES(HELLO "\x95\x02\x02\x00\xa4" "note" "\x80"),
     "actor 2 was never given", false},
    {"such an actor in a message", BYTES(HELLO NOTE "\x81\xa5" "actor" "\xfe" TO_PUPPET),
     "read a note: actor: actor 2 was never given", false},
    {"a type outside its role", BYTES(HELLO POST "\xa4" "kill" "\x80" TO_PUPPET),
     "role guest may not send kill", false},
    {"a kind outside its role", BYTES(HELLO NOTE "\x80\xa1" "x" "\xa1" "y"),
     "role guest may not find x/y", false},
    {"a name outside its role", BYTES(HELLO NOTE "\x80\xa9" "collector" "\xa1" "y"),
     "may not find collector/y", false},
    {"a name under one of its role's", BYTES(HELLO NOTE "\x80\xae" "collector/main" "\xa1" "y"),
     "may not find collector/main/y", false},
    {"a post with no name", BYTES(HELLO "\x95\x03\x00\x00\xa4" "note" "\x80"),
     "a post lacks its kind or name", false},
    {"a name that this version lacks",
     BYTES(HELLO POST "\xaa" "store.read" "\x81\xa4" "kind" "\xa3" "Pod" TO_PUPPET),
     "kind: expected a name that this version knows", false},
    {"an answer to nothing", BYTES(HELLO "\x95\x04\x00\x07\xa0\x80"),
     "ask 7, which is not open", false},
    {"a field of the wrong type", BYTES(HELLO NOTE "\x81\xa6" "number" "\xa0" TO_PUPPET),
     "read a note: number: expected a signed", false},
    {"an enum out of range", BYTES(HELLO NOTE "\x81\xa4" "deed" "\x0c" TO_PUPPET),
     "deed: expected a number below 12", false},
    {"a NUL in text", BYTES(HELLO NOTE "\x81\xa5" "words" "\x92\xa0\xa1\0" TO_PUPPET),
     "words: element 1: expected a string without NUL", false},
    {"a missing pointer",
     BYTES(HELLO POST "\xab" "store.write" "\x81\xa7" "changes" "\x91\xc0" TO_PUPPET),
     "changes: element 0: resource: it is missing", false},
    {"bad JSON", BYTES(HELLO POST "\xab" "store.event" "\x81\xa6" "object" "\xa1{" TO_PUPPET),
     "object: bad JSON", false},
    {"arrays of two lengths",
     BYTES(HELLO POST "\xad" "store.objects"
           "\x82\xa5" "items" "\x91\xc0\xa8" "outcomes" "\x90" TO_PUPPET),
     "outcomes: expected 1 elements", false},
    {"too many actors",
     BYTES(HELLO NOTE "\x81\xa5" "actor" "\x01" TO_PUPPET NOTE "\x81\xa5" "actor" "\x02" TO_PUPPET),
     "the peer's actors are past the limit of 1", false},
};

/* A further element of the record, and further fields, one of them with a key that is no string. */
#define LATER_NOTE "\x98\x03\x00\x00\xa4" "note" "\x84\xa3" "new" "\x91\x81\xa0\xca\0\0\0\0" \
    "\x07\xd4\x01\x02" "\xa4" "deed" "\x03\xa6" "number" "\x2a" TO_PUPPET "\xc3"
#define ASK "\x97\x03\x00\x09\xa4" "note"
#define ASK_TO_IGNORE ASK "\x81\xa4" "deed" "\x03" TO_PUPPET
#define ROOMY_HELLO "\x95\x00\x00\x00\xa0\x82\xa5" "token" "\xaf" RIG_TOKEN \
    "\xa9" "sizeLimit" "\xce\x01\0\0\0"
#define ASK_FOR_A_MEGABYTE ASK "\x82\xa4" "deed" "\x07\xa6" "number" "\xce\0\x10\0\0" TO_PUPPET
#define NOTE_TO_COLLECT NOTE "\x81\xa4" "deed" "\x03" TO_PUPPET
/* clang-format on */

static int connect_raw(void)
{
    int fd = socket_connect_unix(RIG_SOCKET, NULL);
    const struct timeval deadline = {.tv_sec = RIG_DEADLINE_MS / 1000};
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &deadline, sizeof deadline), 0);
    return fd;
}

static void write_envelope(int fd, const char *records, size_t length)
{
    const uint8_t head[] = {
        0x92, 0xcc, 1, 0xc6, 0, (uint8_t)(length >> 16), (uint8_t)(length >> 8), (uint8_t)length};
    assert_int_equal(fd_write_all(fd, head, sizeof head), 0);
    assert_int_equal(fd_write_all(fd, records, length), 0);
}

static void read_until(int fd, const char *part)
{
    AUTO(buf_free) struct buf got = {0};
    while (memmem(buf_text(&got), got.length, part, strlen(part)) == NULL) {
        buf_consume(&got, got.length > 4096 ? got.length - 4096 : 0);
        ssize_t length = read(fd, buf_reserve(&got, 1 << 16), 1 << 16);
        if (length <= 0)
            fail_msg("the listener never said: %s", part);
        buf_commit(&got, length > 0 ? (size_t)length : 0);
    }
}

static void test_bad_traffic_ends_one_connection(void **state)
{
    const struct traffic *row = *state;
    struct link_options listening = rig_listening(false);
    listening.stand_in_limit = 1;
    AUTO(pair_close) struct pair pair = pair_open(listening);
    AUTO(fd_close) int fd = connect_raw();
    if (row->bare)
        assert_int_equal(fd_write_all(fd, row->bytes, row->length), 0);
    else
        write_envelope(fd, row->bytes, row->length);

    node_await_log(pair.far, row->complaint);
    read_until(fd, row->complaint);
    node_await_count(pair.far, "link", 1);
    assert_null(node_ask(pair.near, pair.puppet, note_new(DEED_ACK, 0)));
}

static void test_what_a_later_version_added_is_skipped(void **state UNUSED)
{
    AUTO(node_free) struct node *node = node_new();
    node_listen(node, rig_listening(false), NULL);
    AUTO(fd_close) int fd = connect_raw();
    write_envelope(fd, BYTES(HELLO LATER_NOTE));
    node_await_up(node);
    struct note *note = node_next(node, &note_type);
    assert_int_equal(note->number, 42);
    assert_null(note->text);
    message_free(note);
}

static void test_records_share_envelopes(void **state UNUSED)
{
    AUTO(outbox_free) struct outbox outbox = {0};
    const struct outgoing gone = {.head = {VERB_GONE, .actor = 5}};
    for (int i = 0; i < 3; i++)
        assert_int_equal(outbox_add(&outbox, &gone, 12, NULL, NULL), 0);
    assert_int_equal(outbox_add(&outbox, &gone, 5, NULL, NULL), -1);

    static const char want[] =
        "\x92\xcc\x01\xc6\0\0\0\x0c\x95\x06\x05\0\xa0\x80\x95\x06\x05\0\xa0\x80"
        "\x92\xcc\x01\xc6\0\0\0\x06\x95\x06\x05\0\xa0\x80";
    assert_int_equal(outbox.bytes.length, sizeof want - 1);
    assert_memory_equal(outbox.bytes.data, want, sizeof want - 1);
}

static const struct credentials {
    const char *name;
    bool tls;
    const char *token;
    struct link_tls files;
    const char *listener_says, *dialer_says;
} bad_credentials[] = {
    {"a wrong token",
     false,
     "a guess",
     {0},
     "the token is refused: nobody has been given it",
     "closed by the peer before it was up: the token is refused: nobody has been given it"},
    {"a wrong token over TLS",
     true,
     "a guess",
     {"ca", "dialer", "dialer", RIG_SERVER_NAME},
     "the token is refused",
     "the token is refused"},
    {"a dialer's certificate from another authority",
     true,
     RIG_TOKEN,
     {"ca", "stranger", "stranger", RIG_SERVER_NAME},
     "TLS failed",
     "before it was up"},
    {"a certificate without its key",
     true,
     RIG_TOKEN,
     {"ca", "dialer", "stranger", RIG_SERVER_NAME},
     "TLS failed",
     "before it was up"},
    {"a listener's certificate from another authority",
     true,
     RIG_TOKEN,
     {"other-ca", "dialer", "dialer", RIG_SERVER_NAME},
     "before it was up",
     "TLS failed"},
    {"a listener's certificate for another name",
     true,
     RIG_TOKEN,
     {"ca", "dialer", "dialer", NULL},
     "before it was up",
     "TLS failed"},
};

static void test_bad_credentials_are_refused(void **state)
{
    const struct credentials *row = *state;
    AUTO(node_free) struct node *far = node_new();
    AUTO(node_free) struct node *near = node_new();
    struct rig_url url;
    uint16_t port;
    node_listen(far, rig_listening(row->tls), &port);
    struct link_options dialing = rig_dialing(port, &url);
    dialing.tls = row->files;
    node_dial(near, dialing, row->token);

    node_await_log(far, row->listener_says);
    node_await_log(near, row->dialer_says);
    assert_false(node_logged(far, row->token) || node_logged(near, row->token));
    assert_true(far->first == NULL && near->first == NULL); /* No link_up. */
}

static const struct setting {
    const char *name;
    struct link_options options;
    const char *complaint;
} bad_settings[] = {
    {"TCP without TLS", {.url = "tcp://127.0.0.1:0"}, "ipc://PATH or tls+tcp://HOST:PORT"},
    {"TLS without files", {.url = "tls+tcp://127.0.0.1:0"}, "TLS needs a certificate"},
    {"a missing file",
     {"tls+tcp://127.0.0.1:0", .tls = {"ca", "none", "none", NULL}},
     "read none: No such file"},
    {"an empty key",
     {"tls+tcp://127.0.0.1:0", .tls = {"ca", "dialer", "/dev/null", NULL}},
     "not a PEM certificate and an unencrypted key"},
    {"a missing directory", {.url = "ipc://none/link.sock"}, "listen on ipc://none/link.sock: "},
    {"a socket in use", {.url = "ipc://" RIG_SOCKET}, "Address in use"},
};

static void test_bad_settings_fail_at_once(void **state)
{
    const struct setting *row = *state;
    AUTO(node_free) struct node *node = node_new();
    AUTO(berth_error_clear) struct berth_error err = {0};
    node_listen(node, rig_listening(false), NULL);
    assert_int_equal(link_listen(node->system, &row->options, rig_admit, NULL, NULL, &err).id, 0);
    assert_contains(err.message, row->complaint);
}

static void test_what_cannot_cross_is_refused_and_the_link_stays(void **state UNUSED)
{
    static const struct message_type local_type = {"local", .size = sizeof(struct message)};
    struct link_options listening = rig_listening(false);
    listening.size_limit = 20000;
    AUTO(pair_close) struct pair pair = pair_open(listening);
    struct actor_ref back = node_find(pair.far, pair.far_connection, "puppet");

    node_expect_refusal(pair.near, pair.puppet, note_fill(note_new(DEED_ACK, 0), 20000), "TooLarge",
                        "past the link's limit of 20000");
    node_expect_refusal(pair.far, back, note_new(DEED_INFLATE, 20000), "TooLarge",
                        "send the answer, note: ");
    struct note *wordy = note_new(DEED_REFUSE, 0);
    wordy->text = mem_format("%030000d", 0);
    node_expect_refusal(pair.far, back, wordy, "TooLarge", "send a refusal: ");
    node_expect_refusal(pair.near, pair.puppet, note_new(DEED_COUNT, 0), "BadRequest",
                        "deed: 12 is out of range");
    node_expect_refusal(pair.near, pair.puppet, message_new(&local_type), "Forbidden",
                        "role host may not be sent it");
    actor_system_send(pair.near->system, pair.puppet, message_new(&local_type));
    node_await_log(pair.near, "dropped: send a local to process ");

    assert_null(node_ask(pair.near, pair.puppet, note_fill(note_new(DEED_ACK, 0), 19900)));
}

static void test_a_full_link_is_a_full_mailbox(void **state UNUSED)
{
    struct link_options listening = rig_listening(false);
    listening.queue_limit = 10000;
    AUTO(pair_close) struct pair pair = pair_open(listening);
    struct actor_ref collector = node_find(pair.near, pair.connection, "collector");
    node_pause(pair.far, true);

    /* Until it stays full. */
    int64_t sent = 0;
    for (int refused = 0; refused < 20; assert_true(sent < 20000)) {
        struct note *note = note_fill(note_new(DEED_ECHO, sent), 1000);
        bool taken = actor_system_send(pair.near->system, collector, note) == ACTOR_SENT;
        sent += taken;
        refused = taken ? 0 : refused + 1;
        if (!taken)
            usleep(1000);
    }
    node_pause(pair.far, false);
    for (int64_t i = 0; i < sent; i++) {
        struct note *note = node_next(pair.far, &note_type);
        assert_int_equal(note->number, i);
        message_free(note);
    }
    assert_null(node_ask(pair.near, pair.puppet, note_new(DEED_ACK, 0)));
}

static void test_a_full_mailbox_refuses_requests_from_afar(void **state UNUSED)
{
    AUTO(pair_close) struct pair pair = pair_open(rig_listening(false));
    struct actor_ref collector = node_find(pair.near, pair.connection, "collector");
    node_jam(pair.far);
    node_expect_refusal(pair.near, collector, note_new(DEED_ECHO, 0), "Overloaded", "is full");
}

static void test_a_mailbox_that_stays_full_ends_the_connection(void **state UNUSED)
{
    struct link_options listening = rig_listening(false);
    listening.patience_ms = 300;
    AUTO(pair_close) struct pair pair = pair_open(listening);
    struct actor_ref collector = node_find(pair.near, pair.connection, "collector");
    node_jam(pair.far);
    actor_system_send(pair.near->system, collector, note_new(DEED_ECHO, 0));
    node_await_log(pair.near, "closed by the peer: the mailbox that a note is for stays full");
}

static void test_a_peer_cannot_open_requests_without_end(void **state UNUSED)
{
    AUTO(node_free) struct node *node = node_new();
    node_listen(node, rig_listening(false), NULL);
    AUTO(fd_close) int fd = connect_raw();
    AUTO(buf_free) struct buf asks = {0};
    for (int i = 0; i <= LINK_ASK_LIMIT; i++)
        buf_add(&asks, BYTES(ASK_TO_IGNORE));
    write_envelope(fd, BYTES(HELLO));
    write_envelope(fd, asks.data, asks.length);
    node_await_log(node, "the peer's open requests are past the limit of 16384");
}

static void test_a_peer_that_reads_no_answers_gets_no_more(void **state UNUSED)
{
    AUTO(node_free) struct node *node = node_new();
    struct link_options listening = rig_listening(false);
    listening.queue_limit = 10000;
    node_listen(node, listening, NULL);
    AUTO(fd_close) int fd = connect_raw();
    write_envelope(fd, BYTES(ROOMY_HELLO));
    node_await_up(node);
    for (int i = 0; i < 10; i++) {
        write_envelope(fd, BYTES(ASK_FOR_A_MEGABYTE NOTE_TO_COLLECT));
        message_free(node_next(node, &note_type));
    }
    read_until(fd, "the link is full of answers");
}

static void test_requests_past_the_limit_are_refused_by_their_own_end(void **state UNUSED)
{
    AUTO(node_free) struct node *node = node_new();
    node_listen(node, rig_listening(false), NULL);
    AUTO(fd_close) int fd = connect_raw();
    write_envelope(fd, BYTES(HELLO));
    struct actor_ref connection = node_await_up(node);
    for (int sent = 0; sent < LINK_ASK_LIMIT;) {
        struct note *note = note_new(DEED_ACK, 0);
        note->head.reply_to = (struct reply_to){{UINT64_MAX}, 1}; /* An asker that has stopped. */
        struct actor_post *post = actor_post_new("any", "thing", note);
        if (actor_system_send(node->system, connection, post) == ACTOR_SENT)
            sent++;
        else
            usleep(1000);
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    do
        actor_system_call(node->system, node->puppet, note_find(connection, "puppet"),
                          RIG_DEADLINE_MS, NULL, &err);
    while (strstr(err.message, "a mailbox is full") != NULL);
    assert_contains(err.message, "the link has 16384 requests open");
    assert_string_equal(err.reason, "Overloaded");
}

static void test_a_mute_stranger_is_not_waited_for(void **state UNUSED)
{
    AUTO(node_free) struct node *far = node_new();
    struct link_options listening = rig_listening(false);
    listening.patience_ms = 200;
    node_listen(far, listening, NULL);
    AUTO(fd_close) int fd = connect_raw();
    node_await_log(far, "before it was up: no greeting in time");
    fd_close(&fd);
}

static void test_at_the_limit_a_stranger_gives_way_and_a_link_does_not(void **state UNUSED)
{
    AUTO(node_free) struct node *far = node_new();
    AUTO(node_free) struct node *near = node_new();
    struct link_options listening = rig_listening(false);
    listening.patience_ms = 10 * RIG_DEADLINE_MS;
    listening.connection_limit = 1;
    node_listen(far, listening, NULL);
    AUTO(fd_close) int early = connect_raw();
    node_dial(near, rig_dialing(0, &(struct rig_url){0}), RIG_TOKEN);
    struct actor_ref link = node_await_up(near);
    AUTO(fd_close) int late = connect_raw();

    char byte;
    assert_int_equal(read(early, &byte, 1), 0);
    assert_int_equal(read(late, &byte, 1), 0);
    assert_int_equal(actor_system_call(near->system, near->puppet, note_find(link, "puppet"),
                                       RIG_DEADLINE_MS, NULL, NULL),
                     0);
}

/* Whether a dialer that keeps the listener's time outlasts a later one that is too slow to. */
static bool outlasts_a_silent_dialer(struct link_options dialing)
{
    AUTO(node_free) struct node *chatty = node_new();
    AUTO(node_free) struct node *silent = node_new();
    node_dial(chatty, dialing, RIG_TOKEN);
    struct actor_ref older = node_await_up(chatty);
    dialing.patience_ms = 10 * RIG_DEADLINE_MS;
    node_dial(silent, dialing, RIG_TOKEN);
    node_await_log(silent, "closed by the peer: the peer has gone silent");
    return actor_system_call(chatty->system, chatty->puppet, note_find(older, "puppet"),
                             RIG_DEADLINE_MS, NULL, NULL) == 0;
}

static void test_silence_ends_a_connection_between_machines(void **state UNUSED)
{
    AUTO(node_free) struct node *far = node_new();
    struct link_options listening = rig_listening(true);
    struct rig_url url;
    uint16_t port;
    listening.patience_ms = 600;
    node_listen(far, listening, &port);
    struct link_options dialing = rig_dialing(port, &url);
    dialing.patience_ms = listening.patience_ms;

    /* A busy machine may hold up the chatty one too. With no heartbeats, it would never win. */
    for (int tries = 1; !outlasts_a_silent_dialer(dialing); tries++)
        assert_true(tries < 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_a_later_version_added_is_skipped),
        cmocka_unit_test(test_records_share_envelopes),
        cmocka_unit_test(test_what_cannot_cross_is_refused_and_the_link_stays),
        cmocka_unit_test(test_a_full_link_is_a_full_mailbox),
        cmocka_unit_test(test_a_full_mailbox_refuses_requests_from_afar),
        cmocka_unit_test(test_a_mailbox_that_stays_full_ends_the_connection),
        cmocka_unit_test(test_a_peer_cannot_open_requests_without_end),
        cmocka_unit_test(test_a_peer_that_reads_no_answers_gets_no_more),
        cmocka_unit_test(test_requests_past_the_limit_are_refused_by_their_own_end),
        cmocka_unit_test(test_a_mute_stranger_is_not_waited_for),
        cmocka_unit_test(test_at_the_limit_a_stranger_gives_way_and_a_link_does_not),
        cmocka_unit_test(test_silence_ends_a_connection_between_machines),
    };
    rig_enter();
    int failures = cmocka_run_group_tests(tests, NULL, NULL) +
                   run_table(bad_traffic, test_bad_traffic_ends_one_connection) +
                   run_table(bad_credentials, test_bad_credentials_are_refused) +
                   run_table(bad_settings, test_bad_settings_fail_at_once);
    rig_leave();
    return failures;
}

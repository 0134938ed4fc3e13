/* The client, against a server whose every byte the test writes. */
#include "runtime/http/client.h"

#include <string.h>

#include "runtime/base/fd.h"
#include "runtime/io/listener.h"
#include "tests/support/loop.h"

#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED OK "Transfer-Encoding: chunked\r\n\r\n"
#define INTERIM_4                                                                                  \
    "HTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\n"

struct fixture {
    uv_loop_t loop;
    struct listener *listener;
    struct http_client *client;
    struct http_call *call;
    struct peer server, upgraded;
    int connections;
    bool done;
    struct buf outcome; /* "STATUS BODY", or the error's reason. */
};

static void on_accepted(void *user, int fd)
{
    struct fixture *f = user;
    f->connections++;
    peer_close(&f->server);
    peer_start(&f->server, stream_open(&f->loop, fd));
}

static void on_done(void *user, struct http_response *response, const struct berth_error *err)
{
    struct fixture *f = user;
    f->done = true;
    if (response != NULL)
        buf_printf(&f->outcome, "%d %s", response->status, buf_text(&response->body));
    else
        buf_add_text(&f->outcome, err->reason);
}

static void on_data_pause(void *user, const char *bytes, size_t length)
{
    struct fixture *f = user;
    buf_add(&f->outcome, bytes, length);
    http_call_pause(f->call);
}

static void on_upgraded(void *user, struct stream *stream)
{
    peer_start(&((struct fixture *)user)->upgraded, stream);
}

static const struct http_call_events whole = {.done = on_done, .upgraded = on_upgraded};
static const struct http_call_events pausing = {.data = on_data_pause, .done = on_done};
static const struct http_call_options get = {.method = "GET", .target = "/x", .limit = 10};

static void start(struct fixture *f)
{
    *f = (struct fixture){0};
    uv_loop_init(&f->loop);
    int fd = socket_listen(&(struct endpoint){.host = "127.0.0.1"}, NULL);
    AUTO(endpoint_free) struct endpoint bound = {0};
    assert_int_equal(socket_local_endpoint(fd, &bound, NULL), 0);
    f->listener = listener_start(&f->loop, fd, on_accepted, f);
    struct endpoint named = {.host = "localhost", .port = bound.port, .prefix = "/base"};
    f->client = http_client_new(&f->loop, &named, NULL);
}

/* Makes a call, and waits until the server has its head. */
static void call(struct fixture *f, const struct http_call_options *options,
                 const struct http_call_events *events)
{
    f->done = false;
    buf_free(&f->outcome);
    buf_free(&f->server.got);
    f->call = http_call_start(f->client, options, events, f);
    run_until(&f->loop, f->done || peer_heard(&f->server, "\r\n\r\n"));
}

static void expect(struct fixture *f, const char *outcome)
{
    run_until(&f->loop, f->done);
    assert_string_equal(buf_text(&f->outcome), outcome);
}

static void finish(struct fixture *f)
{
    http_client_close(f->client);
    listener_close(f->listener);
    peer_close(&f->server);
    peer_close(&f->upgraded);
    buf_free(&f->outcome);
    loop_finish(&f->loop);
}

static const struct answer_case {
    const char *name;
    const char *answer; /* The server then closes. */
    const char *outcome;
} answer_cases[] = {
    {"a declared length", OK "Content-Length: 2\r\n\r\nhi", "200 hi"},
    {"chunks", CHUNKED "1\r\nh\r\n1\r\ni\r\n0\r\n\r\n", "200 hi"},
    {"a body that ends at the close", "HTTP/1.0 404 No\r\nA: b\r\n\r\nhi", "404 hi"},
    {"no reason phrase", "HTTP/1.1 200\r\nContent-Length: 2\r\n\r\nhi", "200 hi"},
    {"an empty reason phrase", "HTTP/1.1 200 \r\nContent-Length: 2\r\n\r\nhi", "200 hi"},
    {"204 has no body", "HTTP/1.1 204 OK\r\nContent-Length: 5\r\n\r\n", "204 "},
    {"interim answers are skipped", INTERIM_4 OK "Content-Length: 2\r\n\r\nhi", "200 hi"},
    {"endless interim answers", INTERIM_4 INTERIM_4 INTERIM_4 INTERIM_4 INTERIM_4, "BadAnswer"},
    {"an upgrade that was not asked for", "HTTP/1.1 101 OK\r\n\r\n", "BadAnswer"},
    {"an impossible status", "HTTP/1.1 000 OK\r\n\r\n", "BadAnswer"},
    {"not HTTP", "SSH-2.0\r\n", "BadAnswer"},
    {"no answer", "", "Gone"},
    {"a body cut short", OK "Content-Length: 3\r\n\r\nhi", "Gone"},
    {"chunks cut short", CHUNKED "1\r\nh\r\n", "Gone"},
    {"a length past the limit", OK "Content-Length: 18446744073709551615\r\n\r\n", "TooLarge"},
    {"chunks past the limit", CHUNKED "b\r\n12345678901", "TooLarge"},
};

static void test_answer(void **state)
{
    const struct answer_case *row = *state;
    struct fixture f;
    start(&f);
    call(&f, &get, &whole);
    peer_say(&f.server, row->answer);
    stream_end(f.server.stream);
    expect(&f, row->outcome);
    finish(&f);
}

static void test_a_connection_is_reused_only_when_clean(void **state UNUSED)
{
    static const struct {
        const char *answer;
        int connections;
    } steps[] = {
        {OK "Content-Length: 1\r\n\r\na", 1},
        {OK "Content-Length: 1\r\n\r\na" OK "Content-Length: 1\r\n\r\nb", 1},
        {OK "Connection: close\r\nContent-Length: 1\r\n\r\na", 2},
        {OK "Content-Length: 1\r\n\r\na", 3},
    };
    struct fixture f;
    start(&f);
    for (size_t i = 0; i < COUNT(steps); i++) {
        call(&f, &get, &whole);
        assert_contains(buf_text(&f.server.got), "GET /base/x HTTP/1.1\r\nHost: localhost:");
        assert_int_equal(f.connections, steps[i].connections);
        peer_say(&f.server, steps[i].answer);
        expect(&f, "200 a");
    }
    finish(&f);
}

static void test_a_paused_call_hears_nothing(void **state UNUSED)
{
    struct fixture f;
    start(&f);
    call(&f, &get, &pausing);
    peer_say(&f.server, CHUNKED "1\r\na\r\n1\r\nb\r\n0\r\n\r\n");
    peer_close(&f.server);
    for (size_t heard = 1; heard <= 2; heard++) {
        run_until(&f.loop, f.outcome.length > heard - 1);
        loop_settle(&f.loop);
        assert_int_equal(f.outcome.length, heard);
        http_call_resume(f.call);
    }
    expect(&f, "ab200 ");
    finish(&f);
}

static void test_a_streamed_body_is_chunked(void **state UNUSED)
{
    const struct http_call_options post = {
        .method = "POST", .target = "/", .streamed = true, .body_length = HTTP_UNKNOWN_LENGTH};
    struct fixture f;
    start(&f);
    call(&f, &post, &whole);
    http_call_write(f.call, "abc", 3);
    http_call_write(f.call, "", 0);
    http_call_end(f.call);
    run_until(&f.loop, peer_heard(&f.server, "chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"));
    http_call_cancel(f.call);
    run_until(&f.loop, f.server.ended);
    assert_false(f.done);
    finish(&f);
}

static void test_nothing_is_sent_that_could_add_lines(void **state UNUSED)
{
    const struct http_header headers[] = {{"Authorization", "a\r\nB: c"}, {0}};
    const struct http_call_options bad[] = {
        {.method = "GET", .target = "/", .headers = headers},
        {.method = "GET", .target = "/ HTTP/1.1\r\nB: c"},
        {.method = "GET /", .target = "/"},
    };
    struct fixture f;
    start(&f);
    for (size_t i = 0; i < COUNT(bad); i++) {
        call(&f, &bad[i], &whole);
        expect(&f, "BadRequest");
    }
    assert_int_equal(f.connections, 0);
    finish(&f);
}

static void test_a_silent_server_times_out(void **state UNUSED)
{
    struct fixture f;
    start(&f);
    call(&f, &(struct http_call_options){.method = "GET", .target = "/", .timeout_ms = 20}, &whole);
    expect(&f, "Timeout");
    finish(&f);
}

static void test_an_upgrade_keeps_the_bytes_behind_its_head(void **state UNUSED)
{
    struct fixture f;
    start(&f);
    call(&f, &(struct http_call_options){.method = "GET", .target = "/", .upgrade = "raw"}, &whole);
    assert_contains(buf_text(&f.server.got), "Connection: Upgrade\r\nUpgrade: raw\r\n");
    peer_say(&f.server, "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: raw\r\n\r\nearly");
    run_until(&f.loop, f.upgraded.got.length > 0);
    assert_string_equal(buf_text(&f.upgraded.got), "early");
    finish(&f);
}

static void test_a_server_that_is_not_there_is_unreachable(void **state UNUSED)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct http_response response;
    const struct endpoint absent = {.socket_path = "absent.sock"};
    assert_int_equal(http_fetch(&absent, NULL, &get, &response, &err), -1);
    assert_string_equal(err.reason, "Unreachable");
    assert_contains(err.message, "absent.sock: No such file");

    /* A port that is ours, where nothing listens. */
    AUTO(fd_close) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in any_port = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    assert_int_equal(bind(fd, (struct sockaddr *)&any_port, sizeof any_port), 0);
    AUTO(endpoint_free) struct endpoint deaf = {0};
    assert_int_equal(socket_local_endpoint(fd, &deaf, NULL), 0);
    assert_int_equal(http_fetch(&deaf, NULL, &get, &response, &err), -1);
    assert_string_equal(err.reason, "Unreachable");
    assert_contains(err.message, "connection refused");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_connection_is_reused_only_when_clean),
        cmocka_unit_test(test_a_paused_call_hears_nothing),
        cmocka_unit_test(test_a_streamed_body_is_chunked),
        cmocka_unit_test(test_nothing_is_sent_that_could_add_lines),
        cmocka_unit_test(test_a_silent_server_times_out),
        cmocka_unit_test(test_an_upgrade_keeps_the_bytes_behind_its_head),
        cmocka_unit_test(test_a_server_that_is_not_there_is_unreachable),
    };
    return run_table(answer_cases, test_answer) + cmocka_run_group_tests(tests, NULL, NULL);
}

/* The server, as a client sees it on the wire. */
#include "runtime/http/server.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/io/socket.h"
#include "tests/support/loop.h"

#define GET(path) "GET " path " HTTP/1.1\r\n\r\n"
#define OK(length) "HTTP/1.1 200 OK\r\nContent-Length: " #length "\r\n"

enum {
    BODY_LIMIT = 10,
    BIG = 1 << 20
};

struct fixture {
    uv_loop_t loop;
    struct http_server *server;
    struct endpoint endpoint;
    struct peer client, upgraded;
    struct http_request *held;
    int requests, gone;
};

static void on_body(void *user UNUSED, struct http_request *request)
{
    http_respond(request, 200, NULL, request->body.data, request->body.length);
}

static void on_gone(void *user)
{
    ((struct fixture *)user)->gone++;
}

static void stream_answer(struct http_request *request, int64_t length)
{
    http_respond_begin(request, 200, NULL, length);
    http_respond_write(request, "one", 3);
    http_respond_write(request, "", 0);
    http_respond_write(request, "two", 3);
    http_respond_end(request);
}

static void on_request(void *user, struct http_request *request)
{
    static const struct http_request_events events = {.body = on_body, .gone = on_gone};
    struct fixture *f = user;
    const char *path = request->path;
    f->requests++;
    http_watch(request, &events, f);
    if (text_equal(path, "/echo")) {
        http_read_body(request, BODY_LIMIT);
    } else if (text_equal(path, "/hold")) {
        f->held = request;
    } else if (text_equal(path, "/stream")) {
        stream_answer(request, strtol(request->query, NULL, 10));
    } else if (text_equal(path, "/upgrade")) {
        peer_start(&f->upgraded, http_upgrade(request));
    } else if (text_equal(path, "/big")) {
        AUTO(mem_free) char *zeros = mem_zalloc(BIG);
        http_respond(request, 200, NULL, zeros, BIG);
    } else if (text_equal(path, "/inject")) {
        http_add_header(request, "Location", "x\r\nSet-Cookie: y");
        stream_answer(request, HTTP_UNKNOWN_LENGTH);
    } else {
        const char *echo = http_header_get(request->headers, "echo");
        echo = echo != NULL ? echo : path;
        http_respond(request, 200, NULL, echo, strlen(echo));
    }
}

static void connect_peer(struct fixture *f, struct peer *peer)
{
    peer_start(peer, stream_open(&f->loop, socket_connect(&f->endpoint, NULL)));
}

static void start(struct fixture *f, struct http_server_options options)
{
    *f = (struct fixture){0};
    uv_loop_init(&f->loop);
    int fd = socket_listen(&(struct endpoint){.host = "127.0.0.1"}, NULL);
    assert_int_equal(socket_local_endpoint(fd, &f->endpoint, NULL), 0);
    options.request = on_request;
    options.user = f;
    f->server = http_server_start(&f->loop, fd, &options);
    connect_peer(f, &f->client);
}

static void finish(struct fixture *f)
{
    peer_close(&f->client);
    peer_close(&f->upgraded);
    http_server_close(f->server);
    endpoint_free(&f->endpoint);
    loop_finish(&f->loop);
}

static const struct wire_case {
    const char *name;
    const char *sent;
    const char *answer; /* All of it, or with `part` its beginning. */
    const char *part;
} wire_cases[] = {
    {"pipelined requests are answered in order",
     GET("/a") "POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi" GET("/c?query"),
     OK(2) "\r\n/a" OK(2) "\r\nhi" OK(2) "\r\n/c", NULL},
    {"a chunked body is joined, and its trailers are no headers",
     "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
     "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nEcho: trailer\r\n\r\n" GET("/b"),
     OK(3) "\r\nabc" OK(2) "\r\n/b", NULL},
    {"an absent body reads as empty", GET("/echo"), OK(0) "\r\n", NULL},
    {"header values are trimmed", "GET / HTTP/1.1\r\nEmpty:\r\nECHO:  a b \r\n\r\n",
     OK(3) "\r\na b", NULL},
    {"HEAD gets no body", "HEAD /a HTTP/1.1\r\n\r\n" GET("/b"), OK(2) "\r\n" OK(2) "\r\n/b", NULL},
    {"nothing follows a close", "GET /a HTTP/1.1\r\nConnection: close\r\n\r\n" GET("/b"),
     OK(2) "Connection: close\r\n\r\n/a", NULL},
    {"an unread body is not taken for a request",
     "POST /a HTTP/1.1\r\nContent-Length: 19\r\n\r\n" GET("/b"),
     OK(2) "Connection: close\r\n\r\n/a", NULL},
    {"an upgrade may be declined",
     "POST /echo HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 1\r\n\r\nx" GET(
         "/b"),
     OK(1) "\r\nx" OK(2) "\r\n/b", NULL},
    {"a streamed answer is chunked", GET("/stream?-1"),
     "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n3\r\ntwo\r\n0\r\n\r\n",
     NULL},
    {"HTTP/1.0 gets no chunks", "GET /stream?-1 HTTP/1.0\r\n\r\n",
     "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nonetwo", NULL},
    {"an answer cannot pass its declared length", GET("/stream?4") GET("/b"), OK(4) "\r\none",
     NULL},
    {"an answer short of its length closes", GET("/stream?7") GET("/b"), OK(7) "\r\nonetwo", NULL},
    {"an expected body is invited",
     "POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\nx",
     "HTTP/1.1 100 Continue\r\n\r\n" OK(1) "\r\nx", NULL},
    {"a body declared too large is refused unsent",
     "POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 11\r\n\r\n", "HTTP/1.1 413",
     "{\"reason\":\"TooLarge\",\"message\":\"the request's body is past the limit of 10 bytes\"}"},
    {"chunks count towards the limit",
     "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n6\r\n123456\r\n5\r\n12345\r\n",
     "HTTP/1.1 413", "TooLarge"},
    {"a header cannot add lines", GET("/inject"), "HTTP/1.1 500", "cannot carry\"}}\n"},
    {"a tab in the URL is refused", "GET /a\tb HTTP/1.1\r\nHost: h\r\n\r\n", "HTTP/1.1 400",
     "White space in the URL"},
    {"what is not HTTP is refused", "hello\r\n\r\n", "HTTP/1.1 400", "BadRequest"},
    {"two framings are refused",
     "POST /echo HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
     "HTTP/1.1 400", "BadRequest"},
    {"a space before the colon is refused", "POST /echo HTTP/1.1\r\nSome-Name : 1\r\n\r\n",
     "HTTP/1.1 400", "BadRequest"},
};

static void check_wire(const struct wire_case *row, size_t step)
{
    struct fixture f;
    start(&f, (struct http_server_options){0});
    for (size_t at = 0; at < strlen(row->sent); at += step) {
        stream_write(f.client.stream, row->sent + at, step);
        uv_run(&f.loop, UV_RUN_NOWAIT);
    }
    stream_end(f.client.stream);
    run_until(&f.loop, f.client.ended);
    if (row->part == NULL) {
        assert_string_equal(buf_text(&f.client.got), row->answer);
    } else {
        assert_true(text_starts_with(buf_text(&f.client.got), row->answer));
        assert_contains(buf_text(&f.client.got), row->part);
    }
    finish(&f);
}

static void test_wire(void **state)
{
    const struct wire_case *row = *state;
    check_wire(row, strlen(row->sent));
    check_wire(row, 1);
}

static void test_headers_pass_up_to_the_limit(void **state UNUSED)
{
    const int padding = HTTP_HEAD_LIMIT - (int)strlen("GET /a HTTP/1.1\r\nX: \r\n\r\n");
    AUTO(mem_free) char *fits = mem_format("GET /a HTTP/1.1\r\nX: %0*d\r\n\r\n", padding, 0);
    AUTO(mem_free) char *past = mem_format("GET /a HTTP/1.1\r\nX: %0*d\r\n\r\n", padding + 1, 0);
    check_wire(&(struct wire_case){.sent = fits, .answer = OK(2) "\r\n/a"}, strlen(fits));
    check_wire(&(struct wire_case){.sent = past, .answer = "HTTP/1.1 431", .part = "64 KiB"},
               strlen(past));
}

static void test_a_late_answer_keeps_its_place(void **state UNUSED)
{
    struct fixture f;
    start(&f, (struct http_server_options){0});
    peer_say(&f.client, GET("/hold") GET("/b"));
    run_until(&f.loop, f.held != NULL);
    loop_settle(&f.loop);
    http_respond(f.held, 200, NULL, "x", 1);
    assert_int_equal(f.requests, 1);
    run_until(&f.loop, peer_heard(&f.client, "/b"));
    assert_string_equal(buf_text(&f.client.got), OK(1) "\r\nx" OK(2) "\r\n/b");
    finish(&f);
}

static void test_the_owner_hears_that_the_client_left(void **state UNUSED)
{
    struct fixture f;
    start(&f, (struct http_server_options){0});
    peer_say(&f.client, "POST /hold HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
    run_until(&f.loop, f.held != NULL);
    peer_close(&f.client);
    run_until(&f.loop, f.gone == 1);
    finish(&f);
}

static void test_a_client_that_does_not_read_is_not_served_on(void **state UNUSED)
{
    struct fixture f;
    start(&f, (struct http_server_options){0});
    stream_pause(f.client.stream);
    for (int i = 0; i < 64; i++)
        peer_say(&f.client, GET("/big"));
    run_until(&f.loop, f.requests > 0);
    loop_settle(&f.loop);
    assert_in_range(f.requests, 1, 32);
    stream_resume(f.client.stream);
    run_until(&f.loop, f.client.got.length > (size_t)64 * BIG);
    finish(&f);
}

static void test_stalled_clients_are_dropped_but_not_waiting_ones(void **state UNUSED)
{
    struct fixture f;
    struct peer idle, half_head, half_body;
    start(&f, (struct http_server_options){.timeout_ms = 500});
    connect_peer(&f, &idle);
    connect_peer(&f, &half_head);
    connect_peer(&f, &half_body);
    peer_say(&f.client, GET("/hold"));
    peer_say(&half_head, "GET /a HT");
    peer_say(&half_body, "POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nh");
    run_until(&f.loop, idle.ended && half_head.ended && half_body.ended);

    assert_int_equal(idle.got.length, 0);
    assert_contains(buf_text(&half_head.got), "HTTP/1.1 408");
    assert_contains(buf_text(&half_body.got), "limit of 0.5 s");
    assert_int_equal(f.gone, 1);
    assert_false(f.client.ended);
    peer_close(&idle);
    peer_close(&half_head);
    peer_close(&half_body);
    finish(&f);
}

static void test_at_the_limit_the_idle_make_room_and_the_busy_do_not(void **state UNUSED)
{
    struct fixture f;
    struct peer busy, extra;
    start(&f, (struct http_server_options){.max_connections = 1});
    connect_peer(&f, &busy);
    peer_say(&busy, GET("/hold"));
    run_until(&f.loop, f.client.ended && f.held != NULL);
    assert_contains(buf_text(&f.client.got), "limit of 1 connections");

    connect_peer(&f, &extra);
    peer_say(&extra, GET("/a"));
    run_until(&f.loop, extra.ended);
    assert_contains(buf_text(&extra.got), "503 Service Unavailable\r\nRetry-After: 1\r\n");
    assert_false(busy.ended);
    peer_close(&busy);
    peer_close(&extra);
    finish(&f);
}

static void test_an_upgrade_keeps_the_bytes_behind_its_head(void **state UNUSED)
{
    struct fixture f;
    start(&f, (struct http_server_options){0});
    peer_say(&f.client,
             "GET /upgrade HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: raw\r\n\r\nearly");
    run_until(&f.loop, f.upgraded.got.length > 0);
    assert_string_equal(buf_text(&f.upgraded.got), "early");
    peer_say(&f.upgraded, "late");
    run_until(&f.loop, peer_heard(&f.client, "late"));
    assert_string_equal(buf_text(&f.client.got), "HTTP/1.1 101 Switching Protocols\r\n"
                                                 "Connection: Upgrade\r\nUpgrade: raw\r\n\r\nlate");
    finish(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_headers_pass_up_to_the_limit),
        cmocka_unit_test(test_a_late_answer_keeps_its_place),
        cmocka_unit_test(test_the_owner_hears_that_the_client_left),
        cmocka_unit_test(test_a_client_that_does_not_read_is_not_served_on),
        cmocka_unit_test(test_stalled_clients_are_dropped_but_not_waiting_ones),
        cmocka_unit_test(test_at_the_limit_the_idle_make_room_and_the_busy_do_not),
        cmocka_unit_test(test_an_upgrade_keeps_the_bytes_behind_its_head),
    };
    return run_table(wire_cases, test_wire) + cmocka_run_group_tests(tests, NULL, NULL);
}

/* libcurl on the loop, against a server on the same loop. */
#include "runtime/web/web.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/http/server.h"
#include "runtime/io/socket.h"
#include "tests/support/loop.h"

struct fixture {
    uv_loop_t loop;
    struct http_server *server;
    uint16_t port;
    struct web *web;
    struct buf outcome; /* "STATUS BODY", or the error's reason. */
    bool done;
    int dropped;
};

static void on_body(void *user UNUSED, struct http_request *request)
{
    http_respond(request, 201, "text/plain", request->body.data, request->body.length);
}

static void on_gone(void *user UNUSED)
{
}

static void on_request(void *user, struct http_request *request)
{
    static const struct http_request_events events = {.body = on_body, .gone = on_gone};
    http_watch(request, &events, user);
    if (text_equal(request->path, "/echo")) {
        http_read_body(request, BUFSIZ);
    } else if (text_equal(request->path, "/moved")) {
        http_add_header(request, "Location", "/echo");
        http_respond(request, 302, "text/plain", "moved", strlen("moved"));
    } else if (text_equal(request->path, "/drop")) {
        ((struct fixture *)user)->dropped++;
        http_abort(request);
    } else {
        http_respond_begin(request, 200, "text/plain", HTTP_UNKNOWN_LENGTH);
        http_respond_write(request, "endless", strlen("endless"));
    }
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct fixture *fixture = user;
    buf_add(&fixture->outcome, bytes, length);
    fixture->done = text_equal(fixture->outcome.data, "endless");
    if (fixture->done)
        web_close(mem_take(&fixture->web));
}

static void on_done(void *user, struct http_response *response, const struct berth_error *err)
{
    struct fixture *fixture = user;
    fixture->done = true;
    if (response == NULL) {
        buf_add_text(&fixture->outcome, err->reason);
        return;
    }
    assert_string_equal(http_header_get(response->headers, "content-type"), "text/plain");
    buf_printf(&fixture->outcome, "%d %s", response->status, buf_text(&response->body));
}

static const struct http_header two_lines[] = {{"A", "b\r\nC: d"}, {0}};

static const struct call_case {
    const char *name;
    struct web_request request; /* A URL that begins with a slash is the server's. */
    bool streamed;
    const char *want;
} call_cases[] = {
    {"a body goes and comes", {"PUT", "/echo", .body = "hi", .body_length = 2}, .want = "201 hi"},
    {"a redirect is not followed", {.url = "/moved"}, .want = "302 moved"},
    {"its owner closes it in a stream", {.url = "/endless"}, true, "endless"},
    {"only a success is streamed", {.url = "/moved"}, true, "302 moved"},
    {"past the limit", {.url = "/endless", .limit = 6}, .want = BERTH_REASON_TOO_LARGE},
    {"a dropped connection", {.url = "/drop"}, .want = BERTH_REASON_GONE},
    {"another scheme", {.url = "file:///dev/null"}, .want = BERTH_REASON_BAD_REQUEST},
    {"a header of two lines",
     {.url = "/echo", .headers = two_lines},
     .want = BERTH_REASON_BAD_REQUEST},
};

static void fixture_open(struct fixture *fixture)
{
    assert_int_equal(uv_loop_init(&fixture->loop), 0);
    int fd = socket_listen(&(struct endpoint){.host = "127.0.0.1"}, NULL);
    AUTO(endpoint_free) struct endpoint bound = {0};
    assert_int_equal(socket_local_endpoint(fd, &bound, NULL), 0);
    const struct http_server_options options = {.request = on_request, .user = fixture};
    fixture->port = bound.port;
    fixture->server = http_server_start(&fixture->loop, fd, &options);
    fixture->web = web_new(&fixture->loop);
}

static void fixture_close(struct fixture *fixture)
{
    web_close(fixture->web);
    http_server_close(fixture->server);
    buf_free(&fixture->outcome);
    loop_finish(&fixture->loop);
}

static const char *call(struct fixture *fixture, struct web_request request, bool streamed)
{
    AUTO(mem_free) char *url = mem_format("http://127.0.0.1:%u%s", fixture->port, request.url);
    request.url = request.url[0] == '/' ? url : request.url;
    request.proxy = "";
    fixture->done = false;
    buf_free(&fixture->outcome);
    const struct web_events events = {streamed ? on_data : NULL, on_done};
    web_call_start(fixture->web, &request, &events, fixture);
    assert_false(fixture->done);
    run_until(&fixture->loop, fixture->done);
    return buf_text(&fixture->outcome);
}

static void test_call(void **state)
{
    const struct call_case *row = *state;
    struct fixture fixture = {0};
    fixture_open(&fixture);
    assert_string_equal(call(&fixture, row->request, row->streamed), row->want);
    fixture_close(&fixture);
}

static const struct repeat_case {
    const char *name;
    struct web_request request;
    int arrivals;
} repeat_cases[] = {
    {"a POST is never sent twice", {"POST", "/drop", .body = ""}, 1},
    {"unless it may be", {"POST", "/drop", .body = "", .repeatable = true}, 2},
    {"as a GET may", {"GET", .url = "/drop"}, 2},
};

static void test_no_answer_where_a_connection_is_kept(void **state)
{
    const struct repeat_case *row = *state;
    struct fixture fixture = {0};
    fixture_open(&fixture);
    assert_string_equal(call(&fixture, (struct web_request){.url = "/moved"}, false), "302 moved");
    assert_string_equal(call(&fixture, row->request, false), BERTH_REASON_GONE);
    assert_int_equal(fixture.dropped, row->arrivals);
    fixture_close(&fixture);
}

int main(void)
{
    return run_table(call_cases, test_call) +
           run_table(repeat_cases, test_no_answer_where_a_connection_is_kept);
}

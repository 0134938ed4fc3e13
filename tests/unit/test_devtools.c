/* berth-browser's look at pages' storage, against a DevTools that has one page. */
#include "tools/browser/devtools.h"

#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/http/websocket/frame.h"
#include "runtime/io/socket.h"
#include "tests/support/test.h"

#define TARGETS "{\"targetInfos\": [{\"type\": \"page\", \"targetId\": \"t\"}]}"
#define STORAGE "{\"result\": {\"value\": {\"origin\": \"https://a.test\"}}}"
#define THROWN "{\"result\": {\"value\": {}}, \"exceptionDetails\": {}}"

enum {
    PATIENCE_MS = 60 * 1000,
    ALWAYS = 1000,
};

static const struct page_case {
    const char *name;
    const char *refused; /* A method, */
    int times;           /* and how often. */
    bool closed;
    const char *evaluated;
    int origins; /* That are found; or -1 if the look fails. */
} page_cases[] = {
    {"a page that answers", .evaluated = STORAGE, .origins = 1},
    {"one that is being replaced", "Runtime.evaluate", 4, .evaluated = STORAGE, .origins = 1},
    {"one that keeps refusing", "Runtime.evaluate", ALWAYS, .origins = -1},
    {"one that cannot be attached to", "Target.attachToTarget", ALWAYS, .origins = -1},
    {"one whose storage throws", .evaluated = THROWN, .origins = -1},
    {"one that has closed", "Target.attachToTarget", ALWAYS, .closed = true, .origins = 0},
};

struct chromium {
    struct page_case page;
    int listener;
};

/* NULL is a refusal. */
static const char *result_of(struct page_case *page, const char *method)
{
    if (text_equal(method, page->refused) && page->times-- > 0)
        return NULL;
    if (text_equal(method, "Target.getTargetInfo") && page->closed)
        return NULL;
    if (text_equal(method, "Target.getTargets"))
        return TARGETS;
    return text_equal(method, "Runtime.evaluate") ? page->evaluated : "{\"sessionId\": \"s\"}";
}

static void answer(struct page_case *page, int fd, const struct buf *text)
{
    AUTO(json_drop) json_t *request = json_parse(text->data, text->length, NULL);
    const char *result = result_of(page, json_get_text(request, "method"));
    AUTO(mem_free)
    char *reply = mem_format("{\"id\": %d, \"%s\": %s}", (int)json_get_int(request, "id", 0),
                             result != NULL ? "result" : "error", result != NULL ? result : "{}");
    AUTO(buf_free) struct buf frame = {0};
    websocket_write(&frame, WEBSOCKET_TEXT, reply, strlen(reply), NULL);
    send(fd, frame.data, frame.length, MSG_NOSIGNAL);
}

static void *serve(void *context)
{
    static const char accepted[] = "HTTP/1.1 101 \r\n\r\n";
    struct chromium *chromium = context;
    AUTO(fd_close) int fd = accept4(chromium->listener, NULL, NULL, SOCK_CLOEXEC);
    AUTO(buf_free) struct buf head = {0};
    char byte;
    while (!text_ends_with(buf_text(&head), "\r\n\r\n") && read(fd, &byte, 1) == 1)
        buf_add_char(&head, byte);
    send(fd, accepted, strlen(accepted), MSG_NOSIGNAL);

    AUTO(websocket_reader_free) struct websocket_reader reader = {.masked = true, .limit = BUFSIZ};
    while (read(fd, &byte, 1) == 1) {
        struct websocket_item item = {0};
        websocket_read(&reader, &byte, 1, &item);
        if (item.opcode == WEBSOCKET_TEXT)
            answer(&chromium->page, fd, &item.payload);
        buf_free(&item.payload);
    }
    return NULL;
}

static void test_page(void **state)
{
    const struct page_case *row = *state;
    AUTO(fd_close) int listener = socket_listen(&(struct endpoint){.host = "127.0.0.1"}, NULL);
    AUTO(endpoint_free) struct endpoint bound = {0};
    assert_int_equal(socket_local_endpoint(listener, &bound, NULL), 0);
    AUTO(mem_free) char *url = mem_format("ws://127.0.0.1:%u/devtools", bound.port);
    struct chromium chromium = {*row, listener};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, serve, &chromium), 0);

    const struct patience patience = patience_begin(-1, PATIENCE_MS);
    AUTO(json_drop) json_t *found = json_object();
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct devtools *devtools = devtools_open(url, &patience, NULL);
    assert_non_null(devtools);
    int status = devtools_origins(devtools, &patience, found, &err);
    devtools_close(&devtools);
    pthread_join(thread, NULL);

    assert_int_equal(status < 0 ? -1 : (int)json_array_size(json_object_get(found, "origins")),
                     row->origins);
    assert_true(status == 0 || berth_error_is(&err, BERTH_REASON_TIMEOUT));
}

int main(void)
{
    return run_table(page_cases, test_page);
}

#include "tools/server/server.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "actors/session/mcp/http.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "runtime/http/server.h"
#include "runtime/io/process.h"

enum {
    CALL_LIMIT = 256,
    SESSION_LIMIT = 1024,
    DESCRIPTOR_LIMIT = 8192,
    LARGE_ALLOCATION = 128 << 10,
};

static const int stop_signals[] = {SIGTERM, SIGINT};

struct service {
    uv_loop_t loop;
    const struct server_options *options;
    struct mcp_server mcp;
    struct mcp_http *transports;
    struct http_server *http;
    uv_signal_t signals[COUNT(stop_signals)];
};

static void on_request(void *user, struct http_request *request)
{
    const struct service *service = user;
    if (mcp_http_serve(service->transports, request, NULL))
        return;
    if (text_equal(request->path, "/healthz"))
        http_respond(request, 200, "text/plain", "ok\n", 3);
    else
        http_respond_error(request, 404, BERTH_REASON_NOT_FOUND, "MCP is on /mcp and /sse");
}

/* The loop then runs until the calls in flight have wound up. */
static void stop(struct service *service)
{
    http_server_close(service->http);
    mcp_http_destroy(service->transports);
    service->options->stopping(service->options->context);
    for (size_t i = 0; i < COUNT(service->signals); i++)
        uv_close((uv_handle_t *)&service->signals[i], NULL);
}

static void on_signal(uv_signal_t *handle, UNUSED int number)
{
    stop(handle->data);
}

static void tune_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* If it was inherited as ignored, children's statuses are lost. */
    process_unblock_signals();

    /* Left to itself, malloc keeps what one large call needed for good. */
    mallopt(M_MMAP_THRESHOLD, LARGE_ALLOCATION);
    mallopt(M_ARENA_MAX, 1);

    /* Each process that is left in the background can hold a pipe open. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < DESCRIPTOR_LIMIT) {
        files.rlim_cur = files.rlim_max < DESCRIPTOR_LIMIT ? files.rlim_max : DESCRIPTOR_LIMIT;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static int start(struct service *service, int listen_fd, struct berth_error *err)
{
    int status = uv_loop_init(&service->loop);
    if (status < 0)
        return berth_fail(err, BERTH_REASON_INTERNAL, "cannot start: %s", uv_strerror(status));
    service->http =
        http_server_start(&service->loop, listen_fd,
                          &(struct http_server_options){.request = on_request, .user = service});
    if (service->http == NULL)
        return berth_fail(err, BERTH_REASON_INTERNAL, "cannot accept connections");

    *service->options->loop = &service->loop;
    service->mcp =
        (struct mcp_server){.backend = service->options->backend, .call_limit = CALL_LIMIT};
    struct mcp_http_config config = {
        .server = &service->mcp,
        .session_limit = SESSION_LIMIT,
        .context = service->options->context,
    };
    service->transports = mcp_http_create(&service->loop, &config);
    for (size_t i = 0; i < COUNT(stop_signals); i++) {
        uv_signal_init(&service->loop, &service->signals[i]);
        service->signals[i].data = service;
        uv_signal_start(&service->signals[i], on_signal, stop_signals[i]);
    }
    return 0;
}

int server_run(int listen_fd, const struct server_options *options, struct berth_error *err)
{
    tune_process();
    struct service service = {.options = options};
    if (start(&service, listen_fd, err) < 0)
        return -1;
    uv_run(&service.loop, UV_RUN_DEFAULT);
    uv_loop_close(&service.loop);
    return 0;
}

int server_report(const char *program, const struct berth_error *err)
{
    AUTO(mem_free) char *message = text_printable(err->message, TEXT_ONE_LINE);
    fprintf(stderr, "%s: %s\n", program, message);
    return EXIT_FAILURE;
}

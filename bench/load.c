/* The client of the proxy's benchmark. Each connection has one request open at a time. */
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/traffic.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/http/reader.h"
#include "runtime/io/socket.h"

struct load {
    uv_loop_t loop;
    const char *address, *demand;
    char *request;
    size_t size, unsent;
};

struct lane {
    struct load *load;
    struct stream *stream;
    struct http_reader reader;
    size_t received;
};

/* Returns false once there are no more requests to send. */
static bool ask(struct lane *lane)
{
    struct load *load = lane->load;
    if (load->unsent == 0) {
        stream_close(lane->stream);
        http_reader_free(&lane->reader);
        return false;
    }
    load->unsent--;
    lane->received = 0;
    stream_write(lane->stream, load->request, strlen(load->request));
    return true;
}

static void check(const struct lane *lane)
{
    const struct load *load = lane->load;
    const struct http_head *head = &lane->reader.head;
    const char *echo = http_header_get(head->headers, "X-Echo");
    if (head->status != 200 || lane->received != load->size)
        bench_fail("a request for %zu bytes got %zu, with status %d", load->size, lane->received,
                   head->status);
    if (echo == NULL && !text_equal(load->demand, LOAD_PLAIN))
        bench_fail("a request reached the origin without the credential");
    if (echo != NULL && text_equal(load->demand, LOAD_REDACTED) &&
        strstr(echo, TRAFFIC_SECRET) != NULL)
        bench_fail("the secret came back unredacted");
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct lane *lane = user;
    for (enum http_piece piece;
         (piece = http_reader_next(&lane->reader, &bytes, &length, NULL)) != HTTP_PIECE_NONE;) {
        if (piece == HTTP_PIECE_BROKEN)
            bench_fail("an answer was malformed");
        lane->received += lane->reader.data_length;
        if (piece != HTTP_PIECE_END)
            continue;
        check(lane);
        if (!ask(lane))
            return;
    }
}

static void on_end(void *user UNUSED)
{
    bench_fail("a connection was closed before its answer");
}

static void on_failed(void *user UNUSED, const struct berth_error *err)
{
    bench_fail("a request failed: %s", err->message);
}

static void open_tunnel(int fd, const char *address)
{
    dprintf(fd, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n", address, address);
    AUTO(buf_free) struct buf head = {0};
    for (char byte; !text_ends_with(buf_text(&head), "\r\n\r\n") && read(fd, &byte, 1) == 1;)
        buf_add_char(&head, byte);
    if (!text_starts_with(buf_text(&head), "HTTP/1.1 200"))
        bench_fail("the proxy refused a tunnel: %s", buf_text(&head));
}

static int open_socket(const char *address)
{
    const char *proxy = getenv("HTTPS_PROXY");
    struct berth_error err = {0};
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (endpoint_parse(proxy != NULL ? proxy : address, &endpoint, &err) < 0)
        bench_fail("%s", err.message);
    int fd = socket_connect(&endpoint, &err);
    if (fd < 0)
        bench_fail("%s", err.message);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (proxy != NULL)
        open_tunnel(fd, address);
    return fd;
}

int load_run(char *const *words)
{
    static const struct stream_events events = {
        .data = on_data, .end = on_end, .failed = on_failed};
    struct load load = {.address = words[0],
                        .demand = words[1],
                        .size = strtoull(words[2], NULL, 10),
                        .unsent = strtoull(words[3], NULL, 10)};
    load.request = mem_format("GET /%zu HTTP/1.1\r\nHost: %s\r\nUser-Agent: berth-bench\r\n"
                              "Accept: */*\r\n\r\n",
                              load.size, load.address);
    struct tls *tls = traffic_tls_client(getenv("SSL_CERT_FILE"));
    size_t count = strtoull(words[4], NULL, 10);
    struct lane *lanes = mem_array(count, sizeof *lanes);
    uv_loop_init(&load.loop);

    double began = bench_seconds();
    for (struct lane *lane = lanes; lane < lanes + count && load.unsent > 0; lane++) {
        lane->load = &load;
        lane->stream =
            tls->wrap(tls, stream_open(&load.loop, open_socket(load.address)), "127.0.0.1");
        http_reader_init(&lane->reader, HTTP_RESPONSE);
        stream_start(lane->stream, &events, lane);
        ask(lane);
    }
    uv_run(&load.loop, UV_RUN_DEFAULT);
    printf("%.9f\n", bench_seconds() - began);
    fflush(stdout);
    _exit(EXIT_SUCCESS); /* A sanitizer's checks at exit cannot run in a sandbox. */
}

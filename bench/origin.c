/* The origin of the proxy's benchmark. */
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/traffic.h"
#include "proto/base64.h"
#include "runtime/base/random.h"
#include "runtime/http/framing.h"
#include "runtime/http/reader.h"
#include "runtime/io/listener.h"

enum {
    BLOCK = 64 << 10
};

struct origin {
    uv_loop_t loop;
    const struct tls *tls;
    struct buf text; /* Random Base64, which looks as much like a secret as any body does. */
};

struct visit {
    const struct origin *origin;
    struct stream *stream;
    struct http_reader reader;
    struct buf out;
    size_t left; /* Of the body. */
};

static void add_block(struct visit *visit)
{
    size_t length = visit->left < BLOCK ? visit->left : BLOCK;
    buf_add(&visit->out, visit->origin->text.data, length);
    visit->left -= length;
    stream_write(visit->stream, visit->out.data, visit->out.length);
    buf_truncate(&visit->out, 0);
}

static void on_drained(void *user)
{
    struct visit *visit = user;
    while (visit->left > 0 && stream_queued(visit->stream) == 0)
        add_block(visit);
}

static void answer(struct visit *visit)
{
    const struct http_head *head = &visit->reader.head;
    const char *authorization = http_header_get(head->headers, "Authorization");
    visit->left = strtoull(head->target + 1, NULL, 10);
    buf_add_text(&visit->out, "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n");
    if (authorization != NULL && strcmp(authorization, "Bearer " TRAFFIC_SECRET) == 0)
        http_header_write(&visit->out, "X-Echo", authorization);
    http_write_framing(&visit->out, (int64_t)visit->left);
    buf_add_text(&visit->out, "\r\n");
    add_block(visit);
    on_drained(visit);
}

static void on_end(void *user)
{
    struct visit *visit = user;
    stream_close(visit->stream);
    http_reader_free(&visit->reader);
    buf_free(&visit->out);
    free(visit);
}

static void on_failed(void *user, const struct berth_error *err UNUSED)
{
    on_end(user);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct visit *visit = user;
    for (enum http_piece piece;
         (piece = http_reader_next(&visit->reader, &bytes, &length, NULL)) != HTTP_PIECE_NONE;) {
        if (piece == HTTP_PIECE_BROKEN)
            bench_fail("the origin was sent a malformed request");
        if (piece == HTTP_PIECE_END)
            answer(visit);
    }
}

static void on_accepted(void *user, int fd)
{
    static const struct stream_events events = {on_data, on_end, on_drained, on_failed};
    struct origin *origin = user;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct visit *visit = mem_zalloc(sizeof *visit);
    visit->origin = origin;
    visit->stream = origin->tls->wrap(origin->tls, stream_open(&origin->loop, fd), NULL);
    http_reader_init(&visit->reader, HTTP_REQUEST);
    stream_start(visit->stream, &events, visit);
}

int origin_serve(void)
{
    struct origin origin = {.tls = traffic_tls_server()};
    AUTO(mem_free) char *noise = mem_zalloc(BLOCK);
    random_bytes(noise, BLOCK);
    base64_encode(&origin.text, noise, BLOCK);
    uv_loop_init(&origin.loop);
    if (listener_start(&origin.loop, dup(STDIN_FILENO), on_accepted, &origin) == NULL)
        bench_fail("the origin was given no socket");
    puts("ready");
    fflush(stdout);
    return uv_run(&origin.loop, UV_RUN_DEFAULT);
}

#include "runtime/http/client_pool.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/http/framing.h"
#include "runtime/http/reader.h"

enum {
    GATHER_LIMIT = 1 << 20,
    MOST_INTERIM_ANSWERS = 16,
};

struct http_call {
    struct list_node node;
    struct http_client *client; /* NULL once the call is over. */
    const struct http_call_events *events;
    void *user;
    uv_timer_t timer;
    int64_t timeout_ms;
    uint64_t deadline_ms;
    struct berth_error failure; /* Ends the call once the input has been read. */

    struct dial *dial;
    struct stream *stream;
    struct buf unsent; /* Written while there was no connection yet. */
    bool chunked, sent, head_only, may_upgrade;

    struct http_reader reader;
    struct buf input;
    size_t parsed; /* Of `input`. */
    struct http_response response;
    size_t limit, received;
    unsigned interim_answers;
    bool gathers, paused, peer_ended;
};

void http_response_free(struct http_response *response)
{
    mem_free(&response->headers);
    buf_free(&response->body);
}

static void on_closed(uv_handle_t *timer)
{
    struct http_call *call = timer->data;
    berth_error_clear(&call->failure);
    buf_free(&call->unsent);
    http_reader_free(&call->reader);
    buf_free(&call->input);
    http_response_free(&call->response);
    free(call);
}

void http_call_cancel(struct http_call *call)
{
    if (call == NULL || call->client == NULL)
        return;
    list_remove(&call->client->calls, &call->node);
    call->client = NULL;
    dial_cancel(mem_take(&call->dial));
    stream_close(mem_take(&call->stream));
    uv_close((uv_handle_t *)&call->timer, on_closed);
}

void client_cancel_calls(struct http_client *client)
{
    list_each(node, &client->calls)
        http_call_cancel(CONTAINER_OF(node, struct http_call, node));
}

static void fail(struct http_call *call)
{
    http_call_cancel(call);
    call->events->done(call->user, NULL, &call->failure);
}

static void succeed(struct http_call *call)
{
    if (call->reader.head.keep_alive && call->sent && !call->peer_ended &&
        call->failure.reason == NULL && call->parsed == call->input.length &&
        stream_queued(call->stream) == 0)
        client_keep_spare(call->client, mem_take(&call->stream));
    http_call_cancel(call);
    call->events->done(call->user, &call->response, NULL);
}

static void hand_over(struct http_call *call)
{
    struct stream *stream = mem_take(&call->stream);
    stream_release(stream);
    stream_unread(stream, buf_text(&call->input) + call->parsed, call->input.length - call->parsed);
    http_call_cancel(call);
    call->events->upgraded(call->user, stream);
}

/* Each take_ function returns -1 with call->failure set, or 0. */

static int check_length(struct http_call *call, uint64_t length)
{
    size_t limit = call->limit == 0 && call->gathers ? GATHER_LIMIT : call->limit;
    if (limit == 0 || length <= limit)
        return 0;
    bool whole_mib = limit % (1 << 20) == 0;
    return berth_fail(&call->failure, BERTH_REASON_TOO_LARGE,
                      "the answer is past the limit of %zu %s", whole_mib ? limit >> 20 : limit,
                      whole_mib ? "MiB" : "bytes");
}

static int take_head(struct http_call *call)
{
    struct http_head *head = &call->reader.head;
    if (head->status == 101 && call->may_upgrade) {
        hand_over(call);
        return 0;
    }
    if (head->status < 100 || head->status == 101 || head->status > 599 ||
        (head->status < 200 && ++call->interim_answers > MOST_INTERIM_ANSWERS))
        return berth_fail(&call->failure, BERTH_REASON_BAD_ANSWER,
                          "the server answered with the unexpected status %d", head->status);
    if (head->status < 200)
        return 0;

    call->response.status = head->status;
    call->response.headers = mem_take(&head->headers);
    call->response.body_length = head->body_length;
    if (call->head_only)
        http_reader_skip_body(&call->reader);
    else if (head->body_length > 0 && check_length(call, (uint64_t)head->body_length) < 0)
        return -1;
    if (call->events->head != NULL)
        call->events->head(call->user, &call->response);
    return 0;
}

static int take_data(struct http_call *call, const char *bytes, size_t length)
{
    call->received += length;
    if (check_length(call, call->received) < 0)
        return -1;
    if (call->gathers)
        buf_add(&call->response.body, bytes, length);
    else
        call->events->data(call->user, bytes, length);
    return 0;
}

/* The input has run out. */
static int take_nothing(struct http_call *call)
{
    if (!call->peer_ended)
        return call->failure.reason != NULL ? -1 : 0;
    if (!http_reader_ends_at_close(&call->reader))
        return berth_fail(&call->failure, BERTH_REASON_GONE, "the server closed the connection %s",
                          call->response.status != 0 ? "in the middle of its answer"
                                                     : "without answering");
    succeed(call);
    return 0;
}

/* Returns false when the input has run out. */
static bool take_piece(struct http_call *call)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    const char *bytes = buf_text(&call->input) + call->parsed;
    size_t length = call->input.length - call->parsed;
    enum http_piece piece = http_reader_next(&call->reader, &bytes, &length, &err);
    call->parsed = call->input.length - length;

    int result = 0;
    if (piece == HTTP_PIECE_NONE)
        result = take_nothing(call);
    else if (piece == HTTP_PIECE_HEAD)
        result = take_head(call);
    else if (piece == HTTP_PIECE_DATA)
        result = take_data(call, call->reader.data, call->reader.data_length);
    else if (piece == HTTP_PIECE_BROKEN)
        result = berth_fail(&call->failure, BERTH_REASON_BAD_ANSWER, "the server's answer: %s",
                            err.message);
    else if (call->response.status != 0)
        succeed(call);
    if (result < 0)
        fail(call);
    return piece != HTTP_PIECE_NONE;
}

static void pump(struct http_call *call)
{
    while (call->client != NULL && !call->paused && take_piece(call))
        continue;
    if (call->client == NULL)
        return;
    buf_consume(&call->input, call->parsed);
    call->parsed = 0;
}

static void on_timeout(uv_timer_t *timer)
{
    struct http_call *call = timer->data;
    berth_fail(&call->failure, BERTH_REASON_TIMEOUT, "the server did not answer within %g s",
               (double)call->timeout_ms / 1000);
    fail(call);
}

static void arm_timeout(struct http_call *call)
{
    uint64_t now = uv_now(call->timer.loop);
    if (call->timeout_ms > 0)
        uv_timer_start(&call->timer, on_timeout,
                       call->deadline_ms > now ? call->deadline_ms - now : 0, 0);
}

static void on_kick(uv_timer_t *timer)
{
    arm_timeout(timer->data);
    pump(timer->data);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct http_call *call = user;
    buf_add(&call->input, bytes, length);
    pump(call);
}

static void on_end(void *user)
{
    struct http_call *call = user;
    call->peer_ended = true;
    pump(call);
}

static void on_drained(void *user)
{
    struct http_call *call = user;
    if (!call->sent && call->events->drained != NULL)
        call->events->drained(call->user);
}

static void on_failed(void *user, const struct berth_error *err)
{
    struct http_call *call = user;
    berth_fail_copy(&call->failure, err);
    pump(call);
}

static const struct stream_events call_events = {
    .data = on_data,
    .end = on_end,
    .drained = on_drained,
    .failed = on_failed,
};

static void on_dialled(void *user, struct stream *stream, const struct berth_error *err)
{
    struct http_call *call = user;
    call->dial = NULL;
    if (stream == NULL) {
        on_failed(call, err);
        return;
    }
    call->stream = stream;
    stream_start(stream, &call_events, call);
    if (call->paused)
        stream_pause(stream);
    stream_write(stream, call->unsent.data, call->unsent.length);
    buf_free(&call->unsent);
    if (stream_queued(stream) == 0)
        on_drained(call);
}

static void send_parts(struct http_call *call, const struct iovec *parts, size_t count)
{
    if (call->stream != NULL) {
        stream_write_parts(call->stream, parts, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        buf_add(&call->unsent, parts[i].iov_base, parts[i].iov_len);
}

static bool is_target(const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++)
        if (*c <= ' ' || *c == 0x7f)
            return false;
    return true;
}

static int write_head(struct buf *out, const struct http_client *client,
                      const struct http_call_options *options, struct berth_error *err)
{
    const char *prefix = client->endpoint.prefix != NULL ? client->endpoint.prefix : "";
    if (!http_is_token(options->method) || !is_target(options->target))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a request's method and path cannot hold spaces or control characters");
    buf_printf(out, "%s %s%s HTTP/1.1\r\nHost: %s\r\n", options->method, prefix, options->target,
               client->host);
    for (const struct http_header *h = options->headers; h != NULL && h->name != NULL; h++)
        if (!http_header_write(out, h->name, h->value))
            return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                              "the header %s holds a character that HTTP cannot carry", h->name);
    if (options->upgrade != NULL) {
        http_header_write(out, "Connection", "Upgrade");
        http_header_write(out, "Upgrade", options->upgrade);
    }
    if (options->body_length != 0 || strcmp(options->method, "GET") != 0)
        http_write_framing(out, options->body_length);
    buf_add_text(out, "\r\n");
    return 0;
}

struct http_call *http_call_start(struct http_client *client,
                                  const struct http_call_options *options,
                                  const struct http_call_events *events, void *user)
{
    uv_update_time(client->loop);
    struct http_call *call = mem_zalloc(sizeof *call);
    *call = (struct http_call){
        .client = client,
        .events = events,
        .user = user,
        .timeout_ms = options->timeout_ms,
        .deadline_ms = uv_now(client->loop) + (uint64_t)options->timeout_ms,
        .chunked = options->body_length == HTTP_UNKNOWN_LENGTH,
        .sent = !options->streamed,
        .head_only = strcmp(options->method, "HEAD") == 0,
        .may_upgrade = options->upgrade != NULL && events->upgraded != NULL,
        .limit = options->limit,
        .gathers = events->data == NULL,
    };
    list_append(&client->calls, &call->node);
    http_reader_init(&call->reader, HTTP_RESPONSE);
    uv_timer_init(client->loop, &call->timer);
    call->timer.data = call;

    AUTO(buf_free) struct buf head = {0};
    if (write_head(&head, client, options, &call->failure) < 0) {
        uv_timer_start(&call->timer, on_kick, 0, 0);
        return call;
    }
    arm_timeout(call);
    call->stream = client_take_spare(client);
    if (call->stream != NULL)
        stream_start(call->stream, &call_events, call);
    else
        call->dial = dial_start(client->loop, &client->endpoint, client->tls, on_dialled, call);
    const struct iovec parts[] = {{head.data, head.length},
                                  {(void *)options->body, (size_t)options->body_length}};
    send_parts(call, parts, options->streamed ? 1 : 2);
    return call;
}

void http_call_pause(struct http_call *call)
{
    call->paused = true;
    if (call->stream != NULL)
        stream_pause(call->stream);
}

void http_call_resume(struct http_call *call)
{
    if (!call->paused)
        return;
    call->paused = false;
    if (call->stream != NULL)
        stream_resume(call->stream);
    uv_timer_start(&call->timer, on_kick, 0, 0);
}

void http_call_gather(struct http_call *call, size_t limit)
{
    call->gathers = true;
    call->limit = limit;
}

void http_call_write(struct http_call *call, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    struct http_chunk chunk;
    http_chunk_init(&chunk, bytes, length);
    if (call->chunked)
        send_parts(call, chunk.parts, COUNT(chunk.parts));
    else
        send_parts(call, &(struct iovec){(void *)bytes, length}, 1);
}

bool http_call_is_full(const struct http_call *call)
{
    return call->stream == NULL || stream_is_full(call->stream);
}

void http_call_end(struct http_call *call)
{
    if (call->chunked)
        send_parts(call, &(struct iovec){HTTP_LAST_CHUNK, strlen(HTTP_LAST_CHUNK)}, 1);
    call->sent = true;
}

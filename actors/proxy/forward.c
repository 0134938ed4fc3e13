#include "actors/proxy/forward.h"

#include <string.h>
#include <strings.h>

#include "proto/egress/reasons.h"
#include "runtime/base/text.h"
#include "runtime/http/framing.h"

enum {
    HEADER_LIMIT = 256,
    CONNECTION_LIMIT = 256, /* Every header is looked for in it, on a thread that others share. */
};

struct census {
    size_t all, hosts, framings, connection_bytes;
    const char *coding;
};

static struct census take_census(const struct http_head *head)
{
    struct census census = {0};
    for (const struct http_header *header = head->headers; header->name != NULL; header++) {
        census.all++;
        if (http_name_is(header->name, "Host")) {
            census.hosts++;
        } else if (http_name_is(header->name, "Connection")) {
            census.connection_bytes += 1 + strlen(header->value);
        } else if (http_name_is(header->name, "Content-Length")) {
            census.framings++;
        } else if (http_name_is(header->name, "Transfer-Encoding")) {
            census.framings++;
            census.coding = header->value;
        }
    }
    return census;
}

int forward_check(const struct http_head *head, struct berth_error *err)
{
    const struct census census = take_census(head);
    if (census.all > HEADER_LIMIT)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "there are more than %d headers",
                          HEADER_LIMIT);
    if (census.connection_bytes > CONNECTION_LIMIT)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "the Connection header is past %d bytes",
                          CONNECTION_LIMIT);
    if (census.hosts > 1)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "malformed HTTP: two Host headers");
    if (census.framings > 1 ||
        (census.coding != NULL && (head->legacy || strcasecmp(census.coding, "chunked") != 0)))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "ambiguous framing: a body takes one Content-Length, or in HTTP/1.1 "
                          "one Transfer-Encoding: chunked");
    return 0;
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names != NULL && !http_name_is(name, *names))
        names++;
    return *names != NULL;
}

void forward_headers(struct buf *out, const struct http_head *head, const char *const *except)
{
    for (const struct http_header *header = head->headers; header->name != NULL; header++)
        if (!http_header_is_hop(head->headers, header->name) && !is_among(header->name, except))
            http_header_write(out, header->name, header->value);
}

void forward_framing(struct buf *out, const struct http_head *head, bool chunked)
{
    if (chunked)
        http_write_framing(out, HTTP_UNKNOWN_LENGTH);
    else if (http_header_get(head->headers, "Content-Length") != NULL && head->status != 304)
        http_write_framing(out, head->body_length);
}

void forward_body(struct buf *outbox, struct stream *stream, bool chunked, const char *bytes,
                  size_t length)
{
    if (length == 0)
        return;
    if (chunked) {
        struct http_chunk chunk;
        http_chunk_init(&chunk, bytes, length);
        for (size_t i = 0; i < COUNT(chunk.parts); i++)
            buf_add(outbox, chunk.parts[i].iov_base, chunk.parts[i].iov_len);
    } else if (stream != NULL && outbox->length == 0) {
        stream_write(stream, bytes, length);
    } else {
        buf_add(outbox, bytes, length);
    }
}

static const char *status_of(const struct berth_error *err)
{
    static const struct {
        const char *reason, *status;
    } statuses[] = {
        {BERTH_REASON_BAD_REQUEST, "400 Bad Request"},
        {BERTH_REASON_HOST_NOT_ALLOWED, "403 Forbidden"},
        {BERTH_REASON_REQUEST_NOT_ALLOWED, "403 Forbidden"},
        {BERTH_REASON_PRIVATE_ADDRESS, "403 Forbidden"},
        {BERTH_REASON_HOST_MISMATCH, "403 Forbidden"},
        {BERTH_REASON_WRONG_PLACEHOLDER, "403 Forbidden"},
        {BERTH_REASON_TOO_LARGE, "431 Request Header Fields Too Large"},
        {BERTH_REASON_SECRET_UNAVAILABLE, "503 Service Unavailable"},
    };
    for (size_t i = 0; i < COUNT(statuses); i++)
        if (berth_error_is(err, statuses[i].reason))
            return statuses[i].status;
    return "502 Bad Gateway";
}

void forward_error(struct buf *out, const struct berth_error *err, bool with_body)
{
    AUTO(mem_free) char *message = text_printable(err->message, TEXT_ONE_LINE);
    AUTO(mem_free) char *body = mem_format("berth: %s: %s\n", err->reason, message);
    buf_printf(out,
               "HTTP/1.1 %s\r\nBerth-Refusal: %s\r\nContent-Type: text/plain; charset=utf-8\r\n"
               "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
               status_of(err), err->reason, strlen(body), with_body ? body : "");
}

/* The relay to a sandbox's port. Both bodies are streamed, each at the pace of its reader, and
 * framed afresh, so that neither side's idea of where a message ends reaches the other. */
#include "actors/api/relay.h"

#include "proto/limits.h"
#include "proto/omnia.h"
#include "runtime/base/text.h"

/* Where the port's root is, for a server that writes URLs: MCP's SSE transport does. */
#define PREFIX_HEADER "X-Forwarded-Prefix"

/* From the caller. */

static void on_caller_data(void *user, const char *bytes, size_t length)
{
    struct api_request *request = user;
    struct relay *relay = request->relay;
    http_call_write(relay->call, bytes, length);
    relay->stirred = true;
    relay->held_back = http_call_is_full(relay->call);
    if (relay->held_back)
        http_pause_body(request->http);
}

static void on_caller_body(void *user, struct http_request *http UNUSED)
{
    http_call_end(((struct api_request *)user)->relay->call);
}

static void on_caller_drained(void *user)
{
    http_call_resume(((struct api_request *)user)->relay->call);
}

static const struct http_request_events caller_events = {
    .data = on_caller_data,
    .body = on_caller_body,
    .drained = on_caller_drained,
    .gone = request_end,
};

/* From the sandbox. */

static void on_sandbox_head(void *user, const struct http_response *response)
{
    struct api_request *request = user;
    for (const struct http_header *header = response->headers; header->name != NULL; header++)
        if (!http_header_is_hop(response->headers, header->name))
            http_add_header(request->http, header->name, header->value);
    http_respond_begin(request->http, response->status, NULL, response->body_length);
}

static void on_sandbox_data(void *user, const char *bytes, size_t length)
{
    struct api_request *request = user;
    http_respond_write(request->http, bytes, length);
    if (http_respond_is_full(request->http))
        http_call_pause(request->relay->call);
}

static void on_sandbox_drained(void *user)
{
    struct api_request *request = user;
    request->relay->held_back = false;
    http_resume_body(request->http);
}

static void on_sandbox_done(void *user, struct http_response *response UNUSED,
                            const struct berth_error *err)
{
    struct api_request *request = user;
    if (err != NULL) {
        relay_fail(request, err);
        return;
    }
    http_respond_end(request->http);
    request_end(request);
}

static const struct http_call_events sandbox_events = {
    .head = on_sandbox_head,
    .data = on_sandbox_data,
    .drained = on_sandbox_drained,
    .done = on_sandbox_done,
};

/* Credentials are for the service, and the prefix is for it to say. */
static bool is_withheld(const char *name)
{
    static const struct http_header withheld[] = {
        {"Authorization", ""}, {OMNIA_HEADER_DELEGATION, ""}, {PREFIX_HEADER, ""}, {0}};
    return http_header_get(withheld, name) != NULL;
}

/* The headers that the sandbox may see. The caller frees the array, which borrows its text. */
static struct http_header *forwarded(const struct http_header *headers, const char *prefix)
{
    size_t count = 0;
    while (headers[count].name != NULL)
        count++;
    struct http_header *kept = mem_array(count + 2, sizeof *kept);
    struct http_header *next = kept;
    for (const struct http_header *header = headers; header->name != NULL; header++)
        if (!is_withheld(header->name) && !http_header_is_hop(headers, header->name))
            *next++ = *header;
    *next = (struct http_header){PREFIX_HEADER, prefix};
    return kept;
}

static void connect_port(struct api_request *request, const struct endpoint *endpoint)
{
    struct relay *relay = request->relay;
    struct http_request *http = request->http;
    const char *path = request->match.rest;
    AUTO(mem_free) char *prefix = mem_strndup(http->path, (size_t)(path - http->path));
    AUTO(mem_free) struct http_header *headers = forwarded(http->headers, prefix);
    AUTO(mem_free)
    char *target = mem_format("%s%s%s", *path != '\0' ? path : "/", *http->query != '\0' ? "?" : "",
                              http->query);
    const struct http_call_options options = {
        .method = http->method,
        .target = target,
        .headers = headers,
        .body_length = http->body_length,
        .streamed = true,
    };
    relay->client = http_client_new(actor_loop(request->api->self), endpoint, NULL);
    relay->call = http_call_start(relay->client, &options, &sandbox_events, request);
    http_watch(http, &caller_events, request);
    http_read_body(http, LIMIT_MCP_MESSAGE);
}

void handle_port(struct api_request *request)
{
    /* A GET may be a stream of events that an idle client holds open for ever. */
    bool is_use = !text_equal(request->http->method, "GET");
    relay_open(request, request->match.params.items[1], is_use, connect_port);
}

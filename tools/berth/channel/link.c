#include "tools/berth/channel/link.h"

#include <stdlib.h>
#include <string.h>

#include "proto/api/error.h"
#include "proto/channel/inbox.h"
#include "runtime/base/list.h"
#include "runtime/base/text.h"
#include "runtime/http/bearer.h"
#include "runtime/http/client.h"

enum {
    UPGRADE_TIMEOUT_MS = 30 * 1000
};

struct link {
    uv_loop_t *loop;
    struct endpoint endpoint; /* The channel's own address, or the service. */
    struct list requests;

    /* For the relay alone. */
    const struct client *client;
    struct tls *tls;
    struct http_client *http;
    char *path;
};

struct request {
    struct list_node node;
    struct link *link;
    struct buf frame;
    dial_done *done;
    void *user;

    /* One at a time, as it gets further. */
    struct dial *dial;
    struct http_call *upgrade;
    struct stream *stream;
    struct channel_inbox inbox;
};

void link_send(struct stream *stream, const struct channel_frame *frame)
{
    AUTO(buf_free) struct buf bytes = {0};
    channel_encode(&bytes, frame);
    stream_write(stream, bytes.data, bytes.length);
}

static void request_free(struct request *request)
{
    list_remove(&request->link->requests, &request->node);
    dial_cancel(request->dial);
    if (request->upgrade != NULL)
        http_call_cancel(request->upgrade);
    stream_close(request->stream);
    channel_inbox_free(&request->inbox);
    buf_free(&request->frame);
    free(request);
}

/* `err` is NULL for a success. */
static void answer(struct request *request, const struct berth_error *err)
{
    dial_done *done = request->done;
    void *user = request->user;
    struct stream *stream = err == NULL ? mem_take(&request->stream) : NULL;
    request_free(request);
    done(user, stream, err);
}

static void on_failed(void *user, const struct berth_error *cause)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_UNREACHABLE, "cannot reach the sandbox: %s", cause->message);
    answer(user, &err);
}

static void on_end(void *user)
{
    on_failed(user, &(struct berth_error){.message = "it closed the connection"});
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct request *request = user;
    channel_inbox_add(&request->inbox, bytes, length);
    AUTO(channel_frame_free) struct channel_frame frame = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    int taken = channel_inbox_take(&request->inbox, &frame, &err);
    if (taken == 0)
        return;

    if (taken < 0) {
        on_failed(request, &err);
    } else if (frame.type == CHANNEL_REFUSED) {
        answer(request, &frame.refusal);
    } else if (frame.type != CHANNEL_ACCEPTED) {
        on_failed(request, &(struct berth_error){.message = "it answered out of turn"});
    } else {
        const char *rest = channel_inbox_rest(&request->inbox, &length);
        stream_pause(request->stream);
        stream_unread(request->stream, rest, length);
        answer(request, NULL);
    }
}

static void on_connected(void *user, struct stream *stream)
{
    static const struct stream_events events = {
        .data = on_data, .end = on_end, .failed = on_failed};
    struct request *request = user;
    request->upgrade = NULL;
    request->stream = stream;
    stream_start(stream, &events, request);
    stream_write(stream, request->frame.data, request->frame.length);
}

static void on_dialled(void *user, struct stream *stream, const struct berth_error *err)
{
    struct request *request = user;
    request->dial = NULL;
    if (stream != NULL)
        on_connected(request, stream);
    else
        on_failed(request, err);
}

static void on_not_upgraded(void *user, struct http_response *response,
                            const struct berth_error *err)
{
    struct request *request = user;
    request->upgrade = NULL;
    AUTO(berth_error_clear) struct berth_error refusal = {0};
    if (response != NULL)
        api_error_decode(response->status, response->body.data, response->body.length, &refusal);
    on_failed(request, response != NULL ? &refusal : err);
}

static struct http_call *start_upgrade(const struct link *link, struct request *request)
{
    static const struct http_call_events events = {.done = on_not_upgraded,
                                                   .upgraded = on_connected};
    AUTO(mem_free)
    char *bearer = bearer_authorization(link->client->token, link->client->token_file);
    const struct http_header headers[] = {{"Authorization", bearer}, {0}};
    const struct http_call_options options = {
        .method = "GET",
        .target = link->path,
        .headers = bearer != NULL ? headers : NULL,
        .upgrade = CHANNEL_PROTOCOL,
        .timeout_ms = UPGRADE_TIMEOUT_MS,
    };
    return http_call_start(link->http, &options, &events, request);
}

void link_request(struct link *link, const struct channel_frame *frame, dial_done *done, void *user)
{
    struct request *request = mem_zalloc(sizeof *request);
    *request = (struct request){
        .link = link, .done = done, .user = user, .inbox = {.sender = CHANNEL_FROM_SANDBOX}};
    channel_encode(&request->frame, frame);
    list_append(&link->requests, &request->node);
    if (link->http != NULL)
        request->upgrade = start_upgrade(link, request);
    else
        request->dial = dial_start(link->loop, &link->endpoint, NULL, on_dialled, request);
}

/* The way is made from the client's own address, so that a remote service cannot send the token to
 * another host, nor point at a socket of this machine. */
static int use_relay(struct link *link, const struct client *client, const char *claim,
                     struct berth_error *err)
{
    if (endpoint_parse(client->address, &link->endpoint, err) < 0)
        return -1;
    if (link->endpoint.tls) {
        link->tls = tls_client_new(client->ca_file, err);
        if (link->tls == NULL)
            return -1;
    }
    link->http = http_client_new(link->loop, &link->endpoint, link->tls);
    link->path = mem_format("/v1/claims/%s/channel", claim);
    link->client = client;
    return 0;
}

static int find_way(struct link *link, const struct client *client, const struct claim_grant *grant,
                    struct berth_error *err)
{
    if (grant->channel == NULL)
        return berth_fail(err, BERTH_REASON_UNSUPPORTED,
                          "this sandbox's launcher cannot run commands or forward ports; use "
                          "its tools through `berth mcp`");
    bool is_pod = strchr(grant->channel, '/') == NULL && !text_starts_with(grant->channel, "unix:");
    if (is_pod || text_starts_with(client->address, "unix:"))
        return endpoint_parse(grant->channel, &link->endpoint, err);
    return use_relay(link, client, grant->claim, err);
}

struct link *link_new(uv_loop_t *loop, const struct client *client, const struct claim_grant *grant,
                      struct berth_error *err)
{
    struct link *link = mem_zalloc(sizeof *link);
    link->loop = loop;
    if (find_way(link, client, grant, err) == 0)
        return link;
    link_close(link);
    return NULL;
}

void link_close(struct link *link)
{
    if (link == NULL)
        return;
    list_each(node, &link->requests)
        request_free(CONTAINER_OF(node, struct request, node));
    http_client_close(link->http);
    tls_free(link->tls);
    endpoint_free(&link->endpoint);
    free(link->path);
    free(link);
}

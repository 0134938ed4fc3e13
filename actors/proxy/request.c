/* From the sandbox to the origin: deciding on a request, and passing it on. */
#include "actors/proxy/state.h"

#include <string.h>
#include <strings.h>

#include "actors/proxy/forward.h"
#include "proto/egress/path.h"
#include "proto/excerpt.h"
#include "runtime/base/text.h"
#include "runtime/http/framing.h"

static int check_agreement(const struct egress_host *host, const char *what, const char *text,
                           struct berth_error *err)
{
    if (text_equal(text, egress_host_authority(host).text))
        return 0; /* As nearly always. */
    struct egress_host named;
    if (egress_host_parse(text, strlen(text), host->port, &named, NULL) == 0 &&
        named.port == host->port && text_equal(named.name, host->name))
        return 0;
    return berth_fail(err, BERTH_REASON_HOST_MISMATCH,
                      "the request goes to %s, but its %s names %s; they must agree",
                      egress_host_format(host).text, what, excerpt(text).text);
}

static int take_connect(struct client *client, struct berth_error *err)
{
    const struct http_head *head = &client->requests.head;
    const struct egress_bindings *bindings = &client->proxy->bindings;
    if (client->pinned || head->body_length != 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a CONNECT takes no body, and cannot be inside another");
    origin_close(client);
    if (egress_host_parse(head->target, strlen(head->target), 0, &client->host, err) < 0)
        return -1;
    client->exchange.addressed = true;

    /* Some clients ask for a tunnel whatever they will speak in it. */
    struct egress_access access;
    struct egress_host plain = client->host;
    plain.plain = true;
    if (egress_decide_host(bindings, &client->host, &access, NULL) < 0 &&
        (plain.port == 80 || egress_decide_host(bindings, &plain, &access, NULL) == 0))
        client->host = plain;
    if (egress_decide_host(bindings, &client->host, &access, err) < 0)
        return -1;

    client->exchange.connection = mem_strdup(access.binding->name);
    client->exchange.tunnel = !access.inspected;
    client->phase = access.inspected ? CLIENT_GREETING : CLIENT_TUNNELLING;
    if (!access.inspected)
        origin_open(client);
    return 0;
}

/* Reads an absolute URL, and returns what follows its host. */
static const char *read_url(const char *url, struct egress_host *host, struct berth_error *err)
{
    bool plain = strncasecmp(url, "http://", strlen("http://")) == 0;
    if (!plain && strncasecmp(url, "https://", strlen("https://")) != 0) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST,
                   "this is a proxy: send it CONNECT HOST:PORT, or a whole http:// URL");
        return NULL;
    }
    const char *authority = strchr(url, ':') + strlen("://");
    size_t length = strcspn(authority, "/?");
    if (egress_host_parse(authority, length, plain ? 80 : 443, host, err) < 0)
        return NULL;
    host->plain = plain;
    return authority + length;
}

/* Settles the host, and returns the path and query, which the caller frees. */
static char *take_target(struct client *client, struct berth_error *err)
{
    const char *target = client->requests.head.target;
    if (client->pinned && target[0] == '/')
        return mem_strdup(target);

    struct egress_host host;
    const char *rest = read_url(target, &host, err);
    if (rest == NULL)
        return NULL;
    if (client->pinned && !egress_host_equal(&host, &client->host)) {
        berth_fail(err, BERTH_REASON_HOST_MISMATCH,
                   "the request goes to %s, but its URL names %s; they must agree",
                   egress_host_format(&client->host).text, egress_host_format(&host).text);
        return NULL;
    }
    if (!egress_host_equal(&host, &client->host))
        origin_close(client);
    client->host = host;
    client->exchange.addressed = true;
    if (!client->pinned && !host.plain) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "reach %s with CONNECT, not by an https:// URL",
                   egress_host_format(&host).text);
        return NULL;
    }
    return mem_format("%s%s", rest[0] == '/' ? "" : "/", rest);
}

static int check_names(const struct client *client, struct berth_error *err)
{
    const struct http_head *head = &client->requests.head;
    const char *host = http_header_get(head->headers, "Host");
    const char *name = client->host.plain ? NULL : tls_requested_name(client->stream);
    if (name != NULL && check_agreement(&client->host, "TLS server name", name, err) < 0)
        return -1;
    if (host != NULL)
        return check_agreement(&client->host, "Host header", host, err);
    return head->legacy ? 0 : berth_fail(err, BERTH_REASON_BAD_REQUEST, "malformed HTTP: no Host");
}

/* Writes the client's headers, but for `replaced`, so that the answer comes in a form in which a
 * secret can be found: uncompressed, in the usual character set, and not in pieces. */
static void write_redactable(struct client *client, const char *replaced)
{
    const struct http_head *head = &client->requests.head;
    struct buf *out = &client->to_origin;
    const char *range = http_header_get(head->headers, "Range");
    bool in_bytes = range != NULL && strcasestr(range, "bytes") != NULL &&
                    (text_equal(head->method, "GET") || text_equal(head->method, "HEAD"));
    const char *const except[] = {
        "Range", "Accept-Charset", "Accept-Encoding", "Sec-WebSocket-Extensions", replaced, NULL};
    forward_headers(out, head, in_bytes ? except : except + 1);
    buf_add_text(out, "Accept-Encoding: identity\r\n");
    if (!in_bytes)
        return;
    size_t margin = matcher_longest(client->proxy->secrets);
    AUTO(mem_free) char *wider = egress_range_widen(&client->exchange.range, range, margin);
    if (wider != NULL)
        http_header_write(out, "Range", wider);
}

static void write_head(struct client *client, const struct egress_grant *grant)
{
    const struct proxy_settings *settings = client->proxy->settings;
    const struct http_head *head = &client->requests.head;
    const struct exchange *exchange = &client->exchange;
    struct buf *out = &client->to_origin;
    bool to_upstream = client->host.plain && settings->upstream != NULL;

    buf_add_text(out, head->method);
    buf_add_char(out, ' ');
    if (to_upstream)
        buf_add_text(out, egress_host_format(&client->host).text);
    buf_add_text(out, grant->target);
    buf_add_text(out, " HTTP/1.1\r\n");
    http_header_write(out, "Host", egress_host_authority(&client->host).text);
    if (to_upstream && settings->upstream_authorization != NULL)
        http_header_write(out, "Proxy-Authorization", settings->upstream_authorization);

    if (grant->knows_secret)
        write_redactable(client, grant->header);
    else
        forward_headers(out, head, (const char *[]){NULL});
    if (grant->header != NULL)
        http_header_write(out, grant->header, grant->value);

    if (!head->legacy && http_header_has(head->headers, "Expect", "100-continue"))
        http_header_write(out, "Expect", "100-continue");
    if (exchange->upgrade) {
        http_header_write(out, "Connection", "Upgrade");
        http_header_write(out, "Upgrade", http_header_get(head->headers, "Upgrade"));
    }
    forward_framing(out, head, exchange->request_chunked);
    buf_add_text(out, "\r\n");
}

/* Within these, further requests would pass unseen. A server is free to ignore the offer. */
static bool upgrades_to_http(const struct http_head *head)
{
    const char *offer = http_header_get(head->headers, "Upgrade");
    return offer == NULL || strcasestr(offer, "h2") != NULL || strcasestr(offer, "http/") != NULL ||
           strcasestr(offer, "tls") != NULL;
}

static int take_request(struct client *client, struct berth_error *err)
{
    const struct http_head *head = &client->requests.head;
    struct exchange *exchange = &client->exchange;
    AUTO(mem_free) char *target = take_target(client, err);
    if (target == NULL)
        return -1;
    exchange->path = mem_strndup(target, strcspn(target, "?"));
    if (check_names(client, err) < 0)
        return -1;

    const struct egress_request request = {&client->host, head->method, target, head->headers};
    AUTO(egress_grant_free) struct egress_grant grant = {0};
    int result = egress_decide_request(&client->proxy->bindings, &request, &grant, err);
    exchange->connection = grant.binding != NULL ? mem_strdup(grant.binding->name) : NULL;
    if (result < 0)
        return -1;

    exchange->credential = grant.header != NULL;
    exchange->knows_secret = grant.knows_secret;
    exchange->legacy = head->legacy;
    exchange->keep_client = head->keep_alive && !head->legacy;
    exchange->upgrade = head->upgrade && !head->legacy && !upgrades_to_http(head);
    exchange->request_chunked = head->body_length == HTTP_UNKNOWN_LENGTH;
    redactor_use(&client->redactor, client->proxy->secrets);
    client->phase = CLIENT_EXCHANGING;
    write_head(client, &grant);
    origin_open(client);
    return 0;
}

static void take_head(struct client *client)
{
    const struct http_head *head = &client->requests.head;
    AUTO(berth_error_clear) struct berth_error err = {0};
    actor_timer_stop(&client->timer);
    client->exchange.method = head->method;
    bool connect = text_equal(head->method, "CONNECT");
    if (forward_check(head, &err) < 0 ||
        (connect ? take_connect(client, &err) : take_request(client, &err)) < 0)
        client_stop(client, PROXY_REFUSED, &err);
}

void request_take(struct client *client, enum http_piece piece)
{
    struct exchange *exchange = &client->exchange;
    if (piece == HTTP_PIECE_HEAD) {
        take_head(client);
    } else if (piece == HTTP_PIECE_DATA) {
        forward_body(&client->to_origin, client->origin, exchange->request_chunked,
                     client->requests.data, client->requests.data_length);
    } else {
        exchange->request_done = true;
        if (exchange->request_chunked)
            buf_add_text(&client->to_origin, HTTP_LAST_CHUNK);
    }
}

static bool is_still_allowed(const struct client *client, const struct egress_access *access)
{
    const struct egress_bindings *bindings = &client->proxy->bindings;
    const struct exchange *exchange = &client->exchange;
    if (client->phase == CLIENT_AWAITING)
        return true;
    if (exchange->tunnel)
        return !access->inspected;

    AUTO(mem_free) char *path = egress_path_normalise(exchange->path, NULL);
    for (size_t i = 0; i < bindings->count; i++) {
        const struct egress_binding *binding = &bindings->items[i];
        bool same_credential = text_equal(binding->name, exchange->connection) &&
                               binding->credential.scheme != EGRESS_NO_CREDENTIAL;
        if ((!exchange->credential || same_credential) &&
            egress_binding_allows(binding, &client->host, exchange->method, path))
            return true;
    }
    return false;
}

void request_review(struct client *client)
{
    if (client->host.port == 0 || client->phase >= CLIENT_CLOSING)
        return;
    AUTO(berth_error_clear) struct berth_error why = {0};
    struct egress_access access;
    if (egress_decide_host(&client->proxy->bindings, &client->host, &access, &why) == 0) {
        if (is_still_allowed(client, &access))
            return;
        berth_fail(&why, BERTH_REASON_REQUEST_NOT_ALLOWED,
                   "the rules or the credential for %s have changed; try again",
                   egress_host_format(&client->host).text);
    }
    if (client->phase == CLIENT_AWAITING && !client->pinned) {
        origin_close(client);
        return;
    }
    client_record(client, PROXY_CUT, &why);
    client->phase = CLIENT_OVER;
}

#include "bench/caller.h"

#include <stdlib.h>
#include <string.h>

#include "bench/bash_call.h"
#include "bench/bench.h"
#include "runtime/http/client.h"

enum {
    PATIENCE_MS = 10 * 60 * 1000,
    FIRST_FAILURE_STATUS = 300,
};

struct caller {
    uv_loop_t loop;
    struct http_client *service;
    const char *namespace;
};

struct exchange {
    const char *path;
    json_t *answer;
    bool done;
};

static struct http_client *connect_to(struct caller *caller, const char *address)
{
    struct berth_error err = {0};
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (endpoint_parse(address, &endpoint, &err) < 0)
        bench_fail("%s", err.message);
    return http_client_new(&caller->loop, &endpoint, NULL);
}

struct caller *caller_open(const char *address)
{
    struct caller *caller = mem_zalloc(sizeof *caller);
    int status = uv_loop_init(&caller->loop);
    if (status < 0)
        bench_fail("start an event loop: %s", uv_strerror(status));
    caller->service = connect_to(caller, address);
    return caller;
}

void caller_close(struct caller **caller)
{
    if (*caller == NULL)
        return;
    http_client_close((*caller)->service);
    uv_run(&(*caller)->loop, UV_RUN_DEFAULT);
    uv_loop_close(&(*caller)->loop);
    mem_free(caller);
}

void caller_enter(struct caller *caller, const char *namespace)
{
    caller->namespace = namespace;
}

static void on_done(void *user, struct http_response *response, const struct berth_error *err)
{
    struct exchange *exchange = user;
    if (response == NULL)
        bench_fail("%s: %s", exchange->path, err->message);
    const struct buf *body = &response->body;
    exchange->answer = body->length > 0 ? json_parse(body->data, body->length, NULL) : NULL;
    exchange->done = true;
    if (response->status >= FIRST_FAILURE_STATUS || (body->length > 0 && exchange->answer == NULL))
        bench_fail("%s: %d %s", exchange->path, response->status, buf_text(body));
}

/* Takes `body`. Without one it is a GET, and otherwise a POST. */
static json_t *call(struct caller *caller, struct http_client *client, const char *path,
                    const struct http_header *headers, json_t *body)
{
    static const struct http_call_events events = {.done = on_done};
    AUTO(buf_free) struct buf text = {0};
    AUTO(json_drop) json_t *owned = body;
    if (owned != NULL)
        json_write(&text, owned);
    const struct http_call_options options = {.method = owned != NULL ? "POST" : "GET",
                                              .target = path,
                                              .headers = headers,
                                              .body = text.data,
                                              .body_length = (int64_t)text.length,
                                              .timeout_ms = PATIENCE_MS};
    struct exchange exchange = {.path = path};
    uv_update_time(&caller->loop);
    http_call_start(client, &options, &events, &exchange);
    while (!exchange.done)
        uv_run(&caller->loop, UV_RUN_ONCE);
    return exchange.answer;
}

json_t *caller_post(struct caller *caller, const char *path, json_t *body)
{
    static const struct http_header headers[] = {{"Content-Type", "application/json"}, {0}};
    return call(caller, caller->service, path, headers, body);
}

json_t *caller_get(struct caller *caller, const char *path)
{
    return call(caller, caller->service, path, NULL, NULL);
}

static json_t *post_key(struct caller *caller, const char *path, const char *group, size_t number)
{
    AUTO(mem_free) char *session = mem_format("%s-%zu", group, number);
    const struct sandbox_key key = {.namespace = (char *)caller->namespace,
                                    .runtime = "default",
                                    .session = session,
                                    .handle = "codegen/default"};
    return caller_post(caller, path, sandbox_key_encode(&key));
}

struct claim_grant caller_acquire(struct caller *caller, const char *group, size_t number)
{
    struct berth_error err = {0};
    struct claim_grant grant = {0};
    AUTO(json_drop) json_t *answer = post_key(caller, "/v1/sandboxes/acquire", group, number);
    if (claim_grant_decode(answer, &grant, &err) < 0)
        bench_fail("acquire: %s", err.message);
    if (grant.phase != CLAIM_BOUND || addresses_find(&grant.addresses, "mcp") == NULL)
        bench_fail("acquire gave a claim that is not ready: %s", json_dumps(answer, 0));
    return grant;
}

void caller_release(struct caller *caller, const char *group, size_t number)
{
    AUTO(json_drop) json_t *answer = post_key(caller, "/v1/sandboxes/release", group, number);
    if (json_get_text(answer, "claim") == NULL || json_get_text(answer, "syncedTo") != NULL)
        bench_fail("the release of an empty workspace gave %s", json_dumps(answer, 0));
}

void caller_bash(struct caller *caller, const struct claim_grant *grant, size_t number)
{
    AUTO(mem_free) struct http_header *headers = bash_call_headers(NULL);
    struct http_client *sandbox = connect_to(caller, addresses_find(&grant->addresses, "mcp"));
    AUTO(json_drop) json_t *answer = call(caller, sandbox, "/mcp", headers, bash_call_sum(number));
    http_client_close(sandbox);
    if (!bash_call_is_sum(answer, number))
        bench_fail("Bash should have printed %zu, but gave %s", number + 1, json_dumps(answer, 0));
}

/* The routes of /v1/sandboxes. */
#include "actors/api/sandboxes.h"

#include "actors/mint/mint.h"
#include "proto/omnia.h"
#include "runtime/base/endpoint.h"
#include "runtime/base/text.h"
#include "runtime/http/url.h"

int sandboxes_key_of(const struct object *claim, struct sandbox_key *key, struct berth_error *err)
{
    key->namespace = mem_strdup(claim->namespace);
    key->runtime = mem_strdup(json_get_text(json_object_get(claim->spec, "runtimeRef"), "name"));
    key->session = mem_strdup(json_get_text(claim->spec, "session"));
    key->handle = mem_strdup(json_get_text(claim->spec, "handle"));
    if (key->runtime == NULL || key->session == NULL || key->handle == NULL)
        return berth_fail(err, BERTH_REASON_INTERNAL, "the stored claim %s/%s is damaged",
                          claim->namespace, claim->name);
    return 0;
}

/* The service's URL as its caller knows it, which may be a proxy's or another name's. */
static char *origin_of(const struct api_request *request)
{
    const struct http_header *headers = request->http->headers;
    bool tls = request->api->options->tls != NULL ||
               http_header_has(headers, "X-Forwarded-Proto", "https");
    const char *scheme = tls ? "https" : "http";
    const char *host = http_header_get(headers, "Host");
    AUTO(mem_free) char *origin = mem_format("%s://%s", scheme, host != NULL ? host : "");
    AUTO(endpoint_free) struct endpoint parsed = {0};
    if (endpoint_parse(origin, &parsed, NULL) == 0 && parsed.prefix == NULL)
        return mem_take(&origin);
    return mem_format("%s://%s", scheme, request->api->tcp_address);
}

/* A socket is of use on this machine alone. A pod's address is for the caller to dial. */
static void point_at_relays(const struct api_request *request, struct claim_grant *grant)
{
    AUTO(mem_free) char *origin = origin_of(request);
    for (size_t i = 0; i < grant->addresses.count; i++) {
        struct address *port = &grant->addresses.items[i];
        if (!text_starts_with(port->address, "unix:"))
            continue;
        mem_free(&port->address);
        port->address = mem_format("%s/v1/claims/%s/ports/%s", origin, grant->claim, port->name);
    }
    if (grant->channel != NULL && text_starts_with(grant->channel, "unix:")) {
        mem_free(&grant->channel);
        grant->channel = mem_format("%s/v1/claims/%s/channel", origin, grant->claim);
    }
}

static void on_granted(struct api_request *request, void *reply)
{
    struct claim_grant *grant = &((struct sandbox_granted *)reply)->grant;
    bool bound = grant->phase == CLAIM_BOUND;
    if (!bound && !request->waits && request->acquire.wait_ms > 0) {
        request_refuse(request, BERTH_REASON_OVERLOADED,
                       "the limit of %zu callers who wait is reached; the claim %s keeps its "
                       "place, so ask again",
                       request->api->most_waiting, grant->claim);
        return;
    }
    if (bound)
        metrics_time_acquire(&request->api->metrics,
                             (double)(uv_hrtime() - request->began_ns) / 1e9);
    if (!request_is_owners(request))
        point_at_relays(request, grant);
    request_answer(request, bound ? 200 : 202, claim_grant_encode(grant));
}

static int read_acquire(const struct api_request *request, struct acquire_request *acquire,
                        struct berth_error *err)
{
    if (acquire_request_decode(request->body, acquire, err) < 0 ||
        request_confine(request, &acquire->key, err) < 0)
        return -1;
    if (!overrides_empty(&acquire->overrides) && !request_is_owners(request))
        return berth_fail(err, BERTH_REASON_FORBIDDEN,
                          "overrides (--dir, --from, --ro, --env, --launcher, --allow, --secret) "
                          "are for the service's owner, on api.sock");
    if (acquire->mount.role != NULL &&
        (acquire->overrides.dir != NULL || acquire->overrides.from != NULL))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a mount is the sandbox's workspace, so it goes with no --dir or --from");
    return overrides_check_env(&acquire->overrides, err);
}

static void acquire_for(struct api_request *request, const struct person *person)
{
    const struct acquire_request *acquire = &request->acquire;
    request->waits = acquire->wait_ms > 0 && request->api->waiting < request->api->most_waiting;
    request->api->waiting += request->waits;
    const struct sandbox_query query = {
        .verb = SANDBOX_ACQUIRE,
        .key = acquire->key,
        .overrides = overrides_empty(&acquire->overrides) ? NULL : &acquire->overrides,
        .mount = acquire->mount,
        .person = *person,
        .wait_ms = request->waits ? acquire->wait_ms : 0,
    };
    request_call(request, &query, on_granted);
}

static void on_identified(struct api_request *request, void *reply)
{
    acquire_for(request, &((const struct mint_answer *)reply)->person);
}

void handle_acquire(struct api_request *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (read_acquire(request, &request->acquire, &err) < 0) {
        request_fail(request, &err);
        return;
    }
    json_drop(&request->body); /* It may wait for long. */
    const char *token = http_header_get(request->http->headers, OMNIA_HEADER_DELEGATION);
    if (token == NULL) {
        acquire_for(request, &(struct person){0});
        return;
    }
    struct mint_request *ask = mint_request_new(MINT_IDENTIFY);
    sandbox_key_copy(&ask->key, &request->acquire.key);
    ask->token = mem_strdup(token);
    request_ask(request, request->api->mint, ask, on_identified);
}

/* For the routes whose body is a key. */
static void call_with_key(struct api_request *request, enum sandbox_verb verb, request_step *next)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(sandbox_key_free) struct sandbox_key key = {0};
    if (sandbox_key_decode(request->body, &key, &err) < 0 ||
        request_confine(request, &key, &err) < 0)
        request_fail(request, &err);
    else
        request_call(request, &(struct sandbox_query){.verb = verb, .key = key}, next);
}

static void on_acknowledged(struct api_request *request, void *reply UNUSED)
{
    request_answer(request, 204, NULL);
}

void handle_renew(struct api_request *request)
{
    call_with_key(request, SANDBOX_RENEW, on_acknowledged);
}

json_t *sandboxes_encode_synced(const struct sandbox_synced *synced)
{
    return sync_report_encode(&(struct sync_report){
        .claim = synced->claim,
        .synced_to = synced->synced_to,
        .skipped = synced->skipped,
        .skipped_count = synced->skipped_count,
    });
}

static void on_synced(struct api_request *request, void *reply)
{
    request_answer(request, 200, sandboxes_encode_synced(reply));
}

void handle_promote(struct api_request *request)
{
    call_with_key(request, SANDBOX_PROMOTE, on_synced);
}

void handle_release(struct api_request *request)
{
    call_with_key(request, SANDBOX_RELEASE, on_synced);
}

static void on_logs(struct api_request *request, void *reply)
{
    const struct sandbox_logs *logs = reply;
    request_answer(request, 200, sandbox_logs_encode(&logs->text, logs->omitted));
}

void handle_logs(struct api_request *request)
{
    call_with_key(request, SANDBOX_LOGS, on_logs);
}

static void on_refusals(struct api_request *request, void *reply)
{
    request_answer(request, 200, refusals_encode(&((struct sandbox_refusals *)reply)->refusals));
}

void handle_refusals(struct api_request *request)
{
    call_with_key(request, SANDBOX_REFUSALS, on_refusals);
}

void handle_secrets(struct api_request *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(acquire_request_free) struct acquire_request given = {0};
    if (secrets_request_decode(request->body, &given, &err) < 0 ||
        request_confine(request, &given.key, &err) < 0)
        request_fail(request, &err);
    else
        request_call(
            request,
            &(struct sandbox_query){SANDBOX_SECRETS, given.key, .overrides = &given.overrides},
            on_acknowledged);
}

static void on_catalog(struct api_request *request, void *reply)
{
    const struct sandbox_catalog *found = reply;
    request_answer(request, 200, json_incref(found->listing));
}

void handle_catalog(struct api_request *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(sandbox_key_free) struct sandbox_key key = {0};
    if (url_query_get(request->http->query, "runtime", &key.runtime, &err) < 0 ||
        request_namespace(request, &key.namespace, &err) < 0 || sandbox_key_check(&key, &err) < 0 ||
        request_confine(request, &key, &err) < 0)
        request_fail(request, &err);
    else
        request_call(request, &(struct sandbox_query){.verb = SANDBOX_CATALOG, .key = key},
                     on_catalog);
}

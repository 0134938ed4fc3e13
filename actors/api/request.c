#include "actors/api/request.h"

#include <stdlib.h>
#include <unistd.h>

#include "actors/api/relay.h"
#include "actors/api/tokens.h"
#include "actors/store/store.h"
#include "proto/api/error.h"
#include "runtime/base/text.h"
#include "runtime/http/url.h"

/* Ending. */

static void stop_waiting(struct api_request *request)
{
    actor_ask_cancel(mem_take(&request->ask));
    sandbox_call_cancel(mem_take(&request->call));
}

void request_free(struct api_request *request)
{
    stop_waiting(request);
    relay_free(request->relay);
    request->api->waiting -= request->waits;
    list_remove(&request->api->requests, &request->node);
    route_match_free(&request->match);
    object_drop(&request->token);
    message_free(request->account);
    object_drop(&request->last);
    json_decref(request->body);
    acquire_request_free(&request->acquire);
    json_decref(request->result);
    free(request);
}

void request_end(void *user)
{
    struct api_request *request = user;
    request->http = NULL;
    stop_waiting(request);
    void (*undo)(struct api_request *) = request->undo;
    request->undo = NULL;
    if (undo != NULL)
        undo(request);
    else if (request->relay != NULL)
        relay_end(request->relay);
    else
        request_free(request);
}

void request_answer(struct api_request *request, int status, json_t *body)
{
    if (status == 401)
        http_add_header(request->http, "WWW-Authenticate", "Bearer");
    if (request->api->drain.deadline_ms != 0)
        http_add_header(request->http, "Connection", "close");
    if (status == 503)
        http_add_header(request->http, "Retry-After", "1");
    if (body != NULL)
        http_respond_json(request->http, status, body);
    else
        http_respond(request->http, status, NULL, NULL, 0);
    json_decref(body);
    request_end(request);
}

void request_fail(struct api_request *request, const struct berth_error *err)
{
    if (request->http != NULL)
        request_answer(request, api_error_status(err->reason), api_error_encode(err));
    else
        request_end(request);
}

void request_refuse(struct api_request *request, const char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(berth_error_clear)
    struct berth_error err = {mem_strdup(reason), mem_vformat(format, args)};
    va_end(args);
    request_fail(request, &err);
}

/* Waiting. */

static void on_reply(struct actor *self UNUSED, void *context, void *reply,
                     const struct berth_error *err)
{
    struct api_request *request = context;
    request->ask = NULL;
    request->call = NULL;
    if (err != NULL && actor_error_is_undecided(err))
        request_refuse(request, BERTH_REASON_OVERLOADED, "%s", err->message);
    else if (err != NULL)
        request_fail(request, err);
    else
        request->next(request, reply);
}

void request_ask(struct api_request *request, struct actor_ref to, void *message,
                 request_step *next)
{
    request->next = next;
    request->ask = actor_ask(request->api->self, to, message, STORE_TIMEOUT_MS, on_reply, request);
}

void request_store(struct api_request *request, void *message, request_step *next)
{
    request_ask(request, request->api->options->store, message, next);
}

void request_call(struct api_request *request, const struct sandbox_query *query,
                  request_step *next)
{
    request->next = next;
    request->call =
        sandbox_call(request->api->self, request->api->options->uplink, query, on_reply, request);
}

/* Who asks, and about what. */

bool request_is_owners(const struct api_request *request)
{
    int64_t uid = request->http->peer_uid;
    return uid == 0 || uid == (int64_t)geteuid();
}

bool request_is_in_cluster(const struct api_request *request)
{
    return request->api->options->reviewer.id != 0;
}

int request_namespace(const struct api_request *request, char **namespace, struct berth_error *err)
{
    if (url_query_get(request->http->query, "namespace", namespace, err) < 0)
        return -1;
    if (text_equal(*namespace, ""))
        mem_free(namespace);
    return sandbox_key_check(&(struct sandbox_key){.namespace = *namespace}, err);
}

int request_confine(const struct api_request *request, struct sandbox_key *key,
                    struct berth_error *err)
{
    if (request->account != NULL)
        return account_confine(request->account, key, err);
    struct token own = {.namespace = BERTH_DEFAULT_NAME, .runtime = BERTH_DEFAULT_NAME};
    if (request->token != NULL)
        own = token_decode(request->token);
    if (key->namespace == NULL)
        key->namespace = mem_strdup(own.namespace);
    if (key->runtime == NULL)
        key->runtime = mem_strdup(own.runtime);
    if (request->token == NULL ||
        (text_equal(key->namespace, own.namespace) && text_equal(key->runtime, own.runtime)))
        return 0;
    return berth_fail(err, BERTH_REASON_FORBIDDEN,
                      "this token is good only for the runtime %s in the namespace %s", own.runtime,
                      own.namespace);
}

/* Beginning. */

static void on_body(void *user, struct http_request *http)
{
    struct api_request *request = user;
    const struct route *route = request->match.route;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (!route->parses_body) {
        request->body = json_parse(http->body.data, http->body.length, &err);
        buf_free(&http->body);
    }
    if (err.reason != NULL)
        request_fail(request, &err);
    else
        route->handle(request);
}

static void refuse_route(struct api_request *request)
{
    const struct http_request *http = request->http;
    if (request->match.methods.count == 0) {
        request_refuse(request, BERTH_REASON_NOT_FOUND,
                       "there is no route %s; GET /openapi.json lists them", http->path);
        return;
    }
    AUTO(mem_free) char *methods = strlist_join(&request->match.methods, ", ");
    http_add_header(request->http, "Allow", methods);
    request_refuse(request, BERTH_REASON_METHOD_NOT_ALLOWED, "%s takes %s, not %s", http->path,
                   methods, http->method);
}

void request_authenticated(struct api_request *request)
{
    const struct route *route = request->match.route;
    if (route == NULL)
        refuse_route(request);
    else if (route->access == ACCESS_OWNER && !request_is_owners(request))
        request_refuse(request, BERTH_REASON_FORBIDDEN,
                       "%s %s is for the service's owner, on api.sock; no token is good for it",
                       route->method, route->path);
    else if (route->body != NULL && !route->reads_body)
        http_read_body(request->http, route_body_limit(route));
    else
        route->handle(request);
}

/* The owner may ask whose a token is, as the session executor does for its own callers. */
static bool asks_about_token(const struct api_request *request)
{
    const struct route *route = request->match.route;
    return route != NULL && route->handle == handle_whoami &&
           http_header_get(request->http->headers, "Authorization") != NULL;
}

void request_admit(struct api_request *request)
{
    request->held = false;
    if (request_is_owners(request) && !asks_about_token(request))
        request_authenticated(request);
    else if (request_is_owners(request) || request->http->peer_uid < 0)
        tokens_authenticate(request);
    else
        request_refuse(request, BERTH_REASON_FORBIDDEN,
                       "this socket serves only the user that the service runs as; others use "
                       "its TCP address and a token");
}

void request_begin(struct api *api, struct http_request *http)
{
    static const struct http_request_events events = {.body = on_body, .gone = request_end};
    struct api_request *request = mem_zalloc(sizeof *request);
    *request = (struct api_request){
        .api = api,
        .serial = ++api->last_serial,
        .began_ns = uv_hrtime(),
        .http = http,
        .match = route_find(http->method, http->path),
    };
    list_append(&api->requests, &request->node);
    http_watch(http, &events, request);

    const struct route *route = request->match.route;
    http->label = route != NULL ? route->path : NULL;
    if (route != NULL && route->access == ACCESS_ANYONE)
        route->handle(request);
    else if (api->settled || (route != NULL && route->never_held && request_is_owners(request)))
        request_admit(request);
    else
        request->held = true;
}

#include "actors/api/relay.h"

#include <stdlib.h>
#include <string.h>

#include "actors/api/sandboxes.h"
#include "actors/store/store.h"
#include "runtime/base/text.h"

static const char *claim_of(const struct api_request *request)
{
    return request->match.params.items[0];
}

struct relay *relay_new(struct api_request *request)
{
    request->relay = mem_zalloc(sizeof *request->relay);
    request->relay->request = request;
    return request->relay;
}

static void on_spliced(void *user, const struct berth_error *err UNUSED)
{
    struct relay *relay = user;
    relay->splice = NULL;
    request_end(relay->request);
}

void relay_splice(struct relay *relay, struct stream *caller, struct stream *other)
{
    relay->splice = splice_start(caller, other, on_spliced, relay);
}

/* Renewing and ending. */

static void on_due(struct actor *self, struct actor_timer *timer);

static void renew_later(struct relay *relay)
{
    struct actor *self = relay->request->api->self;
    actor_timer_start(self, &relay->renew_timer, actor_now(self) + relay->renew_every_ms, on_due);
}

/* A claim that has gone has taken its sandbox along, which ends the relay by itself. */
static void on_renewed(struct actor *self UNUSED, void *context, void *reply,
                       const struct berth_error *err)
{
    struct relay *relay = context;
    relay->renewal = NULL;
    if (relay->ended) {
        request_free(relay->request);
        return;
    }
    if (err == NULL)
        relay->renew_every_ms = ((struct sandbox_granted *)reply)->grant.idle_timeout_ms / 4 + 1;
    renew_later(relay);
}

static void renew(struct relay *relay)
{
    const struct sandbox_query query = {.verb = SANDBOX_RENEW, .key = relay->key};
    relay->renewal = sandbox_call(relay->request->api->self, relay->request->api->options->uplink,
                                  &query, on_renewed, relay);
}

/* A caller is not read while its sandbox takes nothing, and so can leave unnoticed. */
static bool hears_caller(struct relay *relay)
{
    if (relay->splice != NULL)
        return splice_hears_a(relay->splice);
    bool heard = relay->stirred || !relay->held_back;
    relay->stirred = false;
    return heard;
}

/* A sandbox cannot keep itself alive by holding a relay open. */
static void on_due(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct relay *relay = CONTAINER_OF(timer, struct relay, renew_timer);
    if (hears_caller(relay))
        renew(relay);
    else
        renew_later(relay);
}

static void stop(struct relay *relay)
{
    actor_timer_stop(&relay->renew_timer);
    sandbox_call_cancel(mem_take(&relay->renewal));
    http_client_close(mem_take(&relay->client));
    dial_cancel(mem_take(&relay->dial));
    splice_close(mem_take(&relay->splice));
}

void relay_end(struct relay *relay)
{
    stop(relay);
    relay->ended = true;
    if (relay->is_use && relay->renew_every_ms > 0)
        renew(relay);
    else
        request_free(relay->request);
}

void relay_free(struct relay *relay)
{
    if (relay == NULL)
        return;
    stop(relay);
    sandbox_key_free(&relay->key);
    free(relay->port);
    free(relay);
}

void relay_fail(struct api_request *request, const struct berth_error *cause)
{
    /* The cause of a failure to connect would show a path of the service's. */
    if (berth_error_is(cause, BERTH_REASON_UNREACHABLE))
        request_refuse(request, BERTH_REASON_UNREACHABLE,
                       "the sandbox of claim %s takes no connection; acquire it again",
                       claim_of(request));
    else
        request_refuse(request, BERTH_REASON_GONE, "the sandbox of claim %s: %s", claim_of(request),
                       cause->message);
}

/* Finding the sandbox. */

static int unknown_claim(const struct api_request *request, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_UNKNOWN_CLAIM,
                      "there is no claim \"%s\" in the namespace %s; acquire the sandbox again",
                      claim_of(request), request->relay->key.namespace);
}

static int locate(const struct api_request *request, const struct claim_grant *grant,
                  struct endpoint *out, struct berth_error *err)
{
    const char *port = request->relay->port;
    if (!text_equal(grant->claim, claim_of(request)))
        return unknown_claim(request, err);
    if (grant->phase != CLAIM_BOUND)
        return berth_fail(err, BERTH_REASON_UNREACHABLE,
                          "claim %s is %s, not Bound; acquire it to wait for it", grant->claim,
                          claim_phase_name(grant->phase));

    const char *address = port != NULL ? addresses_find(&grant->addresses, port) : grant->channel;
    if (address != NULL && !text_starts_with(address, "unix:"))
        return berth_fail(
            err, BERTH_REASON_UNSUPPORTED,
            "claim %s is a pod, which only its runtime's pods may call; connect to %s",
            grant->claim, address);
    if (address != NULL)
        return endpoint_parse(address, out, err);
    if (port != NULL)
        return berth_fail(err, BERTH_REASON_NOT_FOUND, "the class of claim %s has no port \"%s\"",
                          grant->claim, port);
    return berth_fail(err, BERTH_REASON_UNSUPPORTED, "the launcher of claim %s gives it no channel",
                      grant->claim);
}

static void on_granted(struct api_request *request, void *reply)
{
    struct relay *relay = request->relay;
    const struct claim_grant *grant = &((struct sandbox_granted *)reply)->grant;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (locate(request, grant, &endpoint, &err) < 0) {
        request_fail(request, &err);
        return;
    }
    relay->renew_every_ms = grant->idle_timeout_ms / 4 + 1;
    if (relay->is_use)
        renew_later(relay);
    relay->connect(request, &endpoint);
}

static void ask_agent(struct api_request *request, enum sandbox_verb verb, request_step *next)
{
    request_call(request, &(struct sandbox_query){.verb = verb, .key = request->relay->key}, next);
}

/* Replaces the port's number with its name. */
static void on_catalog(struct api_request *request, void *reply)
{
    struct relay *relay = request->relay;
    const json_t *ports = ((struct sandbox_catalog *)reply)->ports;
    const char *name = json_get_text(ports, relay->port + strspn(relay->port, "0"));
    if (name != NULL)
        mem_set(&relay->port, name);
    ask_agent(request, SANDBOX_RENEW, on_granted);
}

static int identify(struct api_request *request, const struct store_objects *found,
                    struct berth_error *err)
{
    struct sandbox_key *key = &request->relay->key;
    if (found->count == 0)
        return unknown_claim(request, err);
    sandbox_key_free(key);
    return sandboxes_key_of(found->items[0], key, err) < 0 ? -1
                                                           : request_confine(request, key, err);
}

static void on_claim(struct api_request *request, void *reply)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    const char *port = request->relay->port;
    if (identify(request, reply, &err) < 0)
        request_fail(request, &err);
    else if (port != NULL && port[strspn(port, "0123456789")] == '\0')
        ask_agent(request, SANDBOX_CATALOG, on_catalog);
    else
        ask_agent(request, SANDBOX_RENEW, on_granted);
}

void relay_open(struct api_request *request, const char *port, bool is_use, relay_connect *connect)
{
    struct relay *relay = relay_new(request);
    relay->connect = connect;
    relay->port = mem_strdup(port);
    relay->is_use = is_use;

    AUTO(berth_error_clear) struct berth_error err = {0};
    if (request_namespace(request, &relay->key.namespace, &err) < 0 ||
        request_confine(request, &relay->key, &err) < 0)
        request_fail(request, &err);
    else
        request_store(request,
                      store_read(KIND_CLAIM, relay->key.namespace, claim_of(request), NULL),
                      on_claim);
}

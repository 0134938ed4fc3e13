/* The routes of /v1/sessions. A managed session is one whose name berth made up, with a claim on
 * its runtime's first sandbox at a remote provider. */
#include "actors/api/sandboxes.h"
#include "actors/launcher/providers/provider.h"
#include "actors/store/store.h"
#include "proto/api/error.h"
#include "proto/api/fields.h"
#include "proto/api/listing.h"
#include "proto/nearest.h"
#include "proto/resource/host.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

#define SESSION_PREFIX "managed-"

enum {
    SESSION_BYTES = 12
};

/* Opening one. */

static void call(struct api_request *request, const struct sandbox_query *query,
                 actor_reply_fn *done)
{
    const struct api *api = request->api;
    request->call = sandbox_call(api->self, api->options->uplink, query, done, request);
}

static void on_withdrawn(struct actor *self UNUSED, void *context, void *reply UNUSED,
                         const struct berth_error *err UNUSED)
{
    struct api_request *request = context;
    const char *reason = json_get_text(json_object_get(request->result, "error"), "reason");
    request->call = NULL;
    request->undo = NULL;
    if (request->http != NULL)
        request_answer(request, api_error_status(reason), mem_take(&request->result));
    else
        request_end(request);
}

/* A caller who fails or leaves never learns the session's name, so nothing of it may stay. */
static void release(struct api_request *request)
{
    call(request, &(struct sandbox_query){SANDBOX_RELEASE, .key = request->acquire.key},
         on_withdrawn);
}

static void withdraw(struct api_request *request, const struct berth_error *cause)
{
    request->result = api_error_encode(cause);
    release(request);
}

static void on_host(struct api_request *request, void *reply)
{
    const struct store_objects *found = reply;
    const struct sandbox_key *key = &request->acquire.key;
    if (found->count == 0) {
        withdraw(request, &(struct berth_error){BERTH_REASON_BAD_REQUEST,
                                                "this runtime's class has no remote launcher, so "
                                                "the request must name a provider"});
        return;
    }
    request->undo = NULL;
    request_answer(request, 201,
                   json_pack("{s:s, s:s, s:s}", "session", key->session, "host_id",
                             found->items[0]->name, "handle", key->handle));
}

static void on_granted(struct actor *self UNUSED, void *context, void *reply,
                       const struct berth_error *err)
{
    struct api_request *request = context;
    const struct sandbox_key *key = &request->acquire.key;
    request->call = NULL;
    if (err != NULL || ((struct sandbox_granted *)reply)->grant.phase != CLAIM_BOUND) {
        const struct berth_error late = {BERTH_REASON_CLAIM_FAILED,
                                         "the host did not come online in time"};
        withdraw(request, err != NULL ? err : &late);
        return;
    }
    const struct claim_spec spec = {
        .runtime = key->runtime, .session = key->session, .handle = key->handle};
    AUTO(mem_free) char *lineage = claim_lineage(key->namespace, &spec);
    AUTO(mem_free) char *name = mem_format(HOST_NAME_PREFIX "%s", lineage);
    request_store(request, store_read(KIND_HOST, key->namespace, name, NULL), on_host);
}

static void on_catalog(struct api_request *request, void *reply)
{
    struct acquire_request *acquire = &request->acquire;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(sandbox_listing_free) struct sandbox_listing listing = {0};
    const struct listed_sandbox *first = NULL;
    if (sandbox_listing_decode(((struct sandbox_catalog *)reply)->listing, &listing, &err) < 0 ||
        (first = sandbox_listing_find(&listing, NULL, &err)) == NULL) {
        request_fail(request, &err);
        return;
    }
    AUTO(mem_free) char *unique = random_hex(SESSION_BYTES);
    acquire->key.session = mem_format(SESSION_PREFIX "%s", unique);
    acquire->key.handle = mem_format("%s/" BERTH_DEFAULT_NAME, first->name);
    const struct sandbox_query query = {
        .verb = SANDBOX_ACQUIRE,
        .key = acquire->key,
        .overrides = overrides_empty(&acquire->overrides) ? NULL : &acquire->overrides,
        .wait_ms = ACQUIRE_LONGEST_WAIT_MS,
    };
    request->undo = release;
    call(request, &query, on_granted);
}

static int check_provider(const char *name, struct berth_error *err)
{
    if (name == NULL || provider_find(name) != NULL)
        return 0;
    AUTO(strlist_free) struct strlist names = {0};
    for (size_t i = 0; provider_registry[i] != NULL; i++)
        strlist_add(&names, provider_registry[i]->name);
    AUTO(mem_free) char *hint = nearest_hint(name, &names);
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "there is no provider \"%s\"; %s", name, hint);
}

static int read_opening(struct api_request *request, struct berth_error *err)
{
    static const struct field fields[] = {
        {"runtime", FIELD_TEXT, true},   {"namespace", FIELD_TEXT, false},
        {"host_type", FIELD_TEXT, true}, {"provider", FIELD_TEXT, false},
        {"repo", FIELD_TEXT, false},     {0},
    };
    const json_t *body = request->body;
    struct acquire_request *acquire = &request->acquire;
    if (request_is_in_cluster(request))
        return berth_fail(err, BERTH_REASON_UNSUPPORTED,
                          "managed hosts need `berth serve`; an operator's sandboxes are pods");
    if (fields_check(body, fields, err) < 0 ||
        check_provider(json_get_text(body, "provider"), err) < 0)
        return -1;
    if (!text_equal(json_get_text(body, "host_type"), "managed"))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "host_type must be \"managed\"");
    acquire->key.runtime = mem_strdup(json_get_text(body, "runtime"));
    acquire->key.namespace = mem_strdup(json_get_text(body, "namespace"));
    acquire->overrides.launcher = mem_strdup(json_get_text(body, "provider"));
    acquire->overrides.repo = mem_strdup(json_get_text(body, "repo"));
    if (acquire->overrides.repo != NULL && !overrides_is_repo(acquire->overrides.repo))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "repo must be " OVERRIDES_REPO_FORM);
    return sandbox_key_check(&acquire->key, err) < 0 ? -1
                                                     : request_confine(request, &acquire->key, err);
}

void handle_session_open(struct api_request *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (read_opening(request, &err) < 0)
        request_fail(request, &err);
    else
        request_call(request, &(struct sandbox_query){SANDBOX_CATALOG, .key = request->acquire.key},
                     on_catalog);
}

/* Ending one: each of its claims is released in turn. */

static void on_released(struct api_request *request, void *reply)
{
    if (request->result == NULL)
        request->result = sandboxes_encode_synced(reply);
    handle_session_close(request);
}

static void on_claims(struct api_request *request, void *reply)
{
    const struct store_objects *found = reply;
    const char *session = request->match.params.items[0];
    for (size_t i = 0; text_starts_with(session, SESSION_PREFIX) && i < found->count; i++) {
        AUTO(sandbox_key_free) struct sandbox_key key = {0};
        if (sandboxes_key_of(found->items[i], &key, NULL) == 0 &&
            text_equal(key.session, session) && request_confine(request, &key, NULL) == 0) {
            request_call(request, &(struct sandbox_query){SANDBOX_RELEASE, .key = key},
                         on_released);
            return;
        }
    }
    if (request->result != NULL)
        request_answer(request, 200, mem_take(&request->result));
    else
        request_refuse(request, BERTH_REASON_NOT_FOUND, "there is no managed session \"%s\"",
                       session);
}

void handle_session_close(struct api_request *request)
{
    request_store(request, store_read(KIND_CLAIM, NULL, NULL, NULL), on_claims);
}

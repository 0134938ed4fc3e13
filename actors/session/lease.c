#include "actors/session/lease.h"

#include <stdlib.h>
#include <string.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"

enum {
    ANSWER_TIMEOUT_MS = 30 * 1000,
    RELEASE_TIMEOUT_MS = 3600 * 1000, /* It waits for the whole sync-back. */
};

void lease_init(struct lease *lease, struct session *session, const char *sandbox)
{
    *lease = (struct lease){.session = session, .sandbox = sandbox};
    lease->key = (struct sandbox_key){
        .namespace = mem_strdup(session->settings->namespace),
        .runtime = mem_strdup(session->settings->runtime),
        .session = mem_strdup(session->name),
        .handle = mem_format("%s/default", sandbox),
    };
}

void lease_free(struct lease *lease)
{
    map_each(entry, &lease->servers) {
        struct lease_server *server = entry->value;
        mcp_client_close(server->client);
        json_decref(server->tools);
        free(server->place);
        free(server->revision);
        free(server);
    }
    map_free(&lease->servers);
    sandbox_key_free(&lease->key);
    mount_free(&lease->mount);
    free(lease->claim);
    free(lease->revision);
    free(lease->told_uid);
    free(lease->notice);
}

struct lease *lease_find(const struct session *session, const char *sandbox)
{
    for (size_t i = 0; i < session->settings->sandboxes->count; i++) {
        if (text_equal(session->leases[i].sandbox, sandbox))
            return &session->leases[i];
    }
    return NULL;
}

static struct service_call *acquire(struct lease *lease, const struct mount *mount,
                                    const char *delegation, int64_t wait_ms, service_done *done,
                                    void *user)
{
    struct service_request request = {
        .path = "/v1/sandboxes/acquire",
        .body = acquire_request_encode(&lease->key, lease->session->settings->overrides, wait_ms),
        .delegation = delegation,
        .timeout_ms = wait_ms + ANSWER_TIMEOUT_MS,
        .revives = true,
        .refreshes = true,
    };
    if (mount->role != NULL)
        json_object_set_new(request.body, "mount", mount_encode(mount));
    lease->asked = true;
    return service_call(&lease->session->service, &request, done, user);
}

struct service_call *lease_acquire(struct lease *lease, int64_t wait_ms, service_done *done,
                                   void *user)
{
    return acquire(lease, &lease->mount, lease->session->delegation, wait_ms, done, user);
}

void lease_declare(struct lease *lease, const struct mount *mount, const char *delegation,
                   service_done *done, void *user)
{
    acquire(lease, mount, delegation, 0, done, user);
}

int lease_read_grant(struct lease *lease, const json_t *answer, struct claim_grant *grant,
                     struct berth_error *err)
{
    if (claim_grant_decode(answer, grant, err) < 0)
        return -1;
    mem_set(&lease->revision, grant->revision);
    lease->proxied = grant->proxied;
    if (grant->previous_work == NULL || text_equal(grant->uid, lease->told_uid))
        return 0;

    AUTO(mem_free) char *place = session_locate(lease->session, grant->previous_work);
    mem_set(&lease->told_uid, grant->uid);
    free(lease->notice);
    lease->notice = mem_format("berth: the sandbox %s is a new one, without the files of the one "
                               "before. Those were saved outside it, at %s",
                               lease->sandbox, place);
    return 0;
}

static struct service_call *post_key(struct lease *lease, const char *path, service_done *done,
                                     void *user)
{
    struct service_request request = {
        .path = path,
        .body = sandbox_key_encode(&lease->key),
        .timeout_ms = ANSWER_TIMEOUT_MS,
    };
    return service_call(&lease->session->service, &request, done, user);
}

struct service_call *lease_renew(struct lease *lease, service_done *done, void *user)
{
    return post_key(lease, "/v1/sandboxes/renew", done, user);
}

struct service_call *lease_take_refusals(struct lease *lease, service_done *done, void *user)
{
    return post_key(lease, "/v1/sandboxes/refusals", done, user);
}

static void report_sync(const struct lease *lease, const struct sync_report *report)
{
    void (*note)(const char *line) = lease->session->settings->note;
    if (report->synced_to != NULL) {
        AUTO(mem_free) char *place = session_locate(lease->session, report->synced_to);
        AUTO(mem_free) char *line = mem_format("%s: work synced to %s", lease->sandbox, place);
        note(line);
    }
    if (report->skipped_count > 0) {
        AUTO(mem_free) char *first = strlist_join(&report->skipped, "; ");
        AUTO(mem_free)
        char *line = mem_format("%s: entries left out of that: %zu, starting with %s",
                                lease->sandbox, report->skipped_count, first);
        note(line);
    }
}

static void on_released(void *user, const json_t *answer, const struct berth_error *err)
{
    const struct lease *lease = user;
    struct berth_error *failure = &lease->session->release_failure;
    AUTO(sync_report_free) struct sync_report report = {0};
    if (err == NULL && sync_report_decode(answer, &report, failure) == 0) {
        report_sync(lease, &report);
    } else if (err != NULL && berth_error_is(err, BERTH_REASON_UNKNOWN_CLAIM)) {
        if (lease->claim != NULL)
            session_note(lease->session,
                         "%s: the claim had ended already; any work was synced then, to the folder "
                         "of results whose name begins with %s",
                         lease->sandbox, lease->claim);
    } else {
        if (err != NULL)
            berth_fail_copy(failure, err);
        berth_fail_context(failure, "release sandbox %s of session %s", lease->sandbox,
                           lease->key.session);
    }
}

void lease_release(struct lease *lease)
{
    if (!lease->asked)
        return;
    struct service_request request = {
        .path = "/v1/sandboxes/release",
        .body = sandbox_key_encode(&lease->key),
        .timeout_ms = RELEASE_TIMEOUT_MS,
        .revives = true,
    };
    service_call(&lease->session->service, &request, on_released, lease);
}

struct lease_server *lease_server(struct lease *lease, const struct listed_handler *handler)
{
    struct lease_server *server = map_get(&lease->servers, handler->name);
    if (server == NULL) {
        server = mem_zalloc(sizeof *server);
        map_put(&lease->servers, handler->name, server);
    }
    return server;
}

/* Of a relay's URL only the route is used, at the address where the service is known to be, so the
 * token can go nowhere else. */
static int locate_server(const struct service_access *access, const char *address,
                         struct endpoint *out, struct berth_error *err)
{
    const struct endpoint *service = &access->endpoint;
    const char *route = strstr(address, "/v1/claims/");
    bool relayed = text_starts_with(address, "http://") || text_starts_with(address, "https://");
    if (relayed && route != NULL) {
        *out = endpoint_copy(service);
        free(out->prefix);
        out->prefix = mem_format("%s%s", service->prefix != NULL ? service->prefix : "", route);
        return 0;
    }
    if (relayed || (text_starts_with(address, "unix:") && service->socket_path == NULL))
        return berth_fail(err, BERTH_REASON_BAD_ANSWER,
                          "the service gave the address %s, which is not its to give", address);
    return endpoint_parse(address, out, err);
}

static enum mcp_dialect dialect_of(const struct listed_sandbox *sandbox,
                                   const struct listed_handler *handler)
{
    if (handler->sse)
        return MCP_DIALECT_SSE;
    return sandbox->built_in || sandbox->browser ? MCP_DIALECT_STATELESS : MCP_DIALECT_DISCOVER;
}

struct mcp_client *lease_connect(struct lease *lease, const struct listed_sandbox *sandbox,
                                 const struct listed_handler *handler,
                                 const struct claim_grant *grant, struct berth_error *err)
{
    const struct service_access *access = &lease->session->settings->service;
    const char *address = addresses_find(&grant->addresses, handler->port);
    if (address == NULL) {
        berth_fail(err, BERTH_REASON_NOT_FOUND, "it was started without the port %s",
                   handler->port);
        return NULL;
    }

    struct mcp_client_options options = {.dialect = dialect_of(sandbox, handler)};
    struct lease_server *server = lease_server(lease, handler);
    AUTO(mem_free) char *place = mem_format("%s %s %d", grant->uid, address, options.dialect);
    if (text_equal(place, server->place))
        return server->client;

    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (locate_server(access, address, &endpoint, err) < 0)
        return NULL;
    options.endpoint = &endpoint;
    options.tls = access->tls;
    if (endpoint.prefix != NULL) { /* The service's relay. A sandbox never gets the token. */
        options.token = access->token;
        options.token_file = access->token_file;
    }
    mcp_client_close(server->client);
    server->client = mcp_client_new(lease->session->self, &options);
    mem_set(&server->place, place);
    mem_set(&lease->claim, grant->claim);
    return server->client;
}

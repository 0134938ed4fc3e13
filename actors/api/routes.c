#include "actors/api/routes.h"

#include <string.h>

#include "proto/api/exchange.h"
#include "proto/channel/channel.h"
#include "proto/limits.h"
#include "proto/omnia.h"
#include "proto/tunnel/frame.h"
#include "runtime/base/text.h"
#include "runtime/http/url.h"

// clang-format off
const struct route api_routes[] = {
    {"POST", "/v1/sandboxes/acquire", "acquire", "Get a handle's sandbox, starting it if need be",
     ACCESS_RUNTIME, .body = "AcquireRequest", .handle = handle_acquire,
     .answers = {{200, "Grant", "The claim is Bound"}, {202, "Grant", "It is not yet Bound"}}},
    {"POST", "/v1/sandboxes/renew", "renew", "Count a claim as used now",
     ACCESS_RUNTIME, .body = "SandboxKey", .handle = handle_renew,
     .answers = {{204, NULL, "Renewed"}}},
    {"POST", "/v1/sandboxes/promote", "promote", "Publish a sandbox's work, and keep the sandbox",
     ACCESS_RUNTIME, .body = "SandboxKey", .handle = handle_promote,
     .answers = {{200, "SyncReport", "The work is on disk"}}},
    {"POST", "/v1/sandboxes/release", "release", "Publish a sandbox's work, and end the sandbox",
     ACCESS_RUNTIME, .body = "SandboxKey", .handle = handle_release,
     .answers = {{200, "SyncReport", "The work is on disk, and the claim is gone"}}},
    {"POST", "/v1/sandboxes/logs", "logs", "Read what a sandbox's server printed",
     ACCESS_RUNTIME, .body = "SandboxKey", .handle = handle_logs,
     .answers = {{200, "Logs", "The latest output"}}},
    {"POST", "/v1/sandboxes/refusals", "refusals", "Take what a sandbox's proxy has refused",
     ACCESS_RUNTIME, .body = "SandboxKey", .handle = handle_refusals,
     .answers = {{200, "Refusals", "Those since this was last asked"}}},
    {"POST", "/v1/sandboxes/secrets", "rotateSecrets", "Give a sandbox's --secret flags new values",
     ACCESS_OWNER, .body = "SecretsRequest", .handle = handle_secrets,
     .answers = {{204, NULL, "Its proxy has them"}}},
    {"GET", "/v1/sandboxes", "listSandboxes", "List what a runtime's registry declares",
     ACCESS_RUNTIME, .query = {"runtime", "namespace"}, .handle = handle_catalog,
     .answers = {{200, "SandboxList", "The sandboxes, in the registry's order"}}},

    {NULL, "/v1/claims/{claim}/ports/{port}/{path}", "relay", "Relay a request to a sandbox's port",
     ACCESS_RUNTIME, .query = {"namespace"}, .handle = handle_port,
     .answers = {{0, NULL, "Whatever the sandbox answers"}}},
    {"GET", "/v1/claims/{claim}/channel", "openChannel",
     "Reach a sandbox's first process, with Upgrade: " CHANNEL_PROTOCOL,
     ACCESS_RUNTIME, .query = {"namespace"}, .handle = handle_channel,
     .answers = {{101, NULL, "The connection now carries the channel's bytes"}}},

    {"POST", "/v1/sessions", "openSession", "Make a session with a host at a remote provider",
     ACCESS_RUNTIME, .body = "SessionRequest", .handle = handle_session_open,
     .answers = {{201, "Session", "Its host is online"}}},
    {"DELETE", "/v1/sessions/{session}", "closeSession", "Release such a session's sandboxes",
     ACCESS_RUNTIME, .handle = handle_session_close,
     .answers = {{200, "SyncReport", "The work is on disk, and the host is gone"}}},
    {"GET", TUNNEL_PATH, "connectHost", "A host's WebSocket, with " OMNIGENT_HEADER_TOKEN,
     ACCESS_ANYONE, .handle = handle_host_connect,
     .answers = {{101, NULL, "The connection now carries the tunnel"}}},

    {"POST", "/v1/decision", "decide", "Ask the policies whether a tool call may go ahead",
     ACCESS_RUNTIME, .body = "DecisionRequest", .reads_body = true, .handle = handle_decision,
     .answers = {{200, "Decision", "A denial too"},
                 {400, "DecisionError", "The body is malformed, or past 1 MiB"}}},
    {NULL, "/v1/decision", .access = ACCESS_RUNTIME, .handle = handle_decision_method},

    {"POST", "/v1/resources", "applyResources", "Create or replace resources, all or none",
     ACCESS_OWNER, .body = "ResourceList", .body_limit = LIMIT_RESOURCE_FILE, .parses_body = true,
     .handle = handle_apply, .answers = {{200, "ChangeList", "They are in force"}}},
    {"GET", "/v1/resources/{plural}", "listResources", "List a kind, in one namespace or in all",
     ACCESS_OWNER, .query = {"namespace"}, .handle = handle_list,
     .answers = {{200, "ResourceList", "The resources, by namespace and name"}}},
    {"GET", "/v1/resources/{plural}/{name}", "getResource", "Read a resource",
     ACCESS_OWNER, .query = {"namespace"}, .handle = handle_get,
     .answers = {{200, "Resource", "The resource"}}},
    {"DELETE", "/v1/resources/{plural}/{name}", "deleteResource",
     "Delete a resource, or release a claim",
     ACCESS_OWNER, .query = {"namespace"}, .handle = handle_delete,
     .answers = {{200, "Change", "It is gone"}}},

    {"GET", "/v1/whoami", "whoami", "Tell callers who they are",
     ACCESS_RUNTIME, .handle = handle_whoami, .answers = {{200, "Identity", "The caller"}}},
    {"POST", "/v1/tokens", "createToken", "Make a bearer token for one runtime",
     ACCESS_OWNER, .body = "TokenRequest", .handle = handle_mint,
     .answers = {{201, "Token", "The token, which cannot be read again"}}},
    {"POST", "/v1/tokens/revoke", "revokeTokens", "Revoke all of a runtime's tokens",
     ACCESS_OWNER, .body = "RuntimeKey", .handle = handle_revoke,
     .answers = {{200, "Revoked", "None of them works any more"}}},

    {"POST", EXCHANGE_PATH, "exchangeToken", "Exchange a token (RFC 8693), sent as a form or as JSON",
     ACCESS_RUNTIME, .body = "ExchangeRequest", .parses_body = true, .handle = handle_exchange,
     .answers = {{200, "Exchange", "The new token"}}},
    {"POST", "/v1/delegation/users", "createUserToken", "Stand in for a dashboard",
     ACCESS_OWNER, .body = "UserTokenRequest", .handle = handle_stand_in,
     .answers = {{201, "Token", "A dashboard's JWT for that user"}}},
    {"POST", "/v1/delegation/rotate", "rotateKeys", "Sign with a new key from now on",
     ACCESS_OWNER, .handle = handle_rotate, .answers = {{200, "KeySet", "The new key and the last"}}},
    {"GET", "/.well-known/jwks.json", "keys", "The keys that berth's tokens are signed with",
     ACCESS_ANYONE, .handle = handle_jwks, .answers = {{200, "KeySet", "Their public halves"}}},

    {"GET", "/v1/audit", "readAudit", "Read the audit log, or with a token its runtime's part",
     ACCESS_RUNTIME, .query = {"cursor"}, .handle = handle_audit,
     .answers = {{200, "AuditPage", "The next records, oldest first"}}},
    {"POST", "/v1/stop", "stop", "Stop the service",
     ACCESS_OWNER, .never_held = true, .handle = handle_stop,
     .answers = {{202, NULL, "It is stopping"}}},
    {"GET", "/healthz", "health", "Whether the service is running",
     ACCESS_ANYONE, .handle = handle_health, .answers = {{200, "Text", "It is"}}},
    {"GET", "/readyz", "ready", "Whether the service is serving requests",
     ACCESS_ANYONE, .handle = handle_ready, .answers = {{200, "Text", "It is"}}},
    {"GET", "/metrics", "metrics", "Figures for Prometheus",
     ACCESS_RUNTIME, .handle = handle_metrics, .answers = {{200, "Text", "Its text format"}}},
    {"GET", "/openapi.json", "openapi", "This description",
     ACCESS_RUNTIME, .handle = handle_openapi, .answers = {{200, "Document", "OpenAPI 3.1"}}},
    {0},
};
// clang-format on

size_t route_body_limit(const struct route *route)
{
    return route->body_limit != 0 ? route->body_limit : LIMIT_API_BODY;
}

/* Fills in `match`, whether or not the path fits. */
static bool fits(const char *pattern, const char *path, struct route_match *match)
{
    while (*pattern != '\0' && strcmp(pattern, "/{path}") != 0) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        size_t length = strcspn(path, "/");
        AUTO(mem_free) char *segment = url_decode(path, length);
        if (length == 0 || segment == NULL)
            return false;
        strlist_add(&match->params, segment);
        pattern = strchr(pattern, '}') + 1;
        path += length;
    }
    match->rest = path;
    return *pattern != '\0' || *path == '\0';
}

struct route_match route_find(const char *method, const char *path)
{
    struct route_match match = {0};
    if (text_equal(method, "HEAD"))
        method = "GET";
    for (const struct route *route = api_routes; route->path != NULL; route++) {
        strlist_free(&match.params);
        if (!fits(route->path, path, &match))
            continue;
        if (route->method == NULL || text_equal(route->method, method)) {
            match.route = route;
            break;
        }
        strlist_add(&match.methods, route->method);
    }
    return match;
}

void route_match_free(struct route_match *match)
{
    strlist_free(&match->methods);
    strlist_free(&match->params);
}

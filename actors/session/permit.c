#include "actors/session/permit.h"

#include <string.h>
#include <strings.h>

#include "proto/delegation/claims.h"
#include "proto/excerpt.h"
#include "proto/limits.h"
#include "proto/omnia.h"
#include "proto/policy/call.h"
#include "proto/reasons.h"

enum {
    DECISION_TIMEOUT_MS = 30 * 1000,
    INJECTED_LIMIT = HTTP_HEAD_LIMIT / 2 /* Bytes of all a call's injected headers. */
};

/* A dashboard's JWT says who it is. A bearer token says only whose token it is. */
static json_t *identity_of(const struct session *session, const char *bearer)
{
    if (session->claims == NULL)
        return json_pack("{s:s*, s:o*}", "origin", bearer != NULL ? OMNIA_TOKEN_ORIGIN : NULL,
                         "subject", json_text(bearer));
    json_t *claims = json_object();
    for (void *at = json_object_iter(session->claims); at != NULL;
         at = json_object_iter_next(session->claims, at))
        json_object_set_new(claims, json_object_iter_key(at),
                            header_value_of(json_object_iter_value(at)));
    AUTO(person_free) struct person person = {0};
    claims_read_person(session->claims, &person);
    return json_pack("{s:s, s:s*, s:s*, s:o}", "origin", OMNIA_DASHBOARD_ORIGIN, "subject",
                     json_get_text(session->claims, "sub"), "endUser", person.user, "claims",
                     claims);
}

struct service_call *permit_ask(struct session *session, const struct session_request *call,
                                const struct tool_route *route, service_done *done, void *user)
{
    json_t *identity = identity_of(session, call->user);
    json_t *headers = json_object();
    json_set_text(headers, OMNIA_HEADER_NAMESPACE, session->settings->namespace);
    json_set_text(headers, OMNIA_HEADER_AGENT, session->settings->runtime);
    json_set_text(headers, OMNIA_HEADER_SESSION, session->name);
    json_set_text(headers, OMNIA_HEADER_USER, json_get_text(identity, "endUser"));
    json_set_text(headers, OMNIA_HEADER_TOOL, json_get_text(route->tool, "name"));
    json_set_text(headers, POLICY_HEADER_SANDBOX, route->sandbox->name);
    json_t *body = json_pack("{s:o, s:O?, s:o, s:b}", "headers", headers, "body", call->arguments,
                             "identity", identity, "deriveHeaders", true);
    if (json_dumpb(body, NULL, 0, JSON_COMPACT) > LIMIT_API_BODY) {
        json_object_del(body, "body");
        json_object_set_new(body, "bodyOmitted", json_true());
    }
    struct service_request request = {
        .path = "/v1/decision",
        .body = body,
        .timeout_ms = DECISION_TIMEOUT_MS,
        .revives = true,
    };
    return service_call(&session->service, &request, done, user);
}

/* Whether HTTP, MCP or the relay gives the header a meaning, which a policy must not change. */
static bool is_reserved(const char *name)
{
    static const char *const prefixes[] = {"Accept", "Content-", "Mcp-"};
    static const struct http_header names[] = {
        {"Authorization", ""},
        {"Last-Event-ID", ""},
        {"Origin", ""},
        {OMNIA_HEADER_DELEGATION, ""},
        {0},
    };
    for (size_t i = 0; i < COUNT(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return http_header_get(names, name) != NULL || http_header_is_hop(NULL, name);
}

static json_t *forwardable(struct session *session, json_t *injected, struct berth_error *err)
{
    AUTO(json_drop) json_t *headers = json_object();
    AUTO(buf_free) struct buf lines = {0};
    for (void *at = json_object_iter(injected); at != NULL;
         at = json_object_iter_next(injected, at)) {
        const char *name = json_object_iter_key(at);
        const char *value = json_string_value(json_object_iter_value(at));
        if (value != NULL && !is_reserved(name) && http_header_write(&lines, name, value))
            json_set_text(headers, name, value);
        else
            session_note(session, "a policy injects the header %s, which no sandbox is sent",
                         excerpt(name).text);
    }
    if (lines.length <= INJECTED_LIMIT)
        return mem_take(&headers);
    berth_fail(err, BERTH_REASON_TOO_LARGE,
               "the headers that policies inject are past the limit of %d KiB",
               INJECTED_LIMIT >> 10);
    return NULL;
}

json_t *permit_read(struct session *session, const json_t *answer, const struct berth_error *cause,
                    struct berth_error *err)
{
    if (json_get_bool(answer, "allow", false) || json_get_bool(answer, "wouldDeny", false))
        return forwardable(session, json_object_get(answer, "injectedHeaders"), err);

    const char *message = json_get_text(answer, "message");
    const char *rule = json_get_text(answer, "deniedBy");
    if (message != NULL && rule != NULL)
        berth_fail(err, BERTH_REASON_POLICY_DENIED, "%s (denied by %s)", message, rule);
    else
        berth_fail(err, BERTH_REASON_POLICY_UNREACHABLE,
                   "no decision came, so the call is denied (policy-broker-unreachable): %s",
                   cause != NULL ? cause->message : "the answer was not a decision");
    return NULL;
}

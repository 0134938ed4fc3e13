#include "proto/delegation/claims.h"

#include <sys/param.h>

#include "proto/jwt/jwt.h"
#include "proto/omnia.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

/* A member's text, or NULL if that is empty. */
static const char *given(const json_t *claims, const char *name)
{
    const char *text = json_get_text(claims, name);
    return text != NULL && text[0] != '\0' ? text : NULL;
}

static int expect(const char *found, const char *wanted, const char *what, struct berth_error *err)
{
    if (text_equal(found, wanted))
        return 0;
    return berth_fail(err, BERTH_REASON_UNAUTHENTICATED, "has the %s \"%s\", not \"%s\"", what,
                      found != NULL ? found : "", wanted);
}

static int expect_if_given(const json_t *claims, const char *name, const char *wanted,
                           struct berth_error *err)
{
    const json_t *found = json_object_get(claims, name);
    if (found == NULL || json_is_null(found) || text_equal(json_string_value(found), ""))
        return 0;
    return expect(json_string_value(found), wanted, name, err);
}

static int expect_audience(const json_t *claims, const char *audience, struct berth_error *err)
{
    return jwt_has_audience(claims, audience)
               ? 0
               : expect(json_get_text(claims, "aud"), audience, "audience", err);
}

bool claims_are_a_dashboards(const json_t *claims)
{
    return text_equal(json_get_text(claims, "iss"), OMNIA_DASHBOARD_ISSUER);
}

static json_t *claims_new(const char *issuer, const char *audience, const char *subject,
                          int64_t now, int64_t expiry)
{
    return json_pack("{s:s, s:s, s:s, s:I, s:I, s:I}", "iss", issuer, "aud", audience, "sub",
                     subject, "iat", (json_int_t)now, "nbf", (json_int_t)now, "exp",
                     (json_int_t)expiry);
}

static void add_person(json_t *claims, const struct person *person)
{
    json_set_text(claims, "obo", person->user);
    json_set_text(claims, "workspace", person->workspace);
    json_set_text(claims, "wrole", workspace_role_name(person->role));
}

/* `obo` is the verified user, or true if `sub` is. A role is theirs alone, and in one Workspace. */
void claims_read_person(const json_t *claims, struct person *out)
{
    out->user = mem_strdup(given(claims, json_get_bool(claims, "obo", false) ? "sub" : "obo"));
    out->workspace = mem_strdup(given(claims, "workspace"));
    if (out->user != NULL && out->workspace != NULL)
        out->role = workspace_role_by_name(json_get_text(claims, "wrole"));
}

json_t *claims_for_dashboard(const struct person *person, const struct sandbox_key *key,
                             int64_t now, int64_t lifetime)
{
    json_t *claims = claims_new(OMNIA_DASHBOARD_ISSUER, OMNIA_DASHBOARD_AUDIENCE, person->user, now,
                                now + lifetime);
    json_set_text(claims, "origin", OMNIA_DASHBOARD_ORIGIN);
    json_set_text(claims, "agent", key->runtime);
    json_set_text(claims, "namespace", key->namespace);
    json_set_text(claims, "sid", key->session);
    add_person(claims, person);
    return claims;
}

/* An expiry gets no leeway, since what is minted must not outlive it. */
static int check_dashboards(const json_t *claims, const struct sandbox_key *key, int64_t now,
                            struct berth_error *err)
{
    if (expect_audience(claims, OMNIA_DASHBOARD_AUDIENCE, err) < 0 ||
        expect(json_get_text(claims, "origin"), OMNIA_DASHBOARD_ORIGIN, "origin", err) < 0 ||
        jwt_check_times(claims, now, DASHBOARD_LEEWAY_SECONDS, err) < 0 ||
        expect_if_given(claims, "agent", key->runtime, err) < 0 ||
        expect_if_given(claims, "namespace", key->namespace, err) < 0)
        return -1;
    return expect_if_given(claims, "sid", key->session, err);
}

/* Replicas' clocks may differ as a dashboard's does. */
static int check_minted(const json_t *claims, const char *audience, const struct sandbox_key *key,
                        int64_t now, struct berth_error *err)
{
    const char *agent = json_get_text(json_object_get(claims, "act"), "sub");
    if (expect_audience(claims, audience, err) < 0 ||
        expect(json_get_text(claims, "iss"), DELEGATION_ISSUER, "issuer", err) < 0 ||
        jwt_check_times(claims, now, DASHBOARD_LEEWAY_SECONDS, err) < 0 ||
        expect(json_get_text(claims, "sid"), key->session, "conversation", err) < 0 ||
        expect(agent, key->runtime, "agent", err) < 0)
        return -1;
    return expect(json_get_text(claims, "namespace"), key->namespace, "namespace", err);
}

int claims_check_delegation(const json_t *claims, const struct sandbox_key *key, int64_t now,
                            struct berth_error *err)
{
    return check_minted(claims, OMNIA_SANDBOX_AUDIENCE, key, now, err);
}

json_t *claims_exchange(const json_t *subject, const struct sandbox_key *key, const char *workspace,
                        const char *audience, int64_t now, struct berth_error *err)
{
    bool first = claims_are_a_dashboards(subject);
    if ((first ? check_dashboards(subject, key, now, err)
               : check_minted(subject, OMNIA_SESSION_AUDIENCE, key, now, err)) < 0 ||
        expect_if_given(subject, "workspace", workspace, err) < 0)
        return NULL;

    AUTO(person_free) struct person person = {0};
    claims_read_person(subject, &person);
    const char *name = person.user != NULL ? person.user : given(subject, "sub");
    if (name == NULL) {
        berth_fail(err, BERTH_REASON_UNAUTHENTICATED, "names nobody in \"sub\" or \"obo\"");
        return NULL;
    }
    if (audience == NULL)
        audience = first ? OMNIA_SESSION_AUDIENCE : OMNIA_SANDBOX_AUDIENCE;

    json_t *claims = claims_new(DELEGATION_ISSUER, audience, name, now,
                                MIN(jwt_expiry(subject), now + DELEGATION_LONGEST_SECONDS));
    json_set_text(claims, "sid", key->session);
    json_object_set_new(claims, "act", json_pack("{s:s}", "sub", key->runtime));
    json_set_text(claims, "namespace", key->namespace);
    add_person(claims, &person);
    return claims;
}

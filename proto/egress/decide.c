#include "proto/egress/decide.h"

#include <string.h>

#include "proto/egress/path.h"
#include "proto/excerpt.h"
#include "runtime/base/text.h"

static bool has_credential(const struct egress_binding *binding)
{
    return binding->credential.scheme != EGRESS_NO_CREDENTIAL;
}

int egress_decide_host(const struct egress_bindings *bindings, const struct egress_host *host,
                       struct egress_access *out, struct berth_error *err)
{
    *out = (struct egress_access){.inspected = host->plain};
    for (size_t i = bindings->count; i-- > 0;) {
        const struct egress_binding *binding = &bindings->items[i];
        if (!egress_binding_has_host(binding, host))
            continue;
        out->binding = binding;
        out->knows_secret |= has_credential(binding);
        out->inspected |= has_credential(binding) || binding->rule_count > 0;
    }
    if (out->binding != NULL)
        return 0;
    struct egress_host_text name = egress_host_format(host);
    berth_fail(err, BERTH_REASON_HOST_NOT_ALLOWED,
               "no Connection of this sandbox has the host %s; allow it in a Connection's "
               "spec.hosts, or with --allow %s, which only the service's owner can give",
               name.text, name.text);
    return -1;
}

/* Of several with that placeholder, the first that has the host. */
static const struct egress_binding *owner_of(const struct egress_bindings *bindings,
                                             const char *placeholder,
                                             const struct egress_host *host)
{
    const struct egress_binding *owner = NULL;
    for (size_t i = bindings->count; i-- > 0;) {
        const struct egress_binding *binding = &bindings->items[i];
        if (text_equal(binding->credential.placeholder, placeholder) &&
            (owner == NULL || egress_binding_has_host(binding, host)))
            owner = binding;
    }
    return owner;
}

/* Sets *shown to the binding whose placeholder the request has, if it has one. */
static int check_placeholders(const struct egress_bindings *bindings,
                              const struct egress_request *request,
                              const struct egress_binding **shown, struct berth_error *err)
{
    AUTO(strlist_free) struct strlist found = {0};
    egress_placeholders_find(request->target, &found);
    for (const struct http_header *header = request->headers; header->name != NULL; header++)
        egress_placeholders_find(header->value, &found);

    for (size_t i = 0; i < found.count; i++) {
        *shown = owner_of(bindings, found.items[i], request->host);
        if (*shown == NULL)
            return berth_fail(err, BERTH_REASON_WRONG_PLACEHOLDER,
                              "the request to %s has a placeholder that is not this sandbox's; "
                              "use the variable that the Connection's placeholderEnv names",
                              egress_host_format(request->host).text);
        if (!egress_binding_has_host(*shown, request->host))
            return berth_fail(err, BERTH_REASON_WRONG_PLACEHOLDER,
                              "the request to %s has the placeholder of Connection %s, whose "
                              "spec.hosts lacks that host",
                              egress_host_format(request->host).text, (*shown)->name);
    }
    return 0;
}

/* Among those that allow a request, the higher serves it. */
static int rank(const struct egress_binding *binding, const struct egress_host *host)
{
    bool named = false;
    for (size_t i = 0; i < binding->host_count; i++)
        named |= !binding->hosts[i].below && egress_host_equal(&binding->hosts[i].host, host);
    return has_credential(binding) ? 1 + named : 0;
}

static const struct egress_binding *choose(const struct egress_bindings *bindings,
                                           const struct egress_request *request, const char *path)
{
    const struct egress_binding *chosen = NULL;
    for (size_t i = 0; i < bindings->count; i++) {
        const struct egress_binding *binding = &bindings->items[i];
        bool better = chosen == NULL || rank(binding, request->host) > rank(chosen, request->host);
        if (better && egress_binding_allows(binding, request->host, request->method, path))
            chosen = binding;
    }
    return chosen;
}

static int refuse_by_rules(const struct egress_binding *binding,
                           const struct egress_request *request, const char *path,
                           struct berth_error *err)
{
    AUTO(strlist_free) struct strlist rules = {0};
    for (size_t i = 0; i < binding->rule_count; i++) {
        AUTO(mem_free) char *methods = strlist_join(&binding->rules[i].methods, ",");
        strlist_addf(&rules, "%s%s%s", methods, *methods != '\0' ? " " : "",
                     binding->rules[i].path);
    }
    AUTO(mem_free) char *allowed = strlist_join(&rules, "; ");
    return berth_fail(
        err, BERTH_REASON_REQUEST_NOT_ALLOWED,
        "%s %s at %s matches no rule of Connection %s (%s); add one to its spec.rules",
        request->method, excerpt(path).text, egress_host_format(request->host).text, binding->name,
        allowed);
}

/* Many frameworks let these headers replace the method or the path that the rules have matched. */
static int check_overrides(const struct egress_binding *binding,
                           const struct egress_request *request, const char *path,
                           struct berth_error *err)
{
    for (const struct http_header *header = request->headers; header->name != NULL; header++) {
        const char *name = header->name;
        bool of_method = http_name_is(name, "X-HTTP-Method-Override") ||
                         http_name_is(name, "X-HTTP-Method") ||
                         http_name_is(name, "X-Method-Override");
        bool of_path = http_name_is(name, "X-Original-URL") || http_name_is(name, "X-Rewrite-URL");
        if (of_path ||
            (of_method && !egress_binding_allows(binding, request->host, header->value, path)))
            return berth_fail(err, BERTH_REASON_REQUEST_NOT_ALLOWED,
                              "the %s header could take the request to %s past the spec.rules of "
                              "Connection %s; leave it out",
                              name, egress_host_format(request->host).text, binding->name);
    }
    return 0;
}

/* The client's header as the origin would get it, or NULL. */
static const char *own_header(const struct egress_request *request, const char *name)
{
    const char *value = http_header_get(request->headers, name);
    return value != NULL && !http_header_is_hop(request->headers, name) ? value : NULL;
}

static bool swap_in(const struct egress_request *request, const char *name,
                    struct egress_grant *grant)
{
    const char *own = own_header(request, name);
    grant->value = own != NULL ? egress_credential_swap(&grant->binding->credential, own) : NULL;
    grant->header = grant->value != NULL ? name : NULL;
    return grant->value != NULL;
}

static int add_credential(const struct egress_request *request, bool shown,
                          struct egress_grant *grant, struct berth_error *err)
{
    const struct egress_credential *credential = &grant->binding->credential;
    const char *name = egress_credential_header(credential);
    bool has_own = own_header(request, name) != NULL;
    if (has_own && !shown)
        return 0;
    if (credential->secret == NULL)
        return berth_fail(err, BERTH_REASON_SECRET_UNAVAILABLE,
                          "the secret of Connection %s for %s could not be read; check its source",
                          grant->binding->name, egress_host_format(request->host).text);

    bool swapped =
        shown && (swap_in(request, name, grant) || swap_in(request, "Authorization", grant));
    if (!swapped && !has_own) {
        grant->header = name;
        grant->value = egress_credential_value(credential);
    }
    return 0;
}

int egress_decide_request(const struct egress_bindings *bindings,
                          const struct egress_request *request, struct egress_grant *out,
                          struct berth_error *err)
{
    *out = (struct egress_grant){0};
    struct egress_access access;
    if (egress_decide_host(bindings, request->host, &access, err) < 0 ||
        check_placeholders(bindings, request, &out->binding, err) < 0)
        return -1;

    AUTO(berth_error_clear) struct berth_error unclear = {0};
    AUTO(mem_free) char *path = egress_path_normalise(request->target, &unclear);
    bool shown = out->binding != NULL;
    if (!shown)
        out->binding = choose(bindings, request, path);
    if (out->binding == NULL ||
        (shown && !egress_binding_allows(out->binding, request->host, request->method, path))) {
        out->binding = shown ? out->binding : access.binding;
        if (path != NULL)
            return refuse_by_rules(out->binding, request, path, err);
        berth_fail_copy(err, &unclear);
        return berth_fail_context(err, "check the rules for %s",
                                  egress_host_format(request->host).text);
    }

    if (out->binding->rule_count > 0 && check_overrides(out->binding, request, path, err) < 0)
        return -1;

    out->knows_secret = access.knows_secret;
    out->target = out->binding->rule_count == 0
                      ? mem_strdup(request->target)
                      : mem_format("%s%s", path, strchrnul(request->target, '?'));
    return has_credential(out->binding) ? add_credential(request, shown, out, err) : 0;
}

void egress_grant_free(struct egress_grant *grant)
{
    mem_free(&grant->target);
    mem_free(&grant->value);
}

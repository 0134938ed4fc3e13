#include "proto/egress/binding.h"

#include <stdlib.h>
#include <string.h>

#include "proto/egress/path.h"
#include "proto/excerpt.h"
#include "runtime/base/text.h"

struct egress_binding *egress_bindings_add(struct egress_bindings *bindings, const char *name)
{
    bindings->items = mem_resize(bindings->items, bindings->count + 1, sizeof *bindings->items);
    struct egress_binding *binding = &bindings->items[bindings->count++];
    *binding = (struct egress_binding){.name = mem_strdup(name)};
    return binding;
}

int egress_binding_add_host(struct egress_binding *binding, const char *pattern,
                            struct berth_error *err)
{
    struct egress_pattern parsed;
    if (egress_pattern_parse(pattern, &parsed, err) < 0)
        return -1;
    binding->hosts = mem_resize(binding->hosts, binding->host_count + 1, sizeof parsed);
    binding->hosts[binding->host_count++] = parsed;
    return 0;
}

int egress_binding_add_rule(struct egress_binding *binding, const struct strlist *methods,
                            const char *path, struct berth_error *err)
{
    for (size_t i = 0; i < methods->count; i++) {
        const char *method = methods->items[i];
        if (method[0] == '\0' || method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")] != '\0')
            return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                              "%s is not a method: write it in capitals, like GET",
                              excerpt(method).text);
    }
    if (path != NULL && (path[0] != '/' || strchr(path, '?') != NULL))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "%s is not a rule's path: begin it with a slash, and leave out the query",
                          excerpt(path).text);
    struct egress_rule rule = {.path = egress_path_normalise(path != NULL ? path : "/**", err)};
    if (rule.path == NULL)
        return -1;
    strlist_add_all(&rule.methods, methods);
    binding->rules = mem_resize(binding->rules, binding->rule_count + 1, sizeof rule);
    binding->rules[binding->rule_count++] = rule;
    return 0;
}

int egress_bindings_check(const struct egress_bindings *bindings, struct berth_error *err)
{
    for (size_t i = 0; i < bindings->count; i++) {
        const struct egress_binding *binding = &bindings->items[i];
        if (egress_credential_check(&binding->credential, err) < 0)
            return berth_fail_context(err, "Connection %s", binding->name);
        for (const struct egress_binding *other = bindings->items; other < binding; other++)
            if (text_equal(other->name, binding->name))
                return berth_fail(err, BERTH_REASON_BAD_REQUEST, "two Connections are named %s",
                                  binding->name);
    }
    return 0;
}

static void binding_free(struct egress_binding *binding)
{
    for (size_t i = 0; i < binding->rule_count; i++) {
        strlist_free(&binding->rules[i].methods);
        free(binding->rules[i].path);
    }
    free(binding->rules);
    free(binding->hosts);
    free(binding->name);
    egress_credential_free(&binding->credential);
}

void egress_bindings_free(struct egress_bindings *bindings)
{
    for (size_t i = 0; i < bindings->count; i++)
        binding_free(&bindings->items[i]);
    mem_free(&bindings->items);
    bindings->count = 0;
}

bool egress_binding_has_host(const struct egress_binding *binding, const struct egress_host *host)
{
    for (size_t i = 0; i < binding->host_count; i++)
        if (egress_pattern_matches(&binding->hosts[i], host))
            return true;
    return false;
}

bool egress_binding_allows(const struct egress_binding *binding, const struct egress_host *host,
                           const char *method, const char *path)
{
    if (!egress_binding_has_host(binding, host))
        return false;
    for (size_t i = 0; i < binding->rule_count && path != NULL; i++) {
        const struct egress_rule *rule = &binding->rules[i];
        if ((rule->methods.count == 0 || strlist_has(&rule->methods, method)) &&
            egress_path_matches(rule->path, path))
            return true;
    }
    return binding->rule_count == 0;
}

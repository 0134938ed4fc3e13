#include "proto/resource/connection.h"

#include <stdlib.h>

#include "runtime/base/text.h"

static void add_rule(struct connection *connection, const struct strlist *methods, const char *path)
{
    struct egress_rule rule = {.path = mem_strdup(path)};
    strlist_add_all(&rule.methods, methods);
    connection->rules = mem_resize(connection->rules, connection->rule_count + 1, sizeof rule);
    connection->rules[connection->rule_count++] = rule;
}

static int decode_credential(const json_t *json, struct connection *out, struct berth_error *err)
{
    struct egress_credential *credential = &out->credential;
    credential->username = mem_strdup(json_get_text(json, "username"));
    credential->header = mem_strdup(json_get_text(json, "header"));
    out->placeholder_env = mem_strdup(json_get_text(json, "placeholderEnv"));
    if (egress_scheme_parse(json_get_text(json, "scheme"), &credential->scheme, err) < 0 ||
        egress_credential_check(credential, err) < 0)
        return -1;
    return secret_source_decode(json_object_get(json, "source"), &out->source, err);
}

int connection_decode(const struct object *object, struct connection *out, struct berth_error *err)
{
    const json_t *rules = json_object_get(object->spec, "rules");
    const json_t *credential = json_object_get(object->spec, "credential");
    const json_t *session = json_object_get(object->spec, "browserSession");
    out->name = mem_strdup(object->name);
    json_get_strlist(object->spec, "hosts", &out->hosts);
    for (size_t i = 0; i < json_array_size(rules); i++) {
        AUTO(strlist_free) struct strlist methods = {0};
        json_get_strlist(json_array_get(rules, i), "methods", &methods);
        add_rule(out, &methods, json_get_text(json_array_get(rules, i), "path"));
    }
    if (credential != NULL && decode_credential(credential, out, err) < 0)
        return berth_fail_context(err, "spec.credential");
    json_get_strlist(session, "signedOutURLs", &out->signed_out_urls);
    if (session != NULL &&
        secret_source_decode(json_object_get(session, "source"), &out->browser_state, err) < 0)
        return berth_fail_context(err, "spec.browserSession");

    AUTO(egress_bindings_free) struct egress_bindings trial = {0};
    return connection_bind(out, &trial, err);
}

void connection_free(struct connection *connection)
{
    for (size_t i = 0; i < connection->rule_count; i++) {
        strlist_free(&connection->rules[i].methods);
        free(connection->rules[i].path);
    }
    free(connection->rules);
    free(connection->name);
    free(connection->placeholder_env);
    strlist_free(&connection->hosts);
    egress_credential_free(&connection->credential);
    secret_source_free(&connection->source);
    secret_source_free(&connection->browser_state);
    strlist_free(&connection->signed_out_urls);
    *connection = (struct connection){0};
}

static struct egress_credential credential_copy(const struct egress_credential *credential)
{
    return (struct egress_credential){
        .scheme = credential->scheme,
        .username = mem_strdup(credential->username),
        .header = mem_strdup(credential->header),
        .placeholder = mem_strdup(credential->placeholder),
        .secret = mem_strdup(credential->secret),
    };
}

int connection_bind(const struct connection *connection, struct egress_bindings *bindings,
                    struct berth_error *err)
{
    struct egress_binding *binding = egress_bindings_add(bindings, connection->name);
    binding->credential = credential_copy(&connection->credential);
    for (size_t i = 0; i < connection->hosts.count; i++)
        if (egress_binding_add_host(binding, connection->hosts.items[i], err) < 0)
            return berth_fail_context(err, "spec.hosts[%zu]", i);
    for (size_t i = 0; i < connection->rule_count; i++) {
        const struct egress_rule *rule = &connection->rules[i];
        if (egress_binding_add_rule(binding, &rule->methods, rule->path, err) < 0)
            return berth_fail_context(err, "spec.rules[%zu]", i);
    }
    return 0;
}

struct connection *connections_add(struct connections *list, const struct connection *connection)
{
    struct connection copy = {
        .name = mem_strdup(connection->name),
        .credential = credential_copy(&connection->credential),
        .placeholder_env = mem_strdup(connection->placeholder_env),
        .source = secret_source_copy(&connection->source),
        .browser_state = secret_source_copy(&connection->browser_state),
    };
    strlist_add_all(&copy.hosts, &connection->hosts);
    strlist_add_all(&copy.signed_out_urls, &connection->signed_out_urls);
    for (size_t i = 0; i < connection->rule_count; i++)
        add_rule(&copy, &connection->rules[i].methods, connection->rules[i].path);

    list->items = mem_resize(list->items, list->count + 1, sizeof copy);
    list->items[list->count] = copy;
    return &list->items[list->count++];
}

void connections_add_all(struct connections *list, const struct connections *more)
{
    for (size_t i = 0; i < more->count; i++)
        connections_add(list, &more->items[i]);
}

struct connection *connections_find(const struct connections *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i].name, name))
            return &list->items[i];
    return NULL;
}

bool connections_have_sources(const struct connections *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].source.origin != SECRET_NOWHERE)
            return true;
    return false;
}

void connections_free(struct connections *list)
{
    for (size_t i = 0; i < list->count; i++)
        connection_free(&list->items[i]);
    mem_free(&list->items);
    list->count = 0;
}

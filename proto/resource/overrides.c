#include "proto/resource/overrides.h"

#include <string.h>

#include "proto/names.h"
#include "proto/resource/secret_flag.h"
#include "runtime/base/endpoint.h"
#include "runtime/base/text.h"

enum {
    SECRETS_LIMIT = 64,
    TELLING_LENGTH = 8, /* A shorter secret is part of many a value by chance. */
};

bool overrides_is_repo(const char *text)
{
    AUTO(endpoint_free) struct endpoint parsed = {0};
    return text != NULL &&
           (text_starts_with(text, "https://") || text_starts_with(text, "http://")) &&
           strchr(text, '@') == NULL && endpoint_parse(text, &parsed, NULL) == 0 &&
           parsed.host != NULL;
}

bool overrides_empty(const struct overrides *overrides)
{
    return overrides_equal(overrides, &(struct overrides){0});
}

static bool secrets_equal(const struct connections *a, const struct connections *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (!secret_flag_equal(&a->items[i], &b->items[i]))
            return false;
    return a->count == b->count;
}

bool overrides_equal(const struct overrides *a, const struct overrides *b)
{
    return text_equal(a->launcher, b->launcher) && strlist_equal(&a->env, &b->env) &&
           text_equal(a->dir, b->dir) && text_equal(a->from, b->from) &&
           text_equal(a->repo, b->repo) && strlist_equal(&a->ro, &b->ro) &&
           a->writable_git == b->writable_git && strlist_equal(&a->allow, &b->allow) &&
           secrets_equal(&a->secrets, &b->secrets);
}

void overrides_copy(struct overrides *to, const struct overrides *from)
{
    to->launcher = mem_strdup(from->launcher);
    strlist_add_all(&to->env, &from->env);
    to->dir = mem_strdup(from->dir);
    to->from = mem_strdup(from->from);
    to->repo = mem_strdup(from->repo);
    strlist_add_all(&to->ro, &from->ro);
    to->writable_git = from->writable_git;
    strlist_add_all(&to->allow, &from->allow);
    connections_add_all(&to->secrets, &from->secrets);
}

void overrides_free(struct overrides *overrides)
{
    mem_free(&overrides->launcher);
    strlist_free(&overrides->env);
    mem_free(&overrides->dir);
    mem_free(&overrides->from);
    mem_free(&overrides->repo);
    strlist_free(&overrides->ro);
    strlist_free(&overrides->allow);
    connections_free(&overrides->secrets);
}

static bool shows(const char *variable, const char *secret)
{
    const char *value = strchr(variable, '=') + 1;
    return secret != NULL && (strlen(secret) < TELLING_LENGTH ? text_equal(value, secret)
                                                              : strstr(value, secret) != NULL);
}

int overrides_check_env(const struct overrides *overrides, struct berth_error *err)
{
    for (size_t i = 0; i < overrides->env.count; i++) {
        const char *variable = overrides->env.items[i];
        AUTO(mem_free) char *name = mem_strndup(variable, strcspn(variable, "="));
        for (size_t j = 0; j < overrides->secrets.count; j++) {
            const struct connection *secret = &overrides->secrets.items[j];
            if (text_equal(name, secret->placeholder_env))
                return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                                  "--env %s would replace the placeholder of as=%s; leave it out",
                                  name, name);
            if (shows(variable, secret->credential.secret))
                return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                                  "--env %s would put a --secret's value in the sandbox; leave it "
                                  "out, and add ,as=%s to that flag for a placeholder",
                                  name, name);
        }
    }
    return 0;
}

void overrides_connect(const struct overrides *overrides, struct connections *out)
{
    if (overrides->allow.count > 0)
        connections_add(out, &(struct connection){"--allow", .hosts = overrides->allow});
    connections_add_all(out, &overrides->secrets);
}

json_t *overrides_encode(const struct overrides *overrides)
{
    json_t *json = json_object();
    json_set_text(json, "launcher", overrides->launcher);
    if (overrides->env.count > 0)
        json_object_set_new(json, "env", json_from_strlist(&overrides->env));
    json_set_text(json, "dir", overrides->dir);
    json_set_text(json, "from", overrides->from);
    json_set_text(json, "repo", overrides->repo);
    if (overrides->ro.count > 0)
        json_object_set_new(json, "ro", json_from_strlist(&overrides->ro));
    if (overrides->writable_git)
        json_object_set_new(json, "writableGit", json_true());
    if (overrides->allow.count > 0)
        json_object_set_new(json, "allow", json_from_strlist(&overrides->allow));
    if (overrides->secrets.count > 0)
        json_object_set_new(json, "secrets", json_array());
    for (size_t i = 0; i < overrides->secrets.count; i++)
        json_array_append_new(json_object_get(json, "secrets"),
                              secret_flag_encode(&overrides->secrets.items[i]));
    return json;
}

json_t *overrides_encode_with_secrets(const struct overrides *overrides)
{
    json_t *json = overrides_encode(overrides);
    for (size_t i = 0; i < overrides->secrets.count; i++)
        json_set_text(json_array_get(json_object_get(json, "secrets"), i), "value",
                      overrides->secrets.items[i].credential.secret);
    return json;
}

static bool is_launcher(const json_t *value)
{
    return name_is_dns_label(json_string_value(value));
}

static bool is_path(const json_t *value)
{
    return json_is_string(value) && json_string_value(value)[0] == '/';
}

static bool is_repo(const json_t *value)
{
    return overrides_is_repo(json_string_value(value));
}

static bool is_variable(const json_t *value)
{
    const char *text = json_string_value(value);
    const char *equals = text != NULL ? strchr(text, '=') : NULL;
    if (equals == NULL)
        return false;
    AUTO(mem_free) char *name = mem_strndup(text, (size_t)(equals - text));
    return name_is_env(name);
}

static bool is_flag(const json_t *value)
{
    return json_is_boolean(value);
}

static bool is_host(const json_t *value)
{
    return json_is_string(value) &&
           egress_pattern_parse(json_string_value(value), &(struct egress_pattern){0}, NULL) == 0;
}

static bool is_object(const json_t *value)
{
    return json_is_object(value);
}

static const struct field {
    const char *name;
    bool (*fits)(const json_t *value);
    bool is_list;
    const char *wanted;
} fields[] = {
    {"launcher", is_launcher, false, "the name of a launcher"},
    {"env", is_variable, true, "a list of NAME=VALUE"},
    {"dir", is_path, false, "an absolute path"},
    {"from", is_path, false, "an absolute path"},
    {"repo", is_repo, false, OVERRIDES_REPO_FORM},
    {"ro", is_path, true, "a list of absolute paths"},
    {"writableGit", is_flag, false, "true or false"},
    {"allow", is_host, true, "a list of HOST[:PORT]"},
    {"secrets", is_object, true, "a list of {host, scheme, username, placeholderEnv, value}"},
};

static bool fits(const struct field *field, const json_t *value)
{
    if (!field->is_list)
        return field->fits(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!field->fits(json_array_get(value, i)))
            return false;
    return json_is_array(value);
}

static int check_member(const char *name, const json_t *value, struct berth_error *err)
{
    for (const struct field *field = fields; field < fields + COUNT(fields); field++) {
        if (!text_equal(field->name, name))
            continue;
        if (json_is_null(value) || fits(field, value))
            return 0;
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "overrides.%s must be %s", name,
                          field->wanted);
    }
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "overrides has no field \"%s\"; it takes launcher, env, dir, from, repo, "
                      "ro, writableGit, allow and secrets",
                      name);
}

static int decode_secrets(const json_t *list, struct connections *out, struct berth_error *err)
{
    if (json_array_size(list) > SECRETS_LIMIT)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a sandbox takes up to %d secrets",
                          SECRETS_LIMIT);
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (secret_flag_decode(json_array_get(list, i), out, err) < 0) {
            connections_free(out);
            return berth_fail_context(err, "overrides.secrets[%zu]", i);
        }
    }
    return 0;
}

int overrides_decode(const json_t *json, struct overrides *out, struct berth_error *err)
{
    if (json == NULL || json_is_null(json))
        return 0;
    if (!json_is_object(json))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "overrides must be an object");
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)json, name, value)
        if (check_member(name, value, err) < 0)
            return -1;
    if (json_get_text(json, "dir") != NULL && json_get_text(json, "from") != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "overrides takes dir (work in place) or from (work on a copy), not both");
    if (decode_secrets(json_object_get(json, "secrets"), &out->secrets, err) < 0)
        return -1;

    out->launcher = mem_strdup(json_get_text(json, "launcher"));
    json_get_strlist(json, "env", &out->env);
    out->dir = mem_strdup(json_get_text(json, "dir"));
    out->from = mem_strdup(json_get_text(json, "from"));
    out->repo = mem_strdup(json_get_text(json, "repo"));
    json_get_strlist(json, "ro", &out->ro);
    out->writable_git = json_get_bool(json, "writableGit", false);
    json_get_strlist(json, "allow", &out->allow);
    return 0;
}

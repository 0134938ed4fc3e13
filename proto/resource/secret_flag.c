#include "proto/resource/secret_flag.h"

#include <string.h>

#include "proto/api/fields.h"
#include "proto/names.h"
#include "runtime/base/text.h"

bool connection_is_flag(const char *name)
{
    return name != NULL && text_starts_with(name, "--");
}

static int add(struct connection *flag, const char *host, struct connections *list,
               struct berth_error *err)
{
    const char *variable = flag->placeholder_env;
    struct egress_pattern pattern;
    if (egress_pattern_parse(host, &pattern, err) < 0 ||
        egress_credential_check(&flag->credential, err) < 0)
        return -1;
    if (variable != NULL && !name_is_env(variable))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "as= takes the name of a variable, such as as=GH_TOKEN");
    strlist_add(&flag->hosts, host);
    /* One name, however the host is spelt. */
    flag->name = mem_format("--secret %s%s%s%s%s", pattern.host.plain ? "http://" : "",
                            pattern.below ? "*." : "", egress_host_authority(&pattern.host).text,
                            variable != NULL ? ",as=" : "", variable != NULL ? variable : "");
    if (connections_find(list, flag->name) != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "%s has two secrets; tell them apart with as=NAME", host);
    connections_add(list, flag);
    return 0;
}

/* Cuts the last option off `source`, if it is one that `flag` does not have yet. */
static bool take_option(char *source, struct connection *flag)
{
    char *comma = strrchr(source, ',');
    if (comma == NULL)
        return false;
    bool named = text_starts_with(comma, ",basic=");
    if (flag->placeholder_env == NULL && text_starts_with(comma, ",as=")) {
        flag->placeholder_env = mem_strdup(comma + strlen(",as="));
    } else if (flag->credential.scheme != EGRESS_BASIC && (named || text_equal(comma, ",basic"))) {
        flag->credential.scheme = EGRESS_BASIC;
        flag->credential.username = named ? mem_strdup(comma + strlen(",basic=")) : NULL;
    } else {
        return false;
    }
    *comma = '\0';
    return true;
}

static int read_source(const char *text, struct secret_source *out, struct berth_error *err)
{
    static const char *const prefixes[] = {
        [SECRET_ENV] = "env:",
        [SECRET_FILE] = "file:",
        [SECRET_COMMAND] = "command:",
    };
    for (enum secret_origin origin = SECRET_ENV; origin < COUNT(prefixes); origin++)
        if (text_starts_with(text, prefixes[origin]))
            *out = (struct secret_source){origin, .name = mem_strdup(strchr(text, ':') + 1)};
    if (out->name == NULL || out->name[0] == '\0')
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "say where the secret is, as env:NAME, file:PATH or command:CMD");
    if (out->origin == SECRET_ENV && !name_is_env(out->name))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "env: takes the name of a variable, and then only ,basic[=USER] and "
                          ",as=NAME");
    return 0;
}

int secret_flag_parse(const char *text, struct connections *list, struct berth_error *err)
{
    const char *equals = strchr(text, '=');
    if (equals == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "write HOST=SOURCE, such as github.com=env:GH_TOKEN");
    AUTO(mem_free) char *host = mem_strndup(text, (size_t)(equals - text));
    AUTO(mem_free) char *source = mem_strdup(equals + 1);
    AUTO(connection_free) struct connection flag = {.credential.scheme = EGRESS_BEARER};
    if (take_option(source, &flag))
        take_option(source, &flag);
    const char *username = flag.credential.username;
    if (username != NULL && !text_is_utf8(username, strlen(username)))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the user's name is not UTF-8");
    return read_source(source, &flag.source, err) < 0 ? -1 : add(&flag, host, list, err);
}

int secret_flag_decode(const json_t *json, struct connections *list, struct berth_error *err)
{
    static const struct field fields[] = {
        {"host", FIELD_TEXT, .required = true}, {"scheme", .type = FIELD_TEXT},
        {"username", .type = FIELD_TEXT},       {"placeholderEnv", .type = FIELD_TEXT},
        {"value", .type = FIELD_TEXT},          {0},
    };
    if (fields_check(json, fields, err) < 0)
        return -1;
    const char *scheme = json_get_text(json, "scheme");
    bool basic = text_equal(scheme, "basic");
    if (scheme != NULL && !basic && !text_equal(scheme, "bearer"))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the scheme is bearer or basic");
    AUTO(connection_free)
    struct connection flag = {
        .credential.scheme = basic ? EGRESS_BASIC : EGRESS_BEARER,
        .credential.username = mem_strdup(json_get_text(json, "username")),
        .credential.secret = mem_strdup(json_get_text(json, "value")),
        .placeholder_env = mem_strdup(json_get_text(json, "placeholderEnv")),
    };
    return add(&flag, json_get_text(json, "host"), list, err);
}

json_t *secret_flag_encode(const struct connection *flag)
{
    json_t *json = json_object();
    json_set_text(json, "host", flag->hosts.count > 0 ? flag->hosts.items[0] : "");
    json_set_text(json, "scheme", flag->credential.scheme == EGRESS_BASIC ? "basic" : "bearer");
    json_set_text(json, "username", flag->credential.username);
    json_set_text(json, "placeholderEnv", flag->placeholder_env);
    return json;
}

bool secret_flag_equal(const struct connection *a, const struct connection *b)
{
    return text_equal(a->name, b->name) && a->credential.scheme == b->credential.scheme &&
           text_equal(a->credential.username, b->credential.username);
}

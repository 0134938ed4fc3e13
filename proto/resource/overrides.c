#include "proto/resource/overrides.h"

#include <string.h>

#include "proto/names.h"
#include "runtime/base/text.h"

bool overrides_empty(const struct overrides *overrides)
{
    return overrides_equal(overrides, &(struct overrides){0});
}

bool overrides_equal(const struct overrides *a, const struct overrides *b)
{
    return text_equal(a->launcher, b->launcher) && strlist_equal(&a->env, &b->env) &&
           text_equal(a->dir, b->dir) && text_equal(a->from, b->from) &&
           strlist_equal(&a->ro, &b->ro) && a->writable_git == b->writable_git;
}

void overrides_copy(struct overrides *to, const struct overrides *from)
{
    to->launcher = mem_strdup(from->launcher);
    strlist_add_all(&to->env, &from->env);
    to->dir = mem_strdup(from->dir);
    to->from = mem_strdup(from->from);
    strlist_add_all(&to->ro, &from->ro);
    to->writable_git = from->writable_git;
}

void overrides_free(struct overrides *overrides)
{
    mem_free(&overrides->launcher);
    strlist_free(&overrides->env);
    mem_free(&overrides->dir);
    mem_free(&overrides->from);
    strlist_free(&overrides->ro);
}

json_t *overrides_encode(const struct overrides *overrides)
{
    json_t *json = json_object();
    json_set_text(json, "launcher", overrides->launcher);
    if (overrides->env.count > 0)
        json_object_set_new(json, "env", json_from_strlist(&overrides->env));
    json_set_text(json, "dir", overrides->dir);
    json_set_text(json, "from", overrides->from);
    if (overrides->ro.count > 0)
        json_object_set_new(json, "ro", json_from_strlist(&overrides->ro));
    if (overrides->writable_git)
        json_object_set_new(json, "writableGit", json_true());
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
    {"ro", is_path, true, "a list of absolute paths"},
    {"writableGit", is_flag, false, "true or false"},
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
                      "overrides has no field \"%s\"; it takes launcher, env, dir, from, ro and "
                      "writableGit",
                      name);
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

    out->launcher = mem_strdup(json_get_text(json, "launcher"));
    json_get_strlist(json, "env", &out->env);
    out->dir = mem_strdup(json_get_text(json, "dir"));
    out->from = mem_strdup(json_get_text(json, "from"));
    json_get_strlist(json, "ro", &out->ro);
    out->writable_git = json_get_bool(json, "writableGit", false);
    return 0;
}

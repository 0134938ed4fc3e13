#include "proto/resource/mount.h"

#include <stdlib.h>
#include <string.h>

#include "proto/api/fields.h"
#include "proto/names.h"
#include "proto/omnia.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

#define refuse(err, ...) berth_fail(err, BERTH_REASON_MOUNT_NOT_GRANTED, __VA_ARGS__)

enum {
    PARAM_LIMIT = 16,
    PATH_LIMIT = 1024
};

void mount_copy(struct mount *to, const struct mount *from)
{
    to->role = mem_strdup(from->role);
    strlist_add_all(&to->params, &from->params);
    to->directory = mem_strdup(from->directory);
}

void mount_free(struct mount *mount)
{
    mem_free(&mount->role);
    strlist_free(&mount->params);
    mem_free(&mount->directory);
}

bool mount_equal(const struct mount *a, const struct mount *b)
{
    return text_equal(a->role, b->role) && strlist_equal(&a->params, &b->params);
}

json_t *mount_encode(const struct mount *mount)
{
    json_t *params = json_object();
    for (size_t i = 0; i < mount->params.count; i++) {
        const char *param = mount->params.items[i];
        size_t length = strcspn(param, "=");
        json_object_setn_new(params, param, length, json_text(param + length + 1));
    }
    json_t *json = json_pack("{s:s, s:o}", "role", mount->role, "params", params);
    json_set_text(json, "directory", mount->directory);
    return json;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void mount_decode(const json_t *json, struct mount *out)
{
    const char *name;
    const json_t *value;
    out->role = mem_strdup(json_get_text(json, "role"));
    out->directory = mem_strdup(json_get_text(json, "directory"));
    json_object_foreach(json_object_get(json, "params"), name, value) {
        if (json_is_string(value))
            strlist_addf(&out->params, "%s=%s", name, json_string_value(value));
    }
    if (out->params.count > 1)
        qsort(out->params.items, out->params.count, sizeof *out->params.items, compare_texts);
}

static int check_params(json_t *params, struct berth_error *err)
{
    const char *name;
    const json_t *value;
    if (json_object_size(params) > PARAM_LIMIT)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "it may have %d params", PARAM_LIMIT);
    json_object_foreach(params, name, value) {
        if (strchr(name, '=') != NULL || !json_is_string(value))
            return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                              "the param \"%s\" must be a string, with no = in its name", name);
    }
    return 0;
}

int mount_decode_request(const json_t *json, struct mount *out, struct berth_error *err)
{
    static const struct field fields[] = {
        {"role", FIELD_TEXT, .required = true},
        {"params", .type = FIELD_OBJECT},
        {0},
    };
    if (json == NULL || json_is_null(json))
        return 0;
    if (fields_check(json, fields, err) < 0 ||
        check_params(json_object_get(json, "params"), err) < 0)
        return berth_fail_context(err, "mount");
    mount_decode(json, out);
    return 0;
}

static int check_person(const struct mount_role *role, const struct person *person,
                        const char *workspace, struct berth_error *err)
{
    if (person->doubt != NULL)
        return refuse(err, "%s", person->doubt);
    if (person->user == NULL)
        return refuse(err, "it is granted to a person, and the request has no delegation token of "
                           "a verified user in " OMNIA_HEADER_DELEGATION);
    if (!text_equal(person->workspace, workspace))
        return refuse(err, "the delegation token is not for the Workspace %s", workspace);
    if (person->role == WORKSPACE_NO_ROLE || person->role < role->least)
        return refuse(err, "it needs at least the role %s in the Workspace %s, where %s has %s",
                      workspace_role_name(role->least), workspace, person->user,
                      person->role != WORKSPACE_NO_ROLE ? workspace_role_name(person->role)
                                                        : "none");
    return 0;
}

const struct mount_role *mount_authorize(const struct registry_sandbox *sandbox, const char *role,
                                         const struct person *person, const char *workspace,
                                         struct berth_error *err)
{
    for (size_t i = 0; i < sandbox->mount_role_count; i++) {
        const struct mount_role *found = &sandbox->mount_roles[i];
        if (!text_equal(found->name, role))
            continue;
        if (check_person(found, person, workspace, err) == 0)
            return found;
        berth_fail_context(err, "the mount \"%s\" is refused", role);
        return NULL;
    }
    refuse(err, "the sandbox %s has no mount role \"%s\"; see mountRoles in its ToolRegistry",
           sandbox->name, role);
    return NULL;
}

int mount_check_path(const char *path, struct berth_error *err)
{
    if (strlen(path) > PATH_LIMIT)
        return refuse(err, "the mount's path is longer than %d bytes", PATH_LIMIT);
    if (!path_is_safe_relative(path))
        return refuse(err, "the mount's path \"%s\" is not a plain one inside the content", path);
    if (path_is_reserved(path))
        return refuse(err, "the mount's path leads into " PATH_SANDBOXES ", " PATH_SESSIONS
                           " or " PATH_PRIVATE ", which are berth's own");
    return 0;
}

static const char *find_param(const struct strlist *params, const char *name, size_t length)
{
    for (size_t i = 0; i < params->count; i++) {
        const char *param = params->items[i];
        if (strcspn(param, "=") == length && strncmp(param, name, length) == 0)
            return param + length + 1;
    }
    return NULL;
}

/* A value is one name, so it cannot change how deep the path goes. */
static int check_param(const struct mount_role *role, const char *param, struct berth_error *err)
{
    int length = (int)strcspn(param, "=");
    const char *value = param + length + 1;
    AUTO(mem_free) char *slot = mem_format("{%.*s}", length, param);
    if (strstr(role->path, slot) == NULL)
        return refuse(err, "the mount role \"%s\" has no parameter %s", role->name, slot);
    if (!path_is_safe_relative(value) || strchr(value, '/') != NULL)
        return refuse(err, "the mount's %s must be one plain name: no slash, `.` or `..`", slot);
    return 0;
}

char *mount_fill(const struct mount_role *role, const struct strlist *params,
                 struct berth_error *err)
{
    for (size_t i = 0; i < params->count; i++) {
        if (check_param(role, params->items[i], err) < 0)
            return NULL;
    }
    AUTO(buf_free) struct buf path = {0};
    const char *rest = role->path;
    for (const char *open; (open = strchr(rest, '{')) != NULL;) {
        size_t length = strcspn(open + 1, "}");
        const char *value = open[length + 1] == '}' ? find_param(params, open + 1, length) : NULL;
        if (value == NULL) {
            refuse(err, "the mount role \"%s\" needs the parameter \"%.*s\"", role->name,
                   (int)length, open + 1);
            return NULL;
        }
        buf_printf(&path, "%.*s%s", (int)(open - rest), rest, value);
        rest = open + length + 2;
    }
    buf_add_text(&path, rest);
    return mount_check_path(buf_text(&path), err) < 0 ? NULL : buf_take(&path);
}

#include "proto/api/fields.h"

#include <string.h>

#include "proto/nearest.h"

static const struct {
    const char *name;
    unsigned json_types;
} types[] = {
    [FIELD_TEXT] = {"a string", 1U << JSON_STRING},
    [FIELD_NUMBER] = {"a number", 1U << JSON_INTEGER | 1U << JSON_REAL},
    [FIELD_BOOLEAN] = {"true or false", 1U << JSON_TRUE | 1U << JSON_FALSE},
    [FIELD_OBJECT] = {"an object", 1U << JSON_OBJECT},
    [FIELD_ARRAY] = {"an array", 1U << JSON_ARRAY},
};

static int check_known(const char *name, const struct field *fields, struct berth_error *err)
{
    for (const struct field *field = fields; field->name != NULL; field++)
        if (strcmp(field->name, name) == 0)
            return 0;

    AUTO(strlist_free) struct strlist names = {0};
    for (const struct field *field = fields; field->name != NULL; field++)
        strlist_add(&names, field->name);
    AUTO(mem_free) char *hint = nearest_hint(name, &names);
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "unknown field \"%s\"; %s", name, hint);
}

static int check_value(const json_t *value, const struct field *field, struct berth_error *err)
{
    if (value == NULL || json_is_null(value)) {
        if (field->required)
            return berth_fail(err, BERTH_REASON_BAD_REQUEST, "\"%s\" is required", field->name);
        return 0;
    }
    if ((types[field->type].json_types & 1U << json_typeof(value)) == 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "\"%s\" must be %s", field->name,
                          types[field->type].name);
    return 0;
}

int fields_check(const json_t *json, const struct field *fields, struct berth_error *err)
{
    if (!json_is_object(json))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "expected a JSON object");

    const char *name;
    json_t *value;
    json_object_foreach((json_t *)json, name, value)
        if (check_known(name, fields, err) < 0)
            return -1;
    for (const struct field *field = fields; field->name != NULL; field++)
        if (check_value(json_object_get(json, field->name), field, err) < 0)
            return -1;
    return 0;
}

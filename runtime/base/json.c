#include "runtime/base/json.h"

#include <string.h>

#include "runtime/base/text.h"

void json_drop(json_t **value)
{
    json_decref(*value);
    *value = NULL;
}

/* Checked before parsing, since the parser recurses. */
static bool nests_too_deep(const char *bytes, size_t length)
{
    int depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < length && depth <= JSON_NESTING_LIMIT; i++) {
        char c = bytes[i];
        if (c == '"')
            quoted = !quoted;
        else if (quoted)
            i += c == '\\';
        else if (c == '{' || c == '[')
            depth++;
        else if ((c == '}' || c == ']') && depth > 0)
            depth--;
    }
    return depth > JSON_NESTING_LIMIT;
}

json_t *json_parse_with(const char *bytes, size_t length, size_t flags, struct berth_error *err)
{
    if (nests_too_deep(bytes, length)) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "JSON nesting is past the limit of %d levels",
                   JSON_NESTING_LIMIT);
        return NULL;
    }
    json_error_t cause;
    flags |= JSON_DECODE_ANY | JSON_REJECT_DUPLICATES;
    json_t *value = json_loadb(length > 0 ? bytes : "", length, flags, &cause);
    if (value == NULL) {
        bool nul = json_error_code(&cause) == json_error_null_character;
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "bad JSON at line %d, column %d: %s", cause.line,
                   cause.column, nul ? "a string may not hold \\u0000" : cause.text);
    }
    return value;
}

json_t *json_parse(const char *bytes, size_t length, struct berth_error *err)
{
    return json_parse_with(bytes, length, 0, err);
}

json_t *json_parse_with_nul(const char *bytes, size_t length, struct berth_error *err)
{
    return json_parse_with(bytes, length, JSON_ALLOW_NUL, err);
}

json_t *json_bytes(const char *bytes, size_t length)
{
    AUTO(buf_free) struct buf valid = {0};
    text_add_utf8(&valid, bytes, length);
    return json_stringn_nocheck(buf_text(&valid), valid.length);
}

json_t *json_text(const char *text)
{
    if (text == NULL)
        return NULL;
    json_t *valid = json_string(text);
    return valid != NULL ? valid : json_bytes(text, strlen(text));
}

json_t *json_from_strlist(const struct strlist *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_text(list->items[i]));
    return array;
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int64_t json_get_int(const json_t *object, const char *key, int64_t fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool json_get_bool(const json_t *object, const char *key, bool fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

void json_get_strlist(const json_t *object, const char *key, struct strlist *out)
{
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text != NULL)
            strlist_add(out, text);
    }
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    if (text != NULL)
        json_object_set_new_nocheck(object, key, json_text(text));
}

#include "proto/resource/jsonpath.h"

#include <assert.h>
#include <string.h>

#include "runtime/base/text.h"

#define FILTER "[?(@."

static bool passes(const json_t *item, const char *step)
{
    if (text_starts_with(step, "[*]"))
        return true;
    assert(text_starts_with(step, FILTER));
    const char *name = step + strlen(FILTER);
    const char *text = strchr(name, '"') + 1;
    AUTO(mem_free) char *key = mem_strndup(name, strcspn(name, "="));
    AUTO(mem_free) char *wanted = mem_strndup(text, strcspn(text, "\""));
    return text_equal(json_get_text(item, key), wanted);
}

void jsonpath_select(const json_t *value, const char *path, struct strlist *out)
{
    if (value == NULL)
        return;
    if (*path == '.') {
        size_t length = strcspn(path + 1, ".[");
        jsonpath_select(json_object_getn(value, path + 1, length), path + 1 + length, out);
    } else if (*path == '[') {
        for (size_t i = 0; i < json_array_size(value); i++) {
            if (passes(json_array_get(value, i), path))
                jsonpath_select(json_array_get(value, i), strchr(path, ']') + 1, out);
        }
    } else if (json_is_array(value)) {
        jsonpath_select(value, "[*]", out);
    } else if (json_is_string(value)) {
        strlist_add(out, json_string_value(value));
    } else {
        AUTO(buf_free) struct buf text = {0};
        json_write(&text, value);
        strlist_add(out, buf_text(&text));
    }
}

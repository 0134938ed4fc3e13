/* Gives the very text that jansson would, several times faster: jansson looks for cycles, with a
 * table of printed addresses, and decodes every character. Whatever is unusual is left to it. */
#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"

static int add_chunk(const char *bytes, size_t length, void *out)
{
    buf_add(out, bytes, length);
    return 0;
}

/* It fails within a string that is not UTF-8. What followed that could pass for JSON. */
static bool write_unusual(struct buf *out, const json_t *value)
{
    return json_dump_callback(value, add_chunk, out, JSON_COMPACT | JSON_ENCODE_ANY) == 0;
}

/* Writes nothing, and returns false, unless the text is ASCII that needs no escape. */
static bool write_plain(struct buf *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] < ' ' || text[i] > '~' || text[i] == '"' || text[i] == '\\')
            return false;
    char *to = buf_reserve(out, length + 2);
    to[0] = to[length + 1] = '"';
    memcpy(to + 1, text, length);
    buf_commit(out, length + 2);
    return true;
}

static bool write_key(struct buf *out, const char *key, size_t length)
{
    if (write_plain(out, key, length))
        return true;
    AUTO(json_drop) json_t *text = json_stringn_nocheck(key, length);
    return write_unusual(out, text);
}

static bool write_value(struct buf *out, const json_t *value);

static bool write_object(struct buf *out, json_t *object)
{
    char lead = '{';
    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at)) {
        buf_add_char(out, lead);
        if (!write_key(out, json_object_iter_key(at), json_object_iter_key_len(at)))
            return false;
        buf_add_char(out, ':');
        if (!write_value(out, json_object_iter_value(at)))
            return false;
        lead = ',';
    }
    buf_add_char(out, '}');
    return true;
}

static bool write_array(struct buf *out, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        buf_add_char(out, i == 0 ? '[' : ',');
        if (!write_value(out, json_array_get(array, i)))
            return false;
    }
    buf_add_char(out, ']');
    return true;
}

static bool write_value(struct buf *out, const json_t *value)
{
    if (json_is_string(value))
        return write_plain(out, json_string_value(value), json_string_length(value)) ||
               write_unusual(out, value);
    if (json_object_size(value) > 0)
        return write_object(out, (json_t *)value);
    if (json_array_size(value) > 0)
        return write_array(out, value);
    if (!json_is_integer(value) || json_integer_value(value) < 0)
        return write_unusual(out, value);
    buf_add_text(out, text_decimal((uint64_t)json_integer_value(value)).text);
    return true;
}

void json_write(struct buf *out, const json_t *value)
{
    write_value(out, value);
}

#include "proto/schema/location.h"

#include <string.h>

#include "proto/excerpt.h"
#include "runtime/base/text.h"

static bool is_plain(const char *key)
{
    size_t length = strspn(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    return length > 0 && length <= EXCERPT_LIMIT && key[length] == '\0';
}

static void add_path(struct buf *out, const struct location *field)
{
    if (field == NULL)
        return;
    add_path(out, field->parent);
    if (field->key == NULL)
        buf_printf(out, "[%zu]", field->index);
    else if (is_plain(field->key))
        buf_printf(out, "%s%s", field->parent != NULL ? "." : "", field->key);
    else
        buf_printf(out, "[%s]", excerpt(field->key).text);
}

static void add_pointer(struct buf *out, const struct location *field)
{
    if (field == NULL)
        return;
    add_pointer(out, field->parent);
    buf_add_char(out, '/');
    if (field->key == NULL)
        buf_printf(out, "%zu", field->index);
    for (const char *at = field->key; at != NULL && *at != '\0'; at++) {
        if (*at == '~' || *at == '/')
            buf_add_text(out, *at == '~' ? "~0" : "~1");
        else
            buf_add_char(out, *at);
    }
}

int location_refuse(struct refusal refusal, const struct location *field, const char *format, ...)
{
    if (refusal.pointer != NULL) {
        AUTO(buf_free) struct buf pointer = {0};
        add_pointer(&pointer, field);
        *refusal.pointer = mem_strdup(buf_text(&pointer));
    }
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *message = mem_vformat(format, args);
    va_end(args);
    AUTO(buf_free) struct buf path = {0};
    add_path(&path, field);
    return berth_fail(refusal.err, BERTH_REASON_BAD_REQUEST, "%s%s%s", buf_text(&path),
                      field != NULL ? ": " : "", message);
}

#include "proto/resource/secret_source.h"

#include <string.h>

#include "proto/egress/credential.h"
#include "proto/egress/reasons.h"
#include "runtime/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int secret_source_decode(const json_t *json, struct secret_source *out, struct berth_error *err)
{
    static const char *const fields[] = {
        [SECRET_ENV] = "env",
        [SECRET_FILE] = "file",
        [SECRET_COMMAND] = "command",
    };
    if (json_object_size(json) != 1)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a source is exactly one of env, file, command and secretRef");
    for (enum secret_origin origin = SECRET_ENV; origin < COUNT(fields); origin++) {
        const char *name = json_get_text(json, fields[origin]);
        if (name != NULL) {
            *out = (struct secret_source){origin, .name = mem_strdup(name)};
            return 0;
        }
    }
    const json_t *ref = json_object_get(json, "secretRef");
    *out = (struct secret_source){SECRET_REF, mem_strdup(json_get_text(ref, "name")),
                                  mem_strdup(json_get_text(ref, "key"))};
    return 0;
}

struct secret_source secret_source_copy(const struct secret_source *source)
{
    return (struct secret_source){source->origin, mem_strdup(source->name),
                                  mem_strdup(source->key)};
}

bool secret_source_equal(const struct secret_source *a, const struct secret_source *b)
{
    return a->origin == b->origin && text_equal(a->name, b->name) && text_equal(a->key, b->key);
}

void secret_source_free(struct secret_source *source)
{
    mem_free(&source->name);
    mem_free(&source->key);
    source->origin = SECRET_NOWHERE;
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

char *secret_from_bytes(const char *bytes, size_t length, struct berth_error *err)
{
    const size_t mark = strlen(BYTE_ORDER_MARK);
    size_t start = length >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    while (start < length && is_space(bytes[start]))
        start++;
    while (length > start && is_space(bytes[length - 1]))
        length--;

    AUTO(mem_free) char *secret = mem_strndup(bytes + start, length - start);
    AUTO(berth_error_clear) struct berth_error flaw = {0};
    if (strlen(secret) < length - start)
        berth_fail(err, BERTH_REASON_SECRET_UNAVAILABLE,
                   "the secret holds a NUL; save it as UTF-8, not UTF-16");
    else if (egress_secret_check(secret, &flaw) < 0)
        berth_fail(err, BERTH_REASON_SECRET_UNAVAILABLE, "%s", flaw.message);
    else
        return mem_take(&secret);
    return NULL;
}

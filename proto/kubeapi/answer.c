#include "proto/kubeapi/answer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"

/* Each of these takes the token at `at`, and returns where the next begins. */

static const char *copy_string(struct buf *out, const char *at, const char *end)
{
    static const char nul[] = "\\u0000";
    const char *copied = at;
    for (at++; at < end && *at != '"'; at++) {
        if (*at != '\\' || at + 1 == end)
            continue;
        if ((size_t)(end - at) >= strlen(nul) && memcmp(at, nul, strlen(nul)) == 0) {
            buf_add(out, copied, (size_t)(at - copied));
            buf_add_text(out, "\\ufffd");
            copied = at + strlen(nul);
        }
        at++;
    }
    at += at < end;
    buf_add(out, copied, (size_t)(at - copied));
    return at;
}

static const char *copy_number(struct buf *out, const char *at, const char *end)
{
    size_t start = out->length;
    for (; at < end && *at != '\0' && strchr("0123456789+-.eE", *at) != NULL; at++)
        buf_add_char(out, *at);
    char *rest;
    errno = 0;
    (void)strtoll(buf_text(out) + start, &rest, 10);
    if (errno == ERANGE && *rest == '\0')
        buf_add_text(out, ".0");
    return at;
}

static void tame(struct buf *out, const char *at, const char *end)
{
    size_t depth = 0;
    size_t too_deep_from = 0;
    while (at < end) {
        char c = *at;
        if (c == '"') {
            at = copy_string(out, at, end);
        } else if (c == '-' || (c >= '0' && c <= '9')) {
            at = copy_number(out, at, end);
        } else {
            if ((c == '{' || c == '[') && depth++ == JSON_NESTING_LIMIT)
                too_deep_from = out->length;
            buf_add_char(out, *at++);
            if ((c == '}' || c == ']') && depth > 0 && --depth == JSON_NESTING_LIMIT) {
                buf_truncate(out, too_deep_from);
                buf_add_text(out, "null");
            }
        }
    }
}

void kube_drop_managed_fields(json_t *object)
{
    json_object_del(json_object_get(object, "metadata"), "managedFields");
}

json_t *kube_parse(const char *bytes, size_t length, struct berth_error *err)
{
    json_t *value = json_parse(bytes, length, length > 0 ? NULL : err);
    if (value == NULL && length > 0) {
        AUTO(buf_free) struct buf tamed = {0};
        tame(&tamed, bytes, bytes + length);
        value = json_parse(tamed.data, tamed.length, err);
    }
    kube_drop_managed_fields(value);
    return value;
}

const char *kube_meta(const json_t *object, const char *key)
{
    return json_get_text(json_object_get(object, "metadata"), key);
}

bool kube_is_ending(const json_t *object)
{
    return kube_meta(object, "deletionTimestamp") != NULL;
}

uint64_t kube_version(const json_t *object)
{
    const char *text = kube_meta(object, "resourceVersion");
    return text != NULL ? strtoull(text, NULL, 10) : 0;
}

static const char *reason_for(int status)
{
    switch (status) {
    case 401:
        return BERTH_REASON_UNAUTHENTICATED;
    case 403:
        return BERTH_REASON_FORBIDDEN;
    case 404:
        return BERTH_REASON_NOT_FOUND;
    case 409:
        return BERTH_REASON_CONFLICT;
    case 429:
        return BERTH_REASON_OVERLOADED;
    default:
        return status / 100 == 4 ? BERTH_REASON_BAD_REQUEST : BERTH_REASON_OVERLOADED;
    }
}

int kube_refusal(int status, const json_t *body, struct berth_error *err)
{
    const char *message = json_get_text(body, "message");
    if (message != NULL)
        return berth_fail(err, reason_for(status), "%s", message);
    return berth_fail(err, reason_for(status), "the API server answered %d", status);
}

json_t *kube_event_parse(const char *line, size_t length, enum kube_event_type *type,
                         struct berth_error *err)
{
    static const struct {
        const char *name;
        enum kube_event_type type;
        const char *needs[3]; /* In its object's metadata. */
    } known[] = {
        {"ADDED", KUBE_EVENT_PUT, {"resourceVersion", "name"}},
        {"MODIFIED", KUBE_EVENT_PUT, {"resourceVersion", "name"}},
        {"DELETED", KUBE_EVENT_DELETED, {"resourceVersion", "name"}},
        {"BOOKMARK", KUBE_EVENT_BOOKMARK, {"resourceVersion"}},
        {"ERROR", KUBE_EVENT_ERROR, {NULL}},
    };
    AUTO(json_drop) json_t *event = kube_parse(line, length, err);
    if (event == NULL)
        return NULL;
    json_t *object = json_object_get(event, "object");
    for (size_t i = 0; i < COUNT(known) && json_is_object(object); i++) {
        const char *const *need = known[i].needs;
        while (*need != NULL && kube_meta(object, *need) != NULL)
            need++;
        if (*need == NULL && text_equal(json_get_text(event, "type"), known[i].name)) {
            *type = known[i].type;
            kube_drop_managed_fields(object);
            return json_incref(object);
        }
    }
    berth_fail(err, BERTH_REASON_BAD_REQUEST, "the API server sent a malformed watch event");
    return NULL;
}

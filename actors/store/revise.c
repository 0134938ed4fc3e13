#include "actors/store/revise.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

static json_t *metadata_of(const json_t *json)
{
    return json_object_get(json, "metadata");
}

/* A version 4 UUID. */
static char *uid_of(const struct birth *birth)
{
    uint64_t high = birth->random[0], low = birth->random[1];
    return mem_format("%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-%04" PRIx64 "-%012" PRIx64,
                      high >> 32, high >> 16 & 0xffff, high & 0xfff, (low >> 48 & 0x3fff) | 0x8000,
                      low & 0xffffffffffff);
}

static const struct object *created(const struct object *wanted, const struct birth *birth)
{
    json_t *json = json_deep_copy(wanted->json);
    json_t *metadata = metadata_of(json);
    AUTO(mem_free) char *uid = uid_of(birth);
    json_set_text(metadata, "uid", uid);
    json_set_text(metadata, "resourceVersion", "1");
    json_object_set_new(metadata, "generation", json_integer(1));
    json_set_text(metadata, "creationTimestamp", timestamp_format_seconds(birth->now_ms).text);
    return object_new(json, NULL);
}

/* Makes one member of `to` as it is in `from`. Returns whether that changed it. */
static bool adopt(json_t *to, const json_t *from, const char *key)
{
    const json_t *old = json_object_get(to, key);
    const json_t *new = json_object_get(from, key);
    if (old == new || json_equal(old, new))
        return false;
    if (new != NULL)
        json_object_set_new(to, key, json_deep_copy(new));
    else
        json_object_del(to, key);
    return true;
}

static bool apply(json_t *json, const struct object *wanted, const struct object *current)
{
    bool respecified = adopt(json, wanted->json, "spec");
    if (respecified)
        json_object_set_new(metadata_of(json), "generation", json_integer(current->generation + 1));
    bool relabelled = adopt(metadata_of(json), metadata_of(wanted->json), "labels");
    bool annotated = adopt(metadata_of(json), metadata_of(wanted->json), "annotations");
    return respecified || relabelled || annotated;
}

static bool meets(const char *condition, const char *actual)
{
    return condition[0] == '\0' || text_equal(condition, actual);
}

enum store_outcome revise(enum store_verb verb, const struct object *wanted,
                          const struct object *current, const struct birth *birth,
                          const struct object **next)
{
    if (current == NULL) {
        if (verb != STORE_CREATE && verb != STORE_APPLY)
            return STORE_MISSING;
        *next = created(wanted, birth);
        return STORE_CREATED;
    }
    if (verb == STORE_CREATE || !meets(wanted->uid, current->uid) ||
        !meets(wanted->version, current->version))
        return STORE_CONFLICT;
    if (verb == STORE_DELETE)
        return STORE_DELETED;

    AUTO(json_drop) json_t *json = json_deep_copy(current->json);
    if (!(verb == STORE_APPLY ? apply(json, wanted, current) : adopt(json, wanted->json, "status")))
        return STORE_UNCHANGED;
    AUTO(mem_free) char *version = mem_format("%llu", strtoull(current->version, NULL, 10) + 1);
    json_set_text(metadata_of(json), "resourceVersion", version);
    *next = object_new(mem_take(&json), NULL);
    return STORE_CHANGED;
}

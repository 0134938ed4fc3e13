#include "actors/store/revise.h"

#include <stdlib.h>

#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

static json_t *metadata_of(const json_t *json)
{
    return json_object_get(json, "metadata");
}

static void create(json_t *json, const struct birth *birth)
{
    json_t *metadata = metadata_of(json);
    json_set_text(metadata, "uid", birth->uid);
    json_set_text(metadata, "resourceVersion", "1");
    json_object_set_new(metadata, "generation", json_integer(1));
    json_set_text(metadata, "creationTimestamp", timestamp_format_seconds(birth->now_ms).text);
}

/* Makes one member of `to` as it is in `from`. Returns whether that changed it. */
static bool adopt(json_t *to, const json_t *from, const char *key)
{
    const json_t *old = json_object_get(to, key);
    json_t *new = json_object_get(from, key);
    if (old == new || json_equal(old, new))
        return false;
    if (new != NULL)
        json_object_set(to, key, new);
    else
        json_object_del(to, key);
    return true;
}

static bool apply(json_t *json, const json_t *wanted)
{
    json_t *metadata = metadata_of(json);
    bool respecified = adopt(json, wanted, "spec");
    if (respecified)
        json_object_set_new(metadata, "generation",
                            json_integer(json_get_int(metadata, "generation", 0) + 1));
    bool relabelled = adopt(metadata, metadata_of(wanted), "labels");
    bool annotated = adopt(metadata, metadata_of(wanted), "annotations");
    return respecified || relabelled || annotated;
}

static bool meets(const json_t *wanted, const json_t *json, const char *key)
{
    const char *condition = json_get_text(metadata_of(wanted), key);
    return condition == NULL || text_equal(condition, json_get_text(metadata_of(json), key));
}

char *revise_next_version(const char *version)
{
    return mem_format("%llu", strtoull(version != NULL ? version : "", NULL, 10) + 1);
}

static void count_version(json_t *metadata)
{
    AUTO(mem_free) char *new = revise_next_version(json_get_text(metadata, "resourceVersion"));
    json_set_text(metadata, "resourceVersion", new);
}

enum store_outcome revise(enum store_verb verb, json_t *wanted, json_t **stored,
                          const struct birth *birth)
{
    json_t *json = *stored;
    if (json == NULL) {
        if (verb != STORE_CREATE && verb != STORE_APPLY)
            return STORE_MISSING;
        *stored = json_incref(wanted);
        create(wanted, birth);
        return STORE_CREATED;
    }
    if (verb == STORE_CREATE || !meets(wanted, json, "uid") ||
        !meets(wanted, json, "resourceVersion"))
        return STORE_CONFLICT;
    if (verb == STORE_DELETE)
        return STORE_DELETED;
    if (!(verb == STORE_APPLY ? apply(json, wanted) : adopt(json, wanted, "status")))
        return STORE_UNCHANGED;
    count_version(metadata_of(json));
    return STORE_CHANGED;
}

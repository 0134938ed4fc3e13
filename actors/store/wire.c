/* How the messages of store.h cross a link. */
#include "actors/store/store.h"

static json_t *object_to_json(const void *object)
{
    return json_deep_copy(((const struct object *)object)->json);
}

static const void *object_from_json(json_t *json, struct berth_error *err)
{
    return object_new(json, err);
}

static const char *kind_name(unsigned kind)
{
    return kind_info(kind)->name;
}

static const struct wire_custom object_codec = {object_to_json, object_from_json};

static const struct wire_field an_object = {.kind = WIRE_KIND_CUSTOM, .custom = &object_codec};
static const struct wire_field found_fields[] = {
    {"items", WIRE_ARRAY(struct store_objects, items, count, &an_object)},
    {"outcomes", WIRE_LOCAL(struct store_objects, outcomes)},
    {"position", WIRE(struct store_objects, position), .optional = true},
    {0},
};
static const struct wire_field read_fields[] = {
    {"kind", WIRE_ENUM(struct store_read, kind, KIND_COUNT), .value_name = kind_name},
    {"namespace", WIRE(struct store_read, namespace), .optional = true},
    {"name", WIRE(struct store_read, name), .optional = true},
    {"ownerUid", WIRE(struct store_read, owner_uid), .optional = true},
    {"paged", WIRE(struct store_read, paged)},
    {"scans", WIRE(struct store_read, scans), .optional = true},
    {"position", WIRE(struct store_read, position), .optional = true},
    {"last", WIRE_CUSTOM(struct store_read, last, &object_codec), .optional = true},
    {0},
};
static const struct wire_type found_wire = {&store_objects_type, .fields = found_fields};
const struct wire_type store_read_wire = {&store_read_type, read_fields, .answer = &found_wire};

static const struct wire_field an_object_or_none = {
    .kind = WIRE_KIND_CUSTOM, .custom = &object_codec, .optional = true};
static const struct wire_field an_outcome = {.kind = WIRE_KIND_ENUM, .values = STORE_MISSING + 1};
static const struct wire_field written_fields[] = {
    {"items", WIRE_ARRAY(struct store_objects, items, count, &an_object_or_none)},
    {"outcomes", WIRE_PARALLEL(struct store_objects, outcomes, count, &an_outcome)},
    {"position", WIRE_LOCAL(struct store_objects, position)},
    {0},
};
static const struct wire_field change_fields[] = {
    {"verb", WIRE_ENUM(struct store_change, verb, STORE_DELETE + 1)},
    {"resource", WIRE(struct store_change, resource)},
    {0},
};
static const struct wire_field a_change = {.kind = WIRE_KIND_STRUCT, .inner = change_fields};
static const struct wire_field write_fields[] = {
    {"changes", WIRE_ARRAY(struct store_write, changes, count, &a_change)},
    {0},
};
const struct wire_type store_written_wire = {&store_objects_type, .fields = written_fields};
const struct wire_type store_write_wire = {&store_write_type, write_fields,
                                           .answer = &store_written_wire};

static const struct wire_field watch_fields[] = {
    {"kind", WIRE_ENUM(struct store_watch, kind, KIND_COUNT), .value_name = kind_name},
    {"watcher", WIRE(struct store_watch, watcher)},
    {0},
};
static const struct wire_field event_fields[] = {
    {"object", WIRE_CUSTOM(struct store_event, object, &object_codec), .optional = true},
    {"deleted", WIRE(struct store_event, deleted)},
    {0},
};
const struct wire_type store_watch_wire = {&store_watch_type, .fields = watch_fields};
const struct wire_type store_event_wire = {&store_event_type, .fields = event_fields};

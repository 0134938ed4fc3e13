#include "tests/support/link_samples.h"

#include <stdlib.h>

static void note_clear(struct message *message)
{
    struct note *note = (struct note *)message;
    free(note->text);
    buf_free(&note->bytes);
    strlist_free(&note->words);
}

const struct message_type note_type = {"note", sizeof(struct note), .clear = note_clear};

struct note *note_new(enum deed deed, int64_t number)
{
    struct note *note = message_new(&note_type);
    note->deed = deed;
    note->number = number;
    return note;
}

struct note *note_fill(struct note *note, size_t bytes)
{
    char *room = buf_reserve(&note->bytes, bytes);
    for (size_t i = 0; i < bytes; i++)
        room[i] = (char)(i % 251);
    buf_commit(&note->bytes, bytes);
    return note;
}

static const struct wire_type *note_answer(const void *request)
{
    return ((const struct note *)request)->deed == DEED_ACK ? NULL : &note_wire;
}

static const struct wire_field part_fields[] = {{"size", WIRE(struct note_part, size)}, {0}};
static const struct wire_field note_fields[] = {
    {"deed", WIRE_ENUM(struct note, deed, DEED_COUNT)},
    {"number", WIRE(struct note, number)},
    {"flag", WIRE(struct note, flag)},
    {"text", WIRE(struct note, text), .optional = true},
    {"bytes", WIRE(struct note, bytes)},
    {"words", WIRE(struct note, words)},
    {"actor", WIRE(struct note, actor)},
    {"part", WIRE_STRUCT(struct note, part, part_fields)},
    {0},
};
const struct wire_type note_wire = {&note_type, note_fields, .answer_to = note_answer};

static json_t *object_to_json(const void *object)
{
    return json_deep_copy(((const struct object *)object)->json);
}

static const void *object_from_json(json_t *json, struct berth_error *err)
{
    return object_new(json, err);
}

static const struct wire_custom object_codec = {object_to_json, object_from_json};
static const struct wire_field an_object = {
    .kind = WIRE_KIND_CUSTOM, .custom = &object_codec, .optional = true};
static const struct wire_field an_outcome = {.kind = WIRE_KIND_ENUM, .values = STORE_MISSING + 1};

static const struct wire_field found_fields[] = {
    {"items", WIRE_ARRAY(struct store_objects, items, count, &an_object)},
    {0},
};
static const struct wire_field read_fields[] = {
    {"kind", WIRE_ENUM(struct store_read, kind, KIND_COUNT)},
    {"namespace", WIRE(struct store_read, namespace), .optional = true},
    {"name", WIRE(struct store_read, name), .optional = true},
    {0},
};
static const struct wire_type found_wire = {&store_objects_type, .fields = found_fields};
const struct wire_type read_wire = {&store_read_type, read_fields, .answer = &found_wire};

static const struct wire_field written_fields[] = {
    {"items", WIRE_ARRAY(struct store_objects, items, count, &an_object)},
    {"outcomes", WIRE_PARALLEL(struct store_objects, outcomes, count, &an_outcome)},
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
const struct wire_type written_wire = {&store_objects_type, .fields = written_fields};
const struct wire_type write_wire = {&store_write_type, write_fields, .answer = &written_wire};

static const struct wire_field watch_fields[] = {
    {"kind", WIRE_ENUM(struct store_watch, kind, KIND_COUNT)},
    {"watcher", WIRE(struct store_watch, watcher)},
    {0},
};
static const struct wire_field event_fields[] = {
    {"object", WIRE_CUSTOM(struct store_event, object, &object_codec), .optional = true},
    {"deleted", WIRE(struct store_event, deleted)},
    {0},
};
const struct wire_type watch_wire = {&store_watch_type, .fields = watch_fields};
const struct wire_type event_wire = {&store_event_type, .fields = event_fields};

const struct wire_type *const sample_wires[] = {
    &note_wire, &read_wire, &write_wire, &written_wire, &watch_wire, &event_wire, NULL};

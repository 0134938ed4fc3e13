#include "tests/support/link_samples.h"

#include <stdlib.h>

#include "actors/agent/request.h"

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

const struct wire_type *const sample_wires[] = {
    &note_wire,        &store_read_wire,  &store_write_wire,     &store_written_wire,
    &store_watch_wire, &store_event_wire, &sandbox_request_wire, NULL};

/* How a message type crosses a link: a table of its fields.
 *
 *     static const struct wire_field sweep_fields[] = {
 *         {"inUse", WIRE(struct content_sweep, in_use)},
 *         {"now", WIRE(struct content_sweep, now_ms)},
 *         {0},
 *     };
 *     const struct wire_type sweep_wire = {&content_sweep_type, sweep_fields, &swept_wire};
 *
 * A message is a msgpack map, under its message_type's name. Those names and the fields' are a
 * promise to other versions. A reader skips the fields that it does not know and leaves absent ones
 * zero, except that it refuses to leave a pointer NULL unless the field is `optional`.
 *
 * A table names every member, with WIRE_LOCAL for one that stays behind. tests/unit/test_wires.c
 * fails if a struct has room that its table does not account for.
 *
 * A message that is refused halfway is freed, so its `clear` must cope with zeroed members and
 * elements. The table checks form, not sense: handlers distrust what a lesser role may send. */
#pragma once

#include "runtime/actor/message.h"
#include "runtime/base/json.h"

enum wire_kind {
    WIRE_KIND_BOOL,
    WIRE_KIND_INT,
    WIRE_KIND_UINT,
    WIRE_KIND_ENUM,
    WIRE_KIND_TEXT, /* Any bytes but NUL. */
    WIRE_KIND_BYTES,
    WIRE_KIND_TEXTS,
    WIRE_KIND_ACTOR, /* Arrives as an address that works there. */
    WIRE_KIND_JSON,
    WIRE_KIND_CUSTOM,
    WIRE_KIND_STRUCT,
    WIRE_KIND_ARRAY,
    WIRE_KIND_PARALLEL,
    WIRE_KIND_LOCAL,
};

/* For a pointer to something that has a JSON form already. */
struct wire_custom {
    json_t *(*to_json)(const void *value); /* Returns a reference for the caller to drop. */
    const void *(*from_json)(json_t *json, struct berth_error *err); /* Takes `json`. */
};

struct wire_field {
    const char *name;
    enum wire_kind kind;
    bool optional;
    /* For an enum whose numbers may change: it crosses by these names. */
    const char *(*value_name)(unsigned value);
    /* The rest is set by the macros below. */
    size_t offset, size;
    unsigned values;
    const struct wire_custom *custom;
    const struct wire_field *inner;
    size_t count_offset, element_size;
};

struct wire_type {
    const struct message_type *type;
    const struct wire_field *fields; /* Ends with {0}. NULL if there are none. */
    /* What answers it; NULL for a bare acknowledgement. An asker is never given anything else. */
    const struct wire_type *answer;
    /* In place of `answer`, where that depends on the request. */
    const struct wire_type *(*answer_to)(const void *request);
};

/* clang-format off */
#define WIRE_MEMBER(type, member) (((type *)NULL)->member)
#define WIRE_PLACE(type, member)                                                                   \
    .offset = offsetof(type, member), .size = sizeof(__typeof__(WIRE_MEMBER(type, member)))

/* A member whose C type says it all. */
#define WIRE(type, member)                                                                         \
    WIRE_PLACE(type, member),                                                                      \
    .kind = _Generic(WIRE_MEMBER(type, member),                                                    \
                     bool: WIRE_KIND_BOOL,                                                         \
                     int64_t: WIRE_KIND_INT,                                                       \
                     uint64_t: WIRE_KIND_UINT,                                                     \
                     char *: WIRE_KIND_TEXT,                                                       \
                     struct buf: WIRE_KIND_BYTES,                                                  \
                     struct strlist: WIRE_KIND_TEXTS,                                              \
                     struct actor_ref: WIRE_KIND_ACTOR,                                            \
                     json_t *: WIRE_KIND_JSON)

/* An enum whose values are 0 to `count` - 1. New ones go last. */
#define WIRE_ENUM(type, member, count)                                                             \
    WIRE_PLACE(type, member), .values = (count),                                                   \
    .kind = _Generic(WIRE_MEMBER(type, member), unsigned: WIRE_KIND_ENUM)

/* A member that does not cross, and arrives zeroed. */
#define WIRE_LOCAL(type, member) WIRE_PLACE(type, member), .kind = WIRE_KIND_LOCAL

#define WIRE_CUSTOM(type, member, codec)                                                           \
    WIRE_PLACE(type, member), .kind = WIRE_KIND_CUSTOM, .custom = (codec)

/* A struct that is embedded, with a table of its own. */
#define WIRE_STRUCT(type, member, fields)                                                          \
    WIRE_PLACE(type, member), .kind = WIRE_KIND_STRUCT, .inner = (fields)

/* A pointer to as many elements as the size_t `count` says. `element` is one nameless field, such
 * as {.kind = WIRE_KIND_STRUCT, .inner = fields}. */
#define WIRE_ARRAY(type, member, count, element)                                                   \
    .kind = WIRE_KIND_ARRAY, WIRE_ELEMENTS(type, member, count, element)

/* A further array that shares the count of one earlier in the table. */
#define WIRE_PARALLEL(type, member, count, element)                                                \
    .kind = WIRE_KIND_PARALLEL, WIRE_ELEMENTS(type, member, count, element)

#define WIRE_ELEMENTS(type, member, count, element)                                                \
    WIRE_PLACE(type, member), .inner = (element),                                                  \
    .element_size = sizeof(*WIRE_MEMBER(type, member)),                                            \
    .count_offset = _Generic(WIRE_MEMBER(type, count), size_t: offsetof(type, count))
/* clang-format on */

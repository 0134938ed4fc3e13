/* Cedar's values. They are immutable, and borrow their parts from an arena or from JSON. */
#pragma once

#include <stdint.h>

#include "runtime/base/arena.h"

/* One bit each, so that an operation can name all the types that it takes. */
enum cedar_type {
    CEDAR_BOOL = 1 << 0,
    CEDAR_LONG = 1 << 1,
    CEDAR_DECIMAL = 1 << 2,  /* In ten-thousandths. */
    CEDAR_DATETIME = 1 << 3, /* In milliseconds since the epoch. */
    CEDAR_DURATION = 1 << 4, /* In milliseconds. */
    CEDAR_STRING = 1 << 5,
    CEDAR_IP = 1 << 6,     /* The bytes of a struct that extensions.c knows. */
    CEDAR_ENTITY = 1 << 7, /* Two strings: its type and its id. */
    CEDAR_SET = 1 << 8,    /* In order, and each once. */
    CEDAR_RECORD = 1 << 9, /* Fields, in the order of their names. */
    CEDAR_FIELD = 1 << 10, /* A name and a value. */
    CEDAR_LIST = 1 << 11,  /* The strings of a pattern or of a path, as they were written. */
    CEDAR_ERROR = 1 << 12, /* Its message. */

    CEDAR_NUMBERS = CEDAR_BOOL | CEDAR_LONG | CEDAR_DECIMAL | CEDAR_DATETIME | CEDAR_DURATION,
    CEDAR_TEXTS = CEDAR_STRING | CEDAR_IP | CEDAR_ERROR,
    CEDAR_ANY = CEDAR_FIELD - 1,
};

struct cedar_value {
    enum cedar_type type;
    uint32_t weight; /* The steps that it takes to read all its parts. It saturates. */
    size_t count;    /* Of bytes or items. */
    union {
        int64_t number;
        const char *bytes; /* Followed by a NUL. */
        const struct cedar_value *items;
    };
};

struct cedar_value cedar_number(enum cedar_type type, int64_t number);
struct cedar_value cedar_bool(bool truth);
struct cedar_value cedar_text(enum cedar_type type, const char *bytes, size_t length);
struct cedar_value cedar_error(struct arena *arena, const char *format, ...) PRINTF(2, 3);
struct cedar_value cedar_pair(struct arena *arena, enum cedar_type type, struct cedar_value first,
                              struct cedar_value second);
/* Keeps `items`, which it puts in order for a set or a record. */
struct cedar_value cedar_collection(enum cedar_type type, struct cedar_value *items, size_t count);

/* A total order, in which only equal values tie. */
int cedar_compare(const struct cedar_value *a, const struct cedar_value *b);
bool cedar_set_has(struct cedar_value set, const struct cedar_value *item);
/* NULL if the record has no field of that name. */
const struct cedar_value *cedar_record_get(struct cedar_value record, struct cedar_value name);

/* "a set", for the first of the types. */
const char *cedar_type_name(enum cedar_type types);
/* Whether an entity's type is Action, in any namespace. */
bool cedar_is_action(struct cedar_value entity);

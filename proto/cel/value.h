/* CEL's values. Each is immutable, and borrows what it points to from the program, the bindings or
 * the evaluation's arena. An error is a value too, since `&&` and `||` may discard one. */
#pragma once

#include "proto/excerpt.h"
#include "runtime/base/json.h"

enum cel_kind {
    CEL_NULL,
    CEL_BOOL,
    CEL_INT,
    CEL_UINT,
    CEL_DOUBLE,
    CEL_STRING,
    CEL_BYTES,
    CEL_LIST,
    CEL_MAP,
    CEL_TIMESTAMP,
    CEL_DURATION,
    CEL_TYPE,
    CEL_OPTIONAL,
    CEL_URL,
    CEL_QUANTITY,
    CEL_PREPARED, /* A compiled pattern or time zone, which no expression sees. */
    CEL_ERROR,
};

/* It may hold NULs, and need not end in one. A string's is valid UTF-8. */
struct cel_text {
    const char *bytes;
    size_t length;
};

/* A list's items, or a map's keys and values by turns. */
struct cel_items {
    const struct cel_value *values;
    size_t count; /* Of items, or of pairs. */
};

struct cel_time {
    int64_t seconds;
    int32_t nanos; /* From 0 to 999,999,999. */
};

struct cel_fault {
    const char *message;
    size_t place; /* One more than its offset in the source; 0 until the evaluator has seen it. */
};

struct cel_value {
    enum cel_kind kind;
    bool is_json; /* A list or a map that is read in place, from `json`. */
    union {
        bool boolean;
        int64_t integer; /* Also a duration, in nanoseconds. */
        uint64_t natural;
        double real; /* Also a quantity. */
        struct cel_text text;
        struct cel_items items;
        const json_t *json;
        struct cel_time time;
        enum cel_kind type;
        const struct cel_value *held; /* By an optional; NULL for none. */
        const struct cel_url *url;
        const void *prepared;
        struct cel_fault fault;
    };
};

static inline struct cel_value cel_bool(bool boolean)
{
    return (struct cel_value){CEL_BOOL, .boolean = boolean};
}

static inline struct cel_value cel_int(int64_t integer)
{
    return (struct cel_value){CEL_INT, .integer = integer};
}

static inline struct cel_value cel_uint(uint64_t natural)
{
    return (struct cel_value){CEL_UINT, .natural = natural};
}

static inline struct cel_value cel_double(double real)
{
    return (struct cel_value){CEL_DOUBLE, .real = real};
}

static inline struct cel_value cel_string(struct cel_text text)
{
    return (struct cel_value){CEL_STRING, .text = text};
}

static inline struct cel_value cel_list(const struct cel_value *values, size_t count)
{
    return (struct cel_value){CEL_LIST, .items = {values, count}};
}

static inline bool cel_failed(struct cel_value value)
{
    return value.kind == CEL_ERROR;
}

static inline bool cel_is_number(struct cel_value value)
{
    return value.kind == CEL_INT || value.kind == CEL_UINT || value.kind == CEL_DOUBLE;
}

/* The bytes from `from` up to `to`. */
static inline struct cel_text cel_slice(struct cel_text text, size_t from, size_t to)
{
    return (struct cel_text){text.bytes + from, to - from};
}

struct cel_text cel_text_of(const char *string);
bool cel_text_equal(struct cel_text a, struct cel_text b);
int cel_text_order(struct cel_text a, struct cel_text b);
size_t cel_text_characters(struct cel_text text);
struct excerpt cel_excerpt(struct cel_text text);

const char *cel_type_name(enum cel_kind kind);
bool cel_type_by_name(const char *name, enum cel_kind *out);
/* Whether `letter`, of a function's signature, stands for this kind. */
bool cel_kind_fits(enum cel_kind kind, char letter);

double cel_number_as_double(struct cel_value number);

#include "proto/cel/value.h"

#include <string.h>

static const struct {
    char letter;
    const char *name;
} types[CEL_PREPARED] = {
    [CEL_NULL] = {'n', "null_type"},
    [CEL_BOOL] = {'b', "bool"},
    [CEL_INT] = {'i', "int"},
    [CEL_UINT] = {'u', "uint"},
    [CEL_DOUBLE] = {'d', "double"},
    [CEL_STRING] = {'s', "string"},
    [CEL_BYTES] = {'y', "bytes"},
    [CEL_LIST] = {'l', "list"},
    [CEL_MAP] = {'m', "map"},
    [CEL_TIMESTAMP] = {'t', "google.protobuf.Timestamp"},
    [CEL_DURATION] = {'D', "google.protobuf.Duration"},
    [CEL_TYPE] = {'T', "type"},
    [CEL_OPTIONAL] = {'o', "optional_type"},
    [CEL_URL] = {'U', "kubernetes.URL"},
    [CEL_QUANTITY] = {'q', "kubernetes.Quantity"},
};

const char *cel_type_name(enum cel_kind kind)
{
    return types[kind].name;
}

bool cel_type_by_name(const char *name, enum cel_kind *out)
{
    for (enum cel_kind kind = 0; kind < COUNT(types); kind++) {
        if (strcmp(types[kind].name, name) == 0) {
            *out = kind;
            return true;
        }
    }
    return false;
}

bool cel_kind_fits(enum cel_kind kind, char letter)
{
    return letter == types[kind].letter || letter == '*';
}

struct cel_text cel_text_of(const char *string)
{
    return (struct cel_text){string, strlen(string)};
}

bool cel_text_equal(struct cel_text a, struct cel_text b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

int cel_text_order(struct cel_text a, struct cel_text b)
{
    int order = memcmp(a.bytes, b.bytes, a.length < b.length ? a.length : b.length);
    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

size_t cel_text_characters(struct cel_text text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += (text.bytes[i] & 0xc0) != 0x80;
    return count;
}

struct excerpt cel_excerpt(struct cel_text text)
{
    char start[EXCERPT_LIMIT + 8] = {0}; /* Enough for excerpt to see that there is more. */
    memcpy(start, text.bytes, text.length < sizeof start ? text.length : sizeof start - 1);
    return excerpt(start);
}

double cel_number_as_double(struct cel_value number)
{
    if (number.kind == CEL_DOUBLE)
        return number.real;
    return number.kind == CEL_INT ? (double)number.integer : (double)number.natural;
}

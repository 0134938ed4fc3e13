/* The shape of a request's body. */
#pragma once

#include "runtime/base/json.h"

enum field_type {
    FIELD_TEXT,
    FIELD_NUMBER,
    FIELD_BOOLEAN,
    FIELD_OBJECT,
    FIELD_ARRAY,
};

struct field {
    const char *name;
    enum field_type type;
    bool required;
};

/* Refuses, as BadRequest, anything but an object with these fields, which end with {0}. An unknown
 * field is told the nearest valid name. A null counts as left out. */
int fields_check(const json_t *json, const struct field *fields, struct berth_error *err);

#include "proto/cel/export.h"

#include <math.h>

#include "proto/base64.h"
#include "proto/cel/collection.h"
#include "proto/cel/print.h"
#include "proto/cel/url.h"

enum {
    NODE_SIZE = 128 /* About what jansson takes for a value and its place. */
};

/* One value can stand in a result many times over, so the copy is held to the limits too. */
struct exporter {
    struct cel_run *run;
    size_t size;
    struct berth_error *err;
};

static json_t *export(struct exporter *exporter, struct cel_value value, int depth);

static bool grow(struct exporter *exporter, size_t length)
{
    exporter->size += length;
    return cel_has_room(exporter->run, exporter->size);
}

static json_t *export_text(struct exporter *exporter, const char *bytes, size_t length)
{
    return grow(exporter, length) ? json_stringn_nocheck(bytes, length) : NULL;
}

static json_t *export_printed(struct exporter *exporter, struct cel_value value)
{
    AUTO(buf_free) struct buf text = {0};
    if (value.kind == CEL_BYTES) {
        base64_encode(&text, value.text.bytes, value.text.length);
    } else if (value.kind == CEL_URL) {
        buf_add(&text, value.url->scheme.bytes, value.url->scheme.length);
        buf_add_text(&text, text.length > 0 ? ":" : "");
        buf_add(&text, value.url->after_scheme.bytes, value.url->after_scheme.length);
    } else {
        cel_print(&text, value);
    }
    return export_text(exporter, buf_text(&text), text.length);
}

static json_t *export_list(struct exporter *exporter, struct cel_value list, int depth)
{
    AUTO(json_drop) json_t *array = json_array();
    for (struct cel_cursor at = {.over = list}; cel_next(exporter->run, &at);) {
        if (json_array_append_new(array, export(exporter, at.item, depth + 1)) < 0)
            return NULL;
    }
    return mem_take(&array);
}

static json_t *export_map(struct exporter *exporter, struct cel_value map, int depth)
{
    AUTO(json_drop) json_t *object = json_object();
    for (struct cel_cursor at = {.over = map}; cel_next(exporter->run, &at);) {
        if (at.item.kind != CEL_STRING) {
            berth_fail(exporter->err, BERTH_REASON_BAD_REQUEST,
                       "the result has a map with a key of type %s, which JSON cannot hold",
                       cel_type_name(at.item.kind));
            return NULL;
        }
        struct cel_text key = at.item.text;
        json_t *member = grow(exporter, key.length) ? export(exporter, at.mapped, depth + 1) : NULL;
        if (json_object_setn_new_nocheck(object, key.bytes, key.length, member) < 0)
            return NULL;
    }
    return mem_take(&object);
}

static json_t *export(struct exporter *exporter, struct cel_value value, int depth)
{
    if (depth > JSON_NESTING_LIMIT) {
        berth_fail(exporter->err, BERTH_REASON_TOO_LARGE,
                   "the result's nesting is past the limit of %d levels", JSON_NESTING_LIMIT);
        return NULL;
    }
    if (!grow(exporter, NODE_SIZE))
        return NULL;
    switch (value.kind) {
    case CEL_NULL:
        return json_null();
    case CEL_BOOL:
        return json_boolean(value.boolean);
    case CEL_INT:
        return json_integer(value.integer);
    case CEL_UINT:
        return value.natural <= INT64_MAX ? json_integer(value.integer)
                                          : export_printed(exporter, value);
    case CEL_DOUBLE:
    case CEL_QUANTITY:
        if (isfinite(value.real))
            return json_real(value.real);
        return json_string(isnan(value.real) ? "NaN" : value.real > 0 ? "Infinity" : "-Infinity");
    case CEL_STRING:
        return export_text(exporter, value.text.bytes, value.text.length);
    case CEL_LIST:
        return export_list(exporter, value, depth);
    case CEL_MAP:
        return export_map(exporter, value, depth);
    case CEL_OPTIONAL:
        return value.held != NULL ? export(exporter, *value.held, depth) : json_null();
    default:
        return export_printed(exporter, value);
    }
}

json_t *cel_export(struct cel_run *run, struct cel_value value, struct berth_error *err)
{
    return export(&(struct exporter){.run = run, .err = err}, value, 0);
}

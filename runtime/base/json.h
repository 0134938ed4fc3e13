/* JSON at the edges: parsing within limits, and reading or writing one member at a time. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "runtime/base/buf.h"
#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

enum {
    JSON_NESTING_LIMIT = 100
};

/* For AUTO(json_drop) json_t *value = ... */
void json_drop(json_t **value);

/* Returns a new reference. Refuses repeated keys, U+0000 and nesting past the limit as
 * BadRequest, with line and column. */
json_t *json_parse(const char *bytes, size_t length, struct berth_error *err);
/* The same, but a string that is not a key may hold U+0000. */
json_t *json_parse_with_nul(const char *bytes, size_t length, struct berth_error *err);
/* The same as json_parse, with more of jansson's flags for decoding. */
json_t *json_parse_with(const char *bytes, size_t length, size_t flags, struct berth_error *err);
/* Appends the compact form, which holds no line break. */
void json_write(struct buf *out, const json_t *value);

/* A string of any bytes, made valid as text_add_utf8 does. NULL gives NULL. */
json_t *json_text(const char *text);
json_t *json_bytes(const char *bytes, size_t length);
json_t *json_from_strlist(const struct strlist *list);

/* Each gives NULL or the fallback for a member that is absent or of another type. */
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_int(const json_t *object, const char *key, int64_t fallback);
bool json_get_bool(const json_t *object, const char *key, bool fallback);
/* Appends the strings of an array member. */
void json_get_strlist(const json_t *object, const char *key, struct strlist *out);

/* Sets a member, unless `text` is NULL. */
void json_set_text(json_t *object, const char *key, const char *text);

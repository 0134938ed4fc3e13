/* Structs to msgpack and back, by the tables of wire.h. */
#pragma once

#include <msgpack.h>

#include "runtime/link/wire.h"

/* Turns addresses into the numbers that one connection knows them by, and back. Never sees the
 * zero address, whose number is 0. */
struct translator {
    int64_t (*to_number)(struct translator *translator, struct actor_ref actor);
    int (*to_actor)(struct translator *translator, int64_t number, struct actor_ref *actor,
                    struct berth_error *err);
};

/* Appends to `out`. */
msgpack_packer codec_packer(struct buf *out);

/* Fails as BadRequest, with part of it written, for an enum or a NULL that the table forbids. */
int codec_encode(msgpack_packer *packer, const struct wire_field *fields, const void *value,
                 struct translator *translator, struct berth_error *err);
/* Fills a zeroed struct, which the caller frees whether or not this succeeds. */
int codec_decode(const msgpack_object *map, const struct wire_field *fields, void *value,
                 struct translator *translator, struct berth_error *err);

/* Whether a field is a pointer whose NULL means that there is no value. */
static inline bool codec_is_pointer(const struct wire_field *field)
{
    return field->kind == WIRE_KIND_TEXT || field->kind == WIRE_KIND_JSON ||
           field->kind == WIRE_KIND_CUSTOM;
}

/* Whether a msgpack value is that string. */
static inline bool codec_is_text(const msgpack_object *object, const char *text)
{
    size_t length = strlen(text);
    return object->type == MSGPACK_OBJECT_STR && object->via.str.size == length &&
           memcmp(object->via.str.ptr, text, length) == 0;
}

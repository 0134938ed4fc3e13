#include "runtime/link/codec.h"

struct decoder {
    struct translator *translator;
    struct berth_error *err;
};

static int expected(const struct decoder *decoder, const char *what)
{
    return berth_fail(decoder->err, BERTH_REASON_BAD_REQUEST, "expected %s", what);
}

static int get_bool(const struct decoder *decoder, const msgpack_object *object, bool *out)
{
    if (object->type != MSGPACK_OBJECT_BOOLEAN)
        return expected(decoder, "true or false");
    *out = object->via.boolean;
    return 0;
}

static int get_int(const struct decoder *decoder, const msgpack_object *object, int64_t *out)
{
    if (object->type != MSGPACK_OBJECT_NEGATIVE_INTEGER &&
        (object->type != MSGPACK_OBJECT_POSITIVE_INTEGER || object->via.u64 > INT64_MAX))
        return expected(decoder, "a signed 64-bit integer");
    *out = object->via.i64;
    return 0;
}

static int get_uint(const struct decoder *decoder, const msgpack_object *object, uint64_t *out)
{
    if (object->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
        return expected(decoder, "an integer that is not negative");
    *out = object->via.u64;
    return 0;
}

static int get_enum(const struct decoder *decoder, const msgpack_object *object, unsigned values,
                    unsigned *out)
{
    if (object->type != MSGPACK_OBJECT_POSITIVE_INTEGER || object->via.u64 >= values)
        return berth_fail(decoder->err, BERTH_REASON_BAD_REQUEST, "expected a number below %u",
                          values);
    *out = (unsigned)object->via.u64;
    return 0;
}

static int get_named(const struct decoder *decoder, const msgpack_object *object,
                     const struct wire_field *field, unsigned *out)
{
    for (unsigned value = 0; value < field->values; value++) {
        if (codec_is_text(object, field->value_name(value))) {
            *out = value;
            return 0;
        }
    }
    return expected(decoder, "a name that this version knows");
}

static int get_text(const struct decoder *decoder, const msgpack_object *object, char **out)
{
    const msgpack_object_str *text = &object->via.str;
    if (object->type != MSGPACK_OBJECT_STR || memchr(text->ptr, '\0', text->size) != NULL)
        return expected(decoder, "a string without NUL");
    *out = mem_strndup(text->ptr, text->size);
    return 0;
}

static int get_bytes(const struct decoder *decoder, const msgpack_object *object, struct buf *out)
{
    if (object->type != MSGPACK_OBJECT_BIN)
        return expected(decoder, "bytes");
    buf_add(out, object->via.bin.ptr, object->via.bin.size);
    return 0;
}

static int get_texts(const struct decoder *decoder, const msgpack_object *object,
                     struct strlist *out)
{
    if (object->type != MSGPACK_OBJECT_ARRAY)
        return expected(decoder, "an array");
    for (size_t i = 0; i < object->via.array.size; i++) {
        AUTO(mem_free) char *text = NULL;
        if (get_text(decoder, &object->via.array.ptr[i], &text) < 0)
            return berth_fail_context(decoder->err, "element %zu", i);
        strlist_add(out, text);
    }
    return 0;
}

static int get_actor(const struct decoder *decoder, const msgpack_object *object,
                     struct actor_ref *out)
{
    struct translator *translator = decoder->translator;
    int64_t number = 0;
    if (get_int(decoder, object, &number) < 0)
        return -1;
    return number != 0 ? translator->to_actor(translator, number, out, decoder->err) : 0;
}

static int get_json(const struct decoder *decoder, const msgpack_object *object, json_t **out)
{
    if (object->type != MSGPACK_OBJECT_STR)
        return expected(decoder, "JSON in a string");
    *out = json_parse(object->via.str.ptr, object->via.str.size, decoder->err);
    return *out != NULL ? 0 : -1;
}

static int get_custom(const struct decoder *decoder, const msgpack_object *object,
                      const struct wire_custom *custom, const void **out)
{
    json_t *json = NULL;
    if (get_json(decoder, object, &json) < 0)
        return -1;
    *out = custom->from_json(json, decoder->err);
    return *out != NULL ? 0 : -1;
}

static int get_field(const struct decoder *decoder, const msgpack_object *object,
                     const struct wire_field *field, char *base);

static int get_array(const struct decoder *decoder, const msgpack_object *object,
                     const struct wire_field *field, char *base)
{
    size_t *count = (size_t *)(base + field->count_offset);
    if (object->type != MSGPACK_OBJECT_ARRAY)
        return expected(decoder, "an array");
    if (field->kind == WIRE_KIND_PARALLEL && object->via.array.size != *count)
        return berth_fail(decoder->err, BERTH_REASON_BAD_REQUEST, "expected %zu elements", *count);

    *count = object->via.array.size;
    char *elements = mem_array(*count, field->element_size);
    *(char **)(base + field->offset) = elements;
    for (size_t i = 0; i < *count; i++) {
        if (get_field(decoder, &object->via.array.ptr[i], field->inner,
                      elements + i * field->element_size) < 0)
            return berth_fail_context(decoder->err, "element %zu", i);
    }
    return 0;
}

static int get_nothing(const struct decoder *decoder, const struct wire_field *field, char *base)
{
    if (field->kind == WIRE_KIND_STRUCT) /* Its own fields may be needed. */
        return get_field(decoder, &(msgpack_object){.type = MSGPACK_OBJECT_MAP}, field, base);

    bool needed = field->kind == WIRE_KIND_PARALLEL ? *(size_t *)(base + field->count_offset) > 0
                                                    : codec_is_pointer(field);
    if (needed && !field->optional)
        return berth_fail(decoder->err, BERTH_REASON_BAD_REQUEST, "it is missing");
    return 0;
}

static int get_field(const struct decoder *decoder, const msgpack_object *object,
                     const struct wire_field *field, char *base)
{
    void *member = base + field->offset;
    if (object == NULL || object->type == MSGPACK_OBJECT_NIL)
        return get_nothing(decoder, field, base);

    switch (field->kind) {
    case WIRE_KIND_BOOL:
        return get_bool(decoder, object, member);
    case WIRE_KIND_INT:
        return get_int(decoder, object, member);
    case WIRE_KIND_UINT:
        return get_uint(decoder, object, member);
    case WIRE_KIND_ENUM:
        return field->value_name != NULL ? get_named(decoder, object, field, member)
                                         : get_enum(decoder, object, field->values, member);
    case WIRE_KIND_TEXT:
        return get_text(decoder, object, member);
    case WIRE_KIND_BYTES:
        return get_bytes(decoder, object, member);
    case WIRE_KIND_TEXTS:
        return get_texts(decoder, object, member);
    case WIRE_KIND_ACTOR:
        return get_actor(decoder, object, member);
    case WIRE_KIND_JSON:
        return get_json(decoder, object, member);
    case WIRE_KIND_CUSTOM:
        return get_custom(decoder, object, field->custom, member);
    case WIRE_KIND_STRUCT:
        return codec_decode(object, field->inner, member, decoder->translator, decoder->err);
    case WIRE_KIND_ARRAY:
    case WIRE_KIND_PARALLEL:
        return get_array(decoder, object, field, base);
    case WIRE_KIND_LOCAL:
        return 0;
    }
    abort();
}

static const msgpack_object *look_up(const msgpack_object_map *map, const char *name)
{
    for (size_t i = 0; i < map->size; i++) {
        if (codec_is_text(&map->ptr[i].key, name))
            return &map->ptr[i].val;
    }
    return NULL;
}

int codec_decode(const msgpack_object *map, const struct wire_field *fields, void *value,
                 struct translator *translator, struct berth_error *err)
{
    const struct decoder decoder = {translator, err};
    if (map->type != MSGPACK_OBJECT_MAP)
        return expected(&decoder, "a map");
    for (const struct wire_field *field = fields; field != NULL && field->name != NULL; field++) {
        if (get_field(&decoder, look_up(&map->via.map, field->name), field, value) < 0)
            return berth_fail_context(err, "%s", field->name);
    }
    return 0;
}

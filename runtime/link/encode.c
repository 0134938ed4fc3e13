#include "runtime/link/codec.h"

struct encoder {
    msgpack_packer *packer;
    struct translator *translator;
    struct berth_error *err;
};

static int append(void *out, const char *bytes, size_t length)
{
    buf_add(out, bytes, length);
    return 0;
}

msgpack_packer codec_packer(struct buf *out)
{
    return (msgpack_packer){out, append};
}

static int put_text(msgpack_packer *packer, const char *text)
{
    return msgpack_pack_str_with_body(packer, text, strlen(text));
}

static int put_texts(msgpack_packer *packer, const struct strlist *list)
{
    msgpack_pack_array(packer, list->count);
    for (size_t i = 0; i < list->count; i++)
        put_text(packer, list->items[i]);
    return 0;
}

static int put_bytes(msgpack_packer *packer, const struct buf *bytes)
{
    return msgpack_pack_bin_with_body(packer, buf_text(bytes), bytes->length);
}

static int put_json(msgpack_packer *packer, const json_t *json)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, json);
    return put_text(packer, buf_text(&text));
}

static int put_custom(msgpack_packer *packer, const struct wire_custom *custom, const void *value)
{
    AUTO(json_drop) json_t *json = custom->to_json(value);
    return put_json(packer, json);
}

static int put_enum(const struct encoder *encoder, const struct wire_field *field, unsigned value)
{
    if (value >= field->values)
        return berth_fail(encoder->err, BERTH_REASON_BAD_REQUEST, "%u is out of range", value);
    if (field->value_name != NULL)
        return put_text(encoder->packer, field->value_name(value));
    return msgpack_pack_unsigned_int(encoder->packer, value);
}

static int put_actor(const struct encoder *encoder, struct actor_ref actor)
{
    struct translator *translator = encoder->translator;
    return msgpack_pack_int64(encoder->packer,
                              actor.id != 0 ? translator->to_number(translator, actor) : 0);
}

static int put_nothing(const struct encoder *encoder, const struct wire_field *field)
{
    if (!field->optional)
        return berth_fail(encoder->err, BERTH_REASON_BAD_REQUEST, "it is missing");
    return msgpack_pack_nil(encoder->packer);
}

static int put_field(const struct encoder *encoder, const struct wire_field *field,
                     const char *base);

static int put_array(const struct encoder *encoder, const struct wire_field *field,
                     const char *base)
{
    const char *elements = *(char *const *)(base + field->offset);
    size_t count = *(const size_t *)(base + field->count_offset);
    if (elements == NULL && count > 0)
        return put_nothing(encoder, field);

    msgpack_pack_array(encoder->packer, count);
    for (size_t i = 0; i < count; i++) {
        if (put_field(encoder, field->inner, elements + i * field->element_size) < 0)
            return berth_fail_context(encoder->err, "element %zu", i);
    }
    return 0;
}

static int put_field(const struct encoder *encoder, const struct wire_field *field,
                     const char *base)
{
    msgpack_packer *packer = encoder->packer;
    const void *member = base + field->offset;
    if (codec_is_pointer(field) && *(void *const *)member == NULL)
        return put_nothing(encoder, field);

    switch (field->kind) {
    case WIRE_KIND_BOOL:
        return *(const bool *)member ? msgpack_pack_true(packer) : msgpack_pack_false(packer);
    case WIRE_KIND_INT:
        return msgpack_pack_int64(packer, *(const int64_t *)member);
    case WIRE_KIND_UINT:
        return msgpack_pack_uint64(packer, *(const uint64_t *)member);
    case WIRE_KIND_ENUM:
        return put_enum(encoder, field, *(const unsigned *)member);
    case WIRE_KIND_TEXT:
        return put_text(packer, *(char *const *)member);
    case WIRE_KIND_BYTES:
        return put_bytes(packer, member);
    case WIRE_KIND_TEXTS:
        return put_texts(packer, member);
    case WIRE_KIND_ACTOR:
        return put_actor(encoder, *(const struct actor_ref *)member);
    case WIRE_KIND_JSON:
        return put_json(packer, *(json_t *const *)member);
    case WIRE_KIND_CUSTOM:
        return put_custom(packer, field->custom, *(void *const *)member);
    case WIRE_KIND_STRUCT:
        return codec_encode(packer, field->inner, member, encoder->translator, encoder->err);
    case WIRE_KIND_ARRAY:
    case WIRE_KIND_PARALLEL:
        return put_array(encoder, field, base);
    case WIRE_KIND_LOCAL:
        break;
    }
    abort();
}

int codec_encode(msgpack_packer *packer, const struct wire_field *fields, const void *value,
                 struct translator *translator, struct berth_error *err)
{
    const struct encoder encoder = {packer, translator, err};
    size_t count = 0, crossing = 0;
    for (; fields != NULL && fields[count].name != NULL; count++)
        crossing += fields[count].kind != WIRE_KIND_LOCAL;

    msgpack_pack_map(packer, crossing);
    for (size_t i = 0; i < count; i++) {
        if (fields[i].kind == WIRE_KIND_LOCAL)
            continue;
        put_text(packer, fields[i].name);
        if (put_field(&encoder, &fields[i], value) < 0)
            return berth_fail_context(err, "%s", fields[i].name);
    }
    return 0;
}

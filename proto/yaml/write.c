#include "proto/yaml/write.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "proto/yaml/scalar.h"
#include "runtime/base/text.h"

static int add_output(void *out, unsigned char *bytes, size_t length)
{
    buf_add(out, bytes, length);
    return 1;
}

/* Takes `event`. With valid UTF-8 going to memory, only a lack of memory can fail. */
static void emit(yaml_emitter_t *emitter, yaml_event_t *event, int initialized)
{
    if (!initialized || !yaml_emitter_emit(emitter, event))
        abort();
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style)
{
    yaml_event_t event;
    emit(emitter, &event,
         yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, true, true,
                                      style));
}

static bool needs_quotes(const char *text)
{
    for (const char *at = text; *at != '\0'; at++) {
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~')
            return true;
    }
    /* Other readers take these for a merge key, a default value, a date or a number in base 60. */
    size_t digits = strspn(text, "0123456789");
    if (text_equal(text, "<<") || text_equal(text, "=") || (digits == 4 && text[4] == '-') ||
        (digits > 0 && text[digits] == ':'))
        return true;
    AUTO(json_drop) json_t *plain = scalar_resolve(text, NULL, NULL);
    return !json_is_string(plain);
}

static void emit_string(yaml_emitter_t *emitter, const char *text)
{
    emit_scalar(emitter, text,
                needs_quotes(text) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

static void emit_value(yaml_emitter_t *emitter, const json_t *value)
{
    yaml_event_t event;
    if (json_is_object(value)) {
        emit(emitter, &event,
             yaml_mapping_start_event_initialize(&event, NULL, NULL, true, YAML_ANY_MAPPING_STYLE));
        const char *key;
        const json_t *member;
        json_object_foreach((json_t *)value, key, member) {
            emit_string(emitter, key);
            emit_value(emitter, member);
        }
        emit(emitter, &event, yaml_mapping_end_event_initialize(&event));
    } else if (json_is_array(value)) {
        emit(emitter, &event,
             yaml_sequence_start_event_initialize(&event, NULL, NULL, true,
                                                  YAML_ANY_SEQUENCE_STYLE));
        for (size_t i = 0; i < json_array_size(value); i++)
            emit_value(emitter, json_array_get(value, i));
        emit(emitter, &event, yaml_sequence_end_event_initialize(&event));
    } else if (json_is_string(value)) {
        emit_string(emitter, json_string_value(value));
    } else {
        AUTO(buf_free) struct buf text = {0};
        json_write(&text, value);
        emit_scalar(emitter, buf_text(&text), YAML_PLAIN_SCALAR_STYLE);
    }
}

void yaml_write(struct buf *out, const json_t *value)
{
    AUTO(yaml_emitter_delete) yaml_emitter_t emitter;
    if (!yaml_emitter_initialize(&emitter))
        abort();
    yaml_emitter_set_output(&emitter, add_output, out);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);

    yaml_event_t event;
    emit(&emitter, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
    emit(&emitter, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true));
    emit_value(&emitter, value);
    emit(&emitter, &event, yaml_document_end_event_initialize(&event, true));
    emit(&emitter, &event, yaml_stream_end_event_initialize(&event));
}

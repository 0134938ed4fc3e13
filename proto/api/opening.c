#include "proto/api/opening.h"

#include <stdlib.h>

#include "proto/api/fields.h"
#include "proto/api/sandbox.h"
#include "runtime/base/text.h"

static int declare(const json_t *json, struct opening *opening, struct berth_error *err)
{
    static const struct field fields[] = {
        {"sandbox", FIELD_TEXT, .required = true},
        {"mount", .type = FIELD_OBJECT},
        {0},
    };
    if (fields_check(json, fields, err) < 0)
        return -1;
    const char *sandbox = json_get_text(json, "sandbox");
    for (size_t i = 0; i < opening->count; i++) {
        if (text_equal(opening->declared[i].sandbox, sandbox))
            return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is declared twice", sandbox);
    }
    struct declaration *declaration = &opening->declared[opening->count++];
    declaration->sandbox = mem_strdup(sandbox);
    return mount_decode_request(json_object_get(json, "mount"), &declaration->mount, err);
}

int opening_decode(const char *bytes, size_t length, struct opening *out, struct berth_error *err)
{
    static const struct field fields[] = {
        {"type", FIELD_TEXT, .required = true},
        {"session", FIELD_TEXT, .required = true},
        {"declare", .type = FIELD_ARRAY},
        {0},
    };
    AUTO(json_drop) json_t *json = json_parse(bytes, length, err);
    if (json == NULL)
        return -1;
    if (!text_equal(json_get_text(json, "type"), "open"))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the first message must be {\"type\":\"open\",\"session\":NAME}");
    if (fields_check(json, fields, err) < 0)
        return -1;
    out->session = mem_strdup(json_get_text(json, "session"));
    if (sandbox_key_check(&(struct sandbox_key){.session = out->session}, err) < 0)
        return -1;

    const json_t *list = json_object_get(json, "declare");
    if (json_array_size(list) > OPENING_DECLARATION_LIMIT)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "at most %d sandboxes can be declared",
                          OPENING_DECLARATION_LIMIT);
    out->declared = mem_array(json_array_size(list), sizeof *out->declared);
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (declare(json_array_get(list, i), out, err) < 0)
            return berth_fail_context(err, "declare[%zu]", i);
    }
    return 0;
}

void opening_free(struct opening *opening)
{
    for (size_t i = 0; i < opening->count; i++) {
        free(opening->declared[i].sandbox);
        mount_free(&opening->declared[i].mount);
    }
    free(opening->declared);
    free(opening->session);
    *opening = (struct opening){0};
}

json_t *opening_answer_encode(const struct berth_error *refusal)
{
    if (refusal == NULL)
        return json_pack("{s:s}", "type", "opened");
    return json_pack("{s:s, s:s, s:o}", "type", "refused", "reason", refusal->reason, "message",
                     json_text(refusal->message));
}

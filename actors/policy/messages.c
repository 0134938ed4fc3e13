#include <stdlib.h>

#include "actors/policy/policy.h"

static void configure_clear(struct message *message)
{
    struct policy_configure *configure = (struct policy_configure *)message;
    for (size_t i = 0; i < configure->count; i++)
        object_drop(&configure->objects[i]);
    free(configure->objects);
}

static void decide_clear(struct message *message)
{
    struct policy_decide *decide = (struct policy_decide *)message;
    buf_free(&decide->text);
    free(decide->namespace);
    free(decide->runtime);
}

static void decided_clear(struct message *message)
{
    json_decref(((struct policy_decided *)message)->answer);
}

const struct message_type policy_configure_type = {
    "policy.configure", sizeof(struct policy_configure), .clear = configure_clear, .urgent = true};
const struct message_type policy_decide_type = {"policy.decide", sizeof(struct policy_decide),
                                                .clear = decide_clear};
const struct message_type policy_decided_type = {"policy.decided", sizeof(struct policy_decided),
                                                 .clear = decided_clear};

static const struct wire_field decide_fields[] = {
    {"text", WIRE(struct policy_decide, text)},
    {"namespace", WIRE(struct policy_decide, namespace), .optional = true},
    {"runtime", WIRE(struct policy_decide, runtime), .optional = true},
    {0},
};
static const struct wire_field decided_fields[] = {
    {"answer", WIRE(struct policy_decided, answer)},
    {0},
};

static const struct wire_type decided_wire = {&policy_decided_type, .fields = decided_fields};
const struct wire_type policy_decide_wire = {&policy_decide_type, decide_fields,
                                             .answer = &decided_wire};

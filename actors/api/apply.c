#include "actors/api/apply.h"

#include "actors/reconciler/reconciler.h"
#include "actors/store/store.h"
#include "proto/api/fields.h"
#include "proto/resource/admit.h"

struct admission {
    struct message head;
    uint64_t serial; /* Of its request, which may be gone by the time that it returns. */
    struct buf text;
    void *write; /* For the store, unless it is refused. */
    struct berth_error refusal;
};

static void admission_clear(struct message *message)
{
    struct admission *admission = (struct admission *)message;
    buf_free(&admission->text);
    message_free(admission->write);
    berth_error_clear(&admission->refusal);
}

const struct message_type admission_type = {
    .name = "admission",
    .size = sizeof(struct admission),
    .clear = admission_clear,
    .urgent = true,
};

static void admit(void *job)
{
    static const struct field fields[] = {{"items", FIELD_ARRAY, .required = true}, {0}};
    struct admission *admission = job;
    struct berth_error *err = &admission->refusal;
    AUTO(json_drop) json_t *body = json_parse(admission->text.data, admission->text.length, err);
    if (body == NULL || fields_check(body, fields, err) < 0)
        return;
    json_t *items = json_object_get(body, "items");
    AUTO(mem_free) char *pointer = NULL;
    if (resource_admit_all(items, &pointer, err) < 0) {
        berth_fail_context(err, "/items%s", pointer);
        return;
    }
    admission->write = store_write();
    for (size_t i = 0; i < json_array_size(items); i++)
        store_write_add(admission->write, STORE_APPLY, json_incref(json_array_get(items, i)));
}

void handle_apply(struct api_request *request)
{
    struct admission *admission = message_new(&admission_type);
    admission->serial = request->serial;
    admission->text = request->http->body;
    request->http->body = (struct buf){0};
    actor_work(request->api->self, admit, admission);
}

json_t *apply_describe(const struct object *object, const char *result)
{
    return json_pack("{s:s, s:s, s:s, s:s}", "kind", kind_info(object->kind)->name, "namespace",
                     object->namespace, "name", object->name, "result", result);
}

static void on_settled(struct api_request *request, void *reply UNUSED)
{
    request_answer(request, 200, mem_take(&request->result));
}

void apply_settle(struct api_request *request)
{
    request_ask(request, request->api->options->reconciler, message_new(&reconciler_settle_type),
                on_settled);
}

/* What is admitted has no owner and names no version, so it cannot be missing or conflict. */
static const char *result_of(enum store_outcome outcome)
{
    if (outcome == STORE_CREATED)
        return "created";
    return outcome == STORE_CHANGED ? "configured" : "unchanged";
}

static void on_stored(struct api_request *request, void *reply)
{
    const struct store_objects *stored = reply;
    json_t *items = json_array();
    for (size_t i = 0; i < stored->count; i++)
        json_array_append_new(items,
                              apply_describe(stored->items[i], result_of(stored->outcomes[i])));
    request->result = json_pack("{s:o}", "items", items);
    apply_settle(request);
}

void apply_on_admission(struct actor *self, void *message)
{
    const struct api *api = actor_state(self);
    struct admission *admission = message;
    list_each(node, &api->requests) {
        struct api_request *request = CONTAINER_OF(node, struct api_request, node);
        if (request->serial != admission->serial)
            continue;
        if (admission->write == NULL)
            request_fail(request, &admission->refusal);
        else
            request_store(request, mem_take(&admission->write), on_stored);
    }
}

#include "proto/cedar/request.h"

#include "proto/cedar/entities.h"
#include "proto/cedar/lexer.h"
#include "proto/excerpt.h"

/* Up to here, a double holds every whole number. */
#define EXACT_DOUBLE_LIMIT 0x1p53

struct cedar_request cedar_request_of(const json_t *object)
{
    return (struct cedar_request){
        .principal = json_object_get(object, "principal"),
        .action = json_object_get(object, "action"),
        .resource = json_object_get(object, "resource"),
        .context = json_object_get(object, "context"),
        .entities = json_object_get(object, "entities"),
    };
}

/* Values. Each reader gives an error for what Cedar cannot represent. */

typedef struct cedar_value reader(struct cedar_run *run, const json_t *json);

static reader read_value, read_plain;

static struct cedar_value read_string(const json_t *json)
{
    return cedar_text(CEDAR_STRING, json_string_value(json), json_string_length(json));
}

static bool is_uid(const json_t *json)
{
    return json_get_text(json, "type") != NULL && json_get_text(json, "id") != NULL;
}

static struct cedar_value read_uid(struct cedar_run *run, const json_t *json)
{
    if (!is_uid(json)) {
        json = json_object_get(json, "__entity");
        if (!is_uid(json))
            return cedar_error(run->arena, "write an entity as {\"type\": TEXT, \"id\": TEXT}");
    }
    struct cedar_value type = read_string(json_object_get(json, "type"));
    if (!cedar_is_type_name(type))
        return cedar_error(run->arena, "%s cannot name a type", excerpt(type.bytes).text);
    return cedar_pair(run->arena, CEDAR_ENTITY, type, read_string(json_object_get(json, "id")));
}

/* NULL is the empty set. */
static struct cedar_value read_set(struct cedar_run *run, const json_t *json, reader *read_item)
{
    if (json != NULL && !json_is_array(json))
        return cedar_error(run->arena, "expected an array");
    size_t count = json_array_size(json);
    struct cedar_value *items = arena_alloc(run->arena, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = read_item(run, json_array_get(json, i));
        if (items[i].type == CEDAR_ERROR)
            return items[i];
    }
    return cedar_collection(CEDAR_SET, items, count);
}

/* NULL is the empty record. */
static struct cedar_value read_record(struct cedar_run *run, const json_t *json, reader *read_field)
{
    if (json != NULL && !json_is_object(json))
        return cedar_error(run->arena, "expected an object");
    json_t *object = (json_t *)json;
    struct cedar_value *fields = arena_alloc(run->arena, json_object_size(json) * sizeof *fields);
    size_t count = 0;
    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at)) {
        struct cedar_value name =
            cedar_text(CEDAR_STRING, json_object_iter_key(at), json_object_iter_key_len(at));
        struct cedar_value value = read_field(run, json_object_iter_value(at));
        if (value.type == CEDAR_ERROR)
            return cedar_error(run->arena, "%s: %s", excerpt(name.bytes).text, value.bytes);
        fields[count++] = cedar_pair(run->arena, CEDAR_FIELD, name, value);
    }
    return cedar_collection(CEDAR_RECORD, fields, count);
}

static struct cedar_value read_double(struct cedar_run *run, double number)
{
    if (number > -EXACT_DOUBLE_LIMIT && number < EXACT_DOUBLE_LIMIT &&
        (double)(int64_t)number == number)
        return cedar_number(CEDAR_LONG, (int64_t)number);
    return cedar_error(run->arena, "Cedar's numbers are exact and whole, and %g is not", number);
}

static struct cedar_value read_with(struct cedar_run *run, const json_t *json, reader *read_part)
{
    switch (json_typeof(json)) {
    case JSON_OBJECT:
        return read_record(run, json, read_part);
    case JSON_ARRAY:
        return read_set(run, json, read_part);
    case JSON_STRING:
        return read_string(json);
    case JSON_INTEGER:
        return cedar_number(CEDAR_LONG, json_integer_value(json));
    case JSON_REAL:
        return read_double(run, json_real_value(json));
    case JSON_NULL:
        return cedar_error(run->arena, "Cedar has no null");
    default:
        return cedar_bool(json_is_true(json));
    }
}

static struct cedar_value read_plain(struct cedar_run *run, const json_t *json)
{
    return read_with(run, json, read_plain);
}

static bool is_call(const json_t *json)
{
    return json_get_text(json, "fn") != NULL &&
           (json_object_get(json, "arg") != NULL || json_is_array(json_object_get(json, "args")));
}

static struct cedar_value read_call(struct cedar_run *run, const json_t *json)
{
    const char *name = json_get_text(json, "fn");
    const struct cedar_operation *operation = cedar_operation_find(name);
    if (operation == NULL || operation->style < CEDAR_EXTENSION_METHOD)
        return cedar_error(run->arena, "no extension has the function %s", excerpt(name).text);
    const json_t *only = json_object_get(json, "arg");
    const json_t *list = json_object_get(json, "args");
    size_t count = operation->right != 0 ? 2 : 1;
    if (count != (only != NULL ? 1 : json_array_size(list)))
        return cedar_error(run->arena, "`%s` was given the wrong number of arguments", name);

    struct cedar_value arguments[2] = {0};
    for (size_t i = 0; i < count; i++) {
        arguments[i] = read_value(run, only != NULL ? only : json_array_get(list, i));
        if (arguments[i].type == CEDAR_ERROR)
            return arguments[i];
    }
    return cedar_apply(run, operation, arguments[0], arguments[1]);
}

static struct cedar_value read_value(struct cedar_run *run, const json_t *json)
{
    if (json_object_size(json) == 1) {
        if (is_uid(json_object_get(json, "__entity")))
            return read_uid(run, json);
        if (is_call(json_object_get(json, "__extn")))
            return read_call(run, json_object_get(json, "__extn"));
        if (json_get_text(json, "__expr") != NULL)
            return cedar_error(run->arena, "Cedar no longer has __expr; use __entity or __extn");
    }
    return read_with(run, json, read_value);
}

/* The request. */

static int check(struct cedar_value value, const char *place, struct berth_error *err)
{
    if (value.type != CEDAR_ERROR)
        return 0;
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s: %s", place, value.bytes);
}

static int read_entity(struct cedar_run *run, const json_t *json, struct cedar_entity *entity,
                       struct berth_error *err)
{
    entity->uid = read_uid(run, json_object_get(json, "uid"));
    entity->attributes = read_record(run, json_object_get(json, "attrs"), read_value);
    entity->tags = read_record(run, json_object_get(json, "tags"), read_value);
    entity->parents = read_set(run, json_object_get(json, "parents"), read_uid);
    if (check(entity->uid, "uid", err) < 0 || check(entity->attributes, "attrs", err) < 0 ||
        check(entity->tags, "tags", err) < 0 || check(entity->parents, "parents", err) < 0)
        return -1;
    for (size_t i = 0; i < entity->parents.count; i++)
        if (cedar_is_action(entity->uid) && !cedar_is_action(entity->parents.items[i]))
            return berth_fail(err, BERTH_REASON_BAD_REQUEST, "an action's parents must be actions");
    return 0;
}

static int read_entities(struct cedar_run *run, const json_t *json, struct berth_error *err)
{
    if (!json_is_array(json))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "entities: expected an array");
    size_t count = json_array_size(json);
    struct cedar_entity *entities = arena_alloc(run->arena, count * sizeof *entities);
    for (size_t i = 0; i < count; i++)
        if (read_entity(run, json_array_get(json, i), &entities[i], err) < 0)
            return berth_fail_context(err, "entities[%zu]", i);
    return check(cedar_entities_adopt(run, entities, count), "entities", err);
}

int cedar_request_read(const struct cedar_request *request, struct cedar_run *run,
                       struct berth_error *err)
{
    struct cedar_value *variables = run->variables;
    variables[CEDAR_PRINCIPAL] = read_uid(run, request->principal);
    variables[CEDAR_ACTION] = read_uid(run, request->action);
    variables[CEDAR_RESOURCE] = read_uid(run, request->resource);
    variables[CEDAR_CONTEXT] =
        read_record(run, request->context, request->plain_context ? read_plain : read_value);
    if (check(variables[CEDAR_PRINCIPAL], "principal", err) < 0 ||
        check(variables[CEDAR_ACTION], "action", err) < 0 ||
        check(variables[CEDAR_RESOURCE], "resource", err) < 0 ||
        check(variables[CEDAR_CONTEXT], "context", err) < 0)
        return -1;
    return request->entities != NULL ? read_entities(run, request->entities, err) : 0;
}

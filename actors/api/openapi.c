/* /openapi.json: the table of routes, schemas.yaml, and the resources' own schemas. */
#include <ctype.h>
#include <string.h>

#include "actors/api/request.h"
#include "proto/resource/crd.h"
#include "proto/yaml/read.h"
#include "runtime/base/text.h"

static const char skeleton[] = {
#include "actors/api/schemas.yaml.inc"
};

static json_t *reference(const char *schema)
{
    return json_pack("{s:s+}", "$ref", "#/components/schemas/", schema);
}

static json_t *content(const char *schema)
{
    if (schema == NULL)
        return NULL;
    const char *type = text_equal(schema, "Text") ? "text/plain" : "application/json";
    return json_pack("{s:{s:o}}", type, "schema", reference(schema));
}

static json_t *response(const char *meaning, const char *schema)
{
    return json_pack("{s:s, s:o*}", "description", meaning, "content", content(schema));
}

static json_t *responses(const struct route *route)
{
    json_t *all = json_pack("{s:o}", "default", response("An error", "Error"));
    for (size_t i = 0; i < COUNT(route->answers) && route->answers[i].meaning != NULL; i++) {
        const struct route_answer *answer = &route->answers[i];
        AUTO(mem_free) char *status = mem_format("%d", answer->status);
        json_object_set_new(all, answer->status != 0 ? status : "default",
                            response(answer->meaning, answer->schema));
    }
    return all;
}

static json_t *parameter(const char *name, size_t length, const char *place)
{
    return json_pack("{s:s%, s:s, s:b, s:{s:s}}", "name", name, length, "in", place, "required",
                     text_equal(place, "path"), "schema", "type", "string");
}

static json_t *parameters(const struct route *route)
{
    json_t *all = json_array();
    for (const char *at = strchr(route->path, '{'); at != NULL; at = strchr(at + 1, '{'))
        json_array_append_new(all, parameter(at + 1, strcspn(at + 1, "}"), "path"));
    for (size_t i = 0; i < COUNT(route->query) && route->query[i] != NULL; i++)
        json_array_append_new(all, parameter(route->query[i], strlen(route->query[i]), "query"));
    return all;
}

static void add_operation(json_t *path, const struct route *route, const char *method)
{
    json_t *operation = json_pack("{s:s+, s:s, s:o, s:o}", "operationId", route->name,
                                  route->method == NULL ? method : "", "summary", route->summary,
                                  "parameters", parameters(route), "responses", responses(route));
    if (route->body != NULL)
        json_object_set_new(
            operation, "requestBody",
            json_pack("{s:b, s:o}", "required", true, "content", content(route->body)));
    if (route->access == ACCESS_OWNER)
        json_set_text(operation, "description", "Only for the service's owner, on api.sock.");
    if (route->access == ACCESS_RUNTIME)
        json_object_set_new(operation, "security", json_pack("[{s:[]}]", "token"));

    AUTO(mem_free) char *key = mem_strdup(method);
    for (char *c = key; *c != '\0'; c++)
        *c = (char)tolower((unsigned char)*c);
    json_object_set_new(path, key, operation);
}

static json_t *paths(void)
{
    static const char *const any_method[] = {"Get", "Post", "Put", "Patch", "Delete"};
    json_t *all = json_object();
    for (const struct route *route = api_routes; route->path != NULL; route++) {
        if (route->name == NULL)
            continue;
        if (json_object_get(all, route->path) == NULL)
            json_object_set_new(all, route->path, json_object());
        json_t *path = json_object_get(all, route->path);
        if (route->method != NULL)
            add_operation(path, route, route->method);
        for (size_t i = 0; route->method == NULL && i < COUNT(any_method); i++)
            add_operation(path, route, any_method[i]);
    }
    return all;
}

static void add_resources(json_t *schemas)
{
    json_t *choices = json_array();
    for (enum kind kind = 0; kind < KIND_VISIBLE_COUNT; kind++) {
        const char *name = kind_info(kind)->name;
        AUTO(json_drop) json_t *crd = crd_load(kind);
        json_object_set_new(json_object_get(crd_schema(crd), "properties"), "kind",
                            json_pack("{s:s}", "const", name));
        json_object_set(schemas, name, crd_schema(crd));
        json_array_append_new(choices, reference(name));
    }
    json_object_set_new(schemas, "Resource", json_pack("{s:o}", "oneOf", choices));
}

static void describe(struct buf *out)
{
    AUTO(json_drop) json_t *documents = yaml_read_trusted(skeleton);
    json_t *document = json_array_get(documents, 0);
    json_set_text(json_object_get(document, "info"), "version", BERTH_VERSION);
    json_object_set_new(document, "paths", paths());
    add_resources(json_object_get(json_object_get(document, "components"), "schemas"));
    json_write(out, document);
    buf_add_char(out, '\n');
}

/* Making it takes milliseconds, during which no other caller is served. */
void handle_openapi(struct api_request *request)
{
    struct buf *text = &request->api->openapi;
    if (text->length == 0)
        describe(text);
    http_respond(request->http, 200, "application/json", text->data, text->length);
    request_end(request);
}

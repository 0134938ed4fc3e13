#include "proto/api/listing.h"

#include <stdlib.h>

#include "proto/browser/places.h"
#include "proto/nearest.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

char *sandbox_listing_path(const char *namespace, const char *runtime)
{
    if (namespace == NULL)
        return mem_format("/v1/sandboxes?runtime=%s", runtime);
    return mem_format("/v1/sandboxes?runtime=%s&namespace=%s", runtime, namespace);
}

static json_t *handler_encode(const struct registry_handler *handler)
{
    json_t *json = json_object();
    json_set_text(json, "name", handler->name);
    json_set_text(json, "port", handler->port);
    json_set_text(json, "transport", handler->sse ? "sse" : "streamable-http");
    json_object_set_new(json, "allowlist", json_from_strlist(&handler->allowlist));
    json_object_set_new(json, "blocklist", json_from_strlist(&handler->blocklist));
    return json;
}

static json_t *entry_encode(const struct catalog_entry *entry)
{
    const struct registry_sandbox *sandbox = entry->sandbox;
    bool built_in = entry->class != NULL && entry->class->command.count == 0;
    bool browser = entry->class != NULL && !built_in &&
                   text_equal(entry->class->command.items[0], BROWSER_PROGRAM);
    json_t *handlers = json_array();
    for (size_t i = 0; i < sandbox->handler_count; i++)
        json_array_append_new(handlers, handler_encode(&sandbox->handlers[i]));

    json_t *json = json_object();
    json_set_text(json, "name", sandbox->name);
    json_set_text(json, "class", sandbox->class_name);
    json_object_set_new(json, "builtIn", json_boolean(built_in));
    json_object_set_new(json, "browser", json_boolean(browser));
    json_set_text(json, "revision", entry->revision);
    json_set_text(json, "allocation", sandbox->eager ? "eager" : "lazy");
    json_set_text(json, "workspace", sandbox->session_workspace ? "session" : "claim");
    json_object_set_new(json, "maxInstances", json_integer(sandbox->max_instances));
    json_object_set_new(json, "handlers", handlers);
    json_set_text(json, "problem", entry->problem.message);
    return json;
}

json_t *sandbox_listing_encode(const struct catalog *catalog)
{
    json_t *items = json_array();
    for (size_t i = 0; catalog != NULL && i < catalog->count; i++)
        json_array_append_new(items, entry_encode(&catalog->entries[i]));
    return json_pack("{s:o}", "items", items);
}

static bool handler_decode(const json_t *json, struct listed_handler *out)
{
    out->name = mem_strdup(json_get_text(json, "name"));
    out->port = mem_strdup(json_get_text(json, "port"));
    out->sse = text_equal(json_get_text(json, "transport"), "sse");
    json_get_strlist(json, "allowlist", &out->allowlist);
    json_get_strlist(json, "blocklist", &out->blocklist);
    return out->name != NULL && out->port != NULL;
}

static bool sandbox_decode(const json_t *json, struct listed_sandbox *out)
{
    const char *revision = json_get_text(json, "revision");
    out->name = mem_strdup(json_get_text(json, "name"));
    out->class_name = mem_strdup(json_get_text(json, "class"));
    out->built_in = json_get_bool(json, "builtIn", false);
    out->browser = json_get_bool(json, "browser", false);
    out->revision = mem_strdup(revision != NULL ? revision : "");
    out->eager = text_equal(json_get_text(json, "allocation"), "eager");
    out->session_workspace = text_equal(json_get_text(json, "workspace"), "session");
    out->max_instances = json_get_int(json, "maxInstances", 1);
    out->problem = mem_strdup(json_get_text(json, "problem"));

    const json_t *handlers = json_object_get(json, "handlers");
    out->handler_count = json_array_size(handlers);
    out->handlers = mem_array(out->handler_count, sizeof *out->handlers);
    for (size_t i = 0; i < out->handler_count; i++)
        if (!handler_decode(json_array_get(handlers, i), &out->handlers[i]))
            return false;
    return out->name != NULL && out->class_name != NULL;
}

int sandbox_listing_decode(const json_t *json, struct sandbox_listing *out, struct berth_error *err)
{
    const json_t *items = json_object_get(json, "items");
    out->count = json_array_size(items);
    out->items = mem_array(out->count, sizeof *out->items);

    bool valid = json_is_array(items);
    for (size_t i = 0; valid && i < out->count; i++)
        valid = sandbox_decode(json_array_get(items, i), &out->items[i]);
    if (!valid)
        return berth_fail(err, BERTH_REASON_INTERNAL,
                          "the service's answer is not a list of sandboxes");
    return 0;
}

static void sandbox_free(struct listed_sandbox *sandbox)
{
    for (size_t i = 0; i < sandbox->handler_count; i++) {
        struct listed_handler *handler = &sandbox->handlers[i];
        free(handler->name);
        free(handler->port);
        strlist_free(&handler->allowlist);
        strlist_free(&handler->blocklist);
    }
    free(sandbox->handlers);
    free(sandbox->name);
    free(sandbox->class_name);
    free(sandbox->revision);
    free(sandbox->problem);
}

void sandbox_listing_free(struct sandbox_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        sandbox_free(&listing->items[i]);
    free(listing->items);
    *listing = (struct sandbox_listing){0};
}

const struct listed_sandbox *sandbox_listing_find(const struct sandbox_listing *listing,
                                                  const char *name, struct berth_error *err)
{
    if (listing->count == 0) {
        berth_fail(err, BERTH_REASON_UNKNOWN_SANDBOX,
                   "the runtime's registry is missing or declares no sandbox; see "
                   "`berth get registries`");
        return NULL;
    }
    AUTO(strlist_free) struct strlist names = {0};
    for (size_t i = 0; i < listing->count; i++) {
        if (name == NULL || text_equal(listing->items[i].name, name))
            return &listing->items[i];
        strlist_add(&names, listing->items[i].name);
    }
    AUTO(mem_free) char *hint = nearest_hint(name, &names);
    berth_fail(err, BERTH_REASON_UNKNOWN_SANDBOX, "the registry declares no sandbox \"%s\"; %s",
               name, hint);
    return NULL;
}

#include "proto/policy/policy.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/http/header.h"

struct compiler {
    struct tool_policy *policy;
    const json_t *spec;
    struct cel_environment environment;
    struct refusal refusal;
};

/* Where a list of the spec keeps the parts of a policy_item. */
struct list_shape {
    const char *list, *name;
    const char *inner; /* The object that holds the text and the expression, or NULL. */
    const char *text;
};

static const struct location spec_field = {.key = "spec"};

static int compile_item(const struct compiler *compiler, const json_t *json,
                        const struct location *place, struct policy_item *item)
{
    const char *text = json_get_text(json, "cel");
    if (text == NULL)
        return 0;
    AUTO(berth_error_clear) struct berth_error err = {0};
    item->program = cel_compile(text, strlen(text), &compiler->environment, &err);
    if (item->program == NULL)
        return location_refuse(compiler->refusal, &(struct location){place, .key = "cel"}, "%s",
                               err.message);
    item->reads_body = cel_uses(item->program, "body");
    item->reads_headers = cel_uses(item->program, "headers");
    return 0;
}

static int compile_list(const struct compiler *compiler, struct list_shape shape,
                        struct policy_items *out)
{
    const json_t *list = json_object_get(compiler->spec, shape.list);
    const struct location list_field = {&spec_field, .key = shape.list};
    out->count = json_array_size(list);
    out->items = mem_array(out->count, sizeof *out->items);
    for (size_t i = 0; i < out->count; i++) {
        const json_t *json = json_array_get(list, i);
        const struct location item = {&list_field, .index = i};
        const struct location inner = {&item, .key = shape.inner};
        out->items[i].name = json_get_text(json, shape.name);
        if (shape.inner != NULL)
            json = json_object_get(json, shape.inner);
        out->items[i].text = json_get_text(json, shape.text);
        if (compile_item(compiler, json, shape.inner != NULL ? &inner : &item, &out->items[i]) < 0)
            return -1;
    }
    return 0;
}

bool policy_can_inject(const char *header, const char *value)
{
    AUTO(buf_free) struct buf line = {0};
    return value != NULL && strlen(value) <= POLICY_HEADER_LIMIT &&
           http_header_write(&line, header, value);
}

static int check_injections(const struct compiler *compiler)
{
    const struct location list_field = {&spec_field, .key = "headerInjection"};
    for (size_t i = 0; i < compiler->policy->injections.count; i++) {
        const struct policy_item *item = &compiler->policy->injections.items[i];
        const struct location place = {&list_field, .index = i};
        if (!http_is_token(item->name))
            return location_refuse(compiler->refusal, &(struct location){&place, .key = "header"},
                                   "must be a header's name, such as X-Tenant");
        if (item->program == NULL && !policy_can_inject(item->name, item->text))
            return location_refuse(compiler->refusal, &(struct location){&place, .key = "value"},
                                   "must be one line of at most %d bytes", POLICY_HEADER_LIMIT);
    }
    return 0;
}

static int compile_cedar(const struct compiler *compiler)
{
    const char *text = json_get_text(compiler->spec, "cedar");
    if (text == NULL)
        return 0;
    AUTO(berth_error_clear) struct berth_error err = {0};
    compiler->policy->cedar = cedar_compile(text, strlen(text), &err);
    if (compiler->policy->cedar != NULL)
        return 0;
    return location_refuse(compiler->refusal, &(struct location){&spec_field, .key = "cedar"}, "%s",
                           err.message);
}

static void read_selector(const json_t *resource, struct tool_policy *policy)
{
    const json_t *selector = json_object_get(json_object_get(resource, "spec"), "selector");
    policy->name = json_get_text(json_object_get(resource, "metadata"), "name");
    policy->registry = json_get_text(selector, "registry");
    json_get_strlist(selector, "tools", &policy->tools);
}

void policy_reject(const json_t *resource, const struct berth_error *cause,
                   struct tool_policy *policy)
{
    read_selector(resource, policy);
    berth_fail_copy(&policy->compile_error, cause);
}

int policy_compile(const json_t *resource, zone_reader *read_zone, struct tool_policy *policy,
                   char **pointer)
{
    static const char *const variables[] = {"body", "headers", "identity", NULL};
    static const struct list_shape claims = {"requiredClaims", "claim", NULL, "message"};
    static const struct list_shape rules = {"rules", "name", "deny", "message"};
    static const struct list_shape producers = {"producers", "name", NULL, NULL};
    static const struct list_shape injections = {"headerInjection", "header", NULL, "value"};

    const json_t *spec = json_object_get(resource, "spec");
    read_selector(resource, policy);
    policy->audits = text_equal(json_get_text(spec, "mode"), "audit");
    policy->fails_open = text_equal(json_get_text(spec, "onFailure"), "allow");

    struct compiler compiler = {
        .policy = policy,
        .spec = spec,
        .environment = {variables, read_zone},
        .refusal = {&policy->compile_error, pointer},
    };
    if (compile_list(&compiler, claims, &policy->claims) < 0 ||
        compile_list(&compiler, rules, &policy->rules) < 0 ||
        compile_list(&compiler, producers, &policy->producers) < 0 ||
        compile_list(&compiler, injections, &policy->injections) < 0 ||
        check_injections(&compiler) < 0)
        return -1;
    return compile_cedar(&compiler);
}

static void items_free(struct policy_items *items)
{
    for (size_t i = 0; i < items->count; i++)
        cel_free(&items->items[i].program);
    free(items->items);
}

void policy_free(struct tool_policy *policy)
{
    strlist_free(&policy->tools);
    items_free(&policy->claims);
    items_free(&policy->rules);
    items_free(&policy->producers);
    items_free(&policy->injections);
    cedar_free(&policy->cedar);
    berth_error_clear(&policy->compile_error);
}

int policy_check(const json_t *resource, struct refusal refusal)
{
    AUTO(policy_free) struct tool_policy policy = {0};
    if (policy_compile(resource, NULL, &policy, refusal.pointer) < 0)
        return berth_fail_copy(refusal.err, &policy.compile_error);
    return 0;
}

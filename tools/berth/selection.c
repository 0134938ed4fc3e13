#include "tools/berth/selection.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proto/names.h"
#include "proto/nearest.h"
#include "runtime/base/text.h"
#include "tools/berth/output.h"
#include "tools/berth/resource_files.h"

#define GROUP_SUFFIX ".berth.dev"

// clang-format off
const struct flag resource_namespace_flag = {"namespace", 'n', .value = "NAME",
    .help = "The namespace (default: a file's own, or default)"};
const struct flag all_namespaces_flag = {"all-namespaces", 'A', .help = "List every namespace"};
// clang-format on

static void add(struct selection *selection, enum kind kind, const char *namespace,
                const char *name)
{
    selection->items = mem_resize(selection->items, selection->count + 1, sizeof *selection->items);
    selection->items[selection->count++] = (struct selector){
        .kind = kind,
        .namespace = kind_info(kind)->namespaced ? mem_strdup(namespace) : NULL,
        .name = mem_strdup(name),
    };
}

static int refuse_kind(const char *word, struct berth_error *err)
{
    AUTO(strlist_free) struct strlist names = {0};
    for (enum kind kind = 0; kind < KIND_VISIBLE_COUNT; kind++)
        strlist_add(&names, kind_info(kind)->short_plural);
    for (enum kind kind = 0; kind < KIND_VISIBLE_COUNT; kind++) {
        if (!strlist_has(&names, kind_info(kind)->plural))
            strlist_add(&names, kind_info(kind)->plural);
    }
    AUTO(mem_free) char *hint = nearest_hint(word, &names);
    return usage_fail(err, "unknown kind \"%s\"; %s", word, hint);
}

/* Adds the kind that `word` names, which it may change. `name` may be NULL. */
static int add_word(struct selection *selection, char *word, const char *namespace,
                    const char *name, struct berth_error *err)
{
    if (name == NULL && text_equal(word, "all")) {
        for (enum kind kind = 0; kind < KIND_VISIBLE_COUNT; kind++)
            add(selection, kind, namespace, NULL);
        return 0;
    }
    if (text_ends_with(word, GROUP_SUFFIX))
        word[strlen(word) - strlen(GROUP_SUFFIX)] = '\0';
    enum kind kind;
    if (!kind_by_alias(word, &kind))
        return refuse_kind(word, err);
    if (name != NULL && !name_is_dns_subdomain(name))
        return usage_fail(err, "\"%s\" is not the name of a resource", name);
    if (name != NULL && namespace == NULL && kind_info(kind)->namespaced)
        return usage_fail(err, "a name needs one namespace; use -n in place of -A");
    add(selection, kind, namespace, name);
    return 0;
}

static int add_kinds(struct selection *selection, const char *kinds, const char *namespace,
                     const char *name, struct berth_error *err)
{
    AUTO(mem_free) char *words = mem_strdup(kinds);
    for (char *rest = words; rest != NULL;) {
        if (add_word(selection, strsep(&rest, ","), namespace, name, err) < 0)
            return -1;
    }
    return 0;
}

static int add_pair(struct selection *selection, const char *pair, const char *namespace,
                    struct berth_error *err)
{
    const char *slash = strchr(pair, '/');
    if (slash == NULL)
        return usage_fail(err, "write \"%s\" as KIND/NAME, like the first", pair);
    AUTO(mem_free) char *word = mem_strndup(pair, (size_t)(slash - pair));
    return add_word(selection, word, namespace, slash + 1, err);
}

static int add_operands(struct selection *selection, const struct strlist *operands,
                        const char *namespace, struct berth_error *err)
{
    const char *first = operands->items[0];
    bool pairs = strchr(first, '/') != NULL;
    if (!pairs && operands->count == 1)
        return add_kinds(selection, first, namespace, NULL, err);
    for (size_t i = pairs ? 0 : 1; i < operands->count; i++) {
        const char *operand = operands->items[i];
        int added = pairs ? add_pair(selection, operand, namespace, err)
                          : add_kinds(selection, first, namespace, operand, err);
        if (added < 0)
            return -1;
    }
    return 0;
}

static int add_files(struct selection *selection, const struct strlist *paths,
                     const char *namespace, struct berth_error *err)
{
    AUTO(json_drop) json_t *resources = resource_files_load(paths, namespace, err);
    for (size_t i = 0; i < json_array_size(resources); i++) {
        const json_t *resource = json_array_get(resources, i);
        const json_t *metadata = json_object_get(resource, "metadata");
        enum kind kind;
        if (kind_by_name(json_get_text(resource, "kind"), &kind))
            add(selection, kind, json_get_text(metadata, "namespace"),
                json_get_text(metadata, "name"));
    }
    return resources != NULL ? 0 : -1;
}

int selection_parse(const struct args *args, struct selection *out, struct berth_error *err)
{
    const char *namespace = args_text(args, &resource_namespace_flag, NULL);
    if (namespace != NULL && !name_is_dns_label(namespace))
        return usage_fail(err, "\"%s\" is not the name of a namespace", namespace);
    if (args_has(args, &filename_flag) == (args->operands.count > 0))
        return usage_fail(err, "give either a kind (" SELECTION_KIND_WORDS ") or -f PATH");
    if (args_has(args, &filename_flag))
        return add_files(out, args_list(args, &filename_flag), namespace, err);

    if (args_has(args, &all_namespaces_flag))
        return add_operands(out, &args->operands, NULL, err);
    return add_operands(out, &args->operands, namespace != NULL ? namespace : BERTH_DEFAULT_NAME,
                        err);
}

void selection_free(struct selection *selection)
{
    for (size_t i = 0; i < selection->count; i++) {
        free(selection->items[i].namespace);
        free(selection->items[i].name);
    }
    free(selection->items);
    *selection = (struct selection){0};
}

/* Names and namespaces have been checked, so they need no escaping. */
char *selector_path(const struct selector *selector)
{
    struct buf path = {0};
    buf_printf(&path, "/v1/resources/%s", kind_info(selector->kind)->plural);
    if (selector->name != NULL)
        buf_printf(&path, "/%s", selector->name);
    if (selector->namespace != NULL)
        buf_printf(&path, "?namespace=%s", selector->namespace);
    return buf_take(&path);
}

json_t *selection_fetch(const struct selection *selection, struct berth_error *err)
{
    AUTO(client_close) struct client client = {0};
    if (client_open(&client, err) < 0)
        return NULL;
    AUTO(json_drop) json_t *resources = json_array();
    for (size_t i = 0; i < selection->count; i++) {
        AUTO(mem_free) char *path = selector_path(&selection->items[i]);
        AUTO(json_drop) json_t *answer = NULL;
        if (client_call(&client, "GET", path, NULL, &answer, err) < 0)
            return NULL;
        if (selection->items[i].name != NULL)
            json_array_append(resources, answer);
        else
            json_array_extend(resources, json_object_get(answer, "items"));
    }
    return json_incref(resources);
}

void selection_note_empty(const struct selection *selection)
{
    const char *namespace = selection->items[0].namespace;
    if (namespace != NULL)
        output_note("no resources found in the namespace %s", namespace);
    else
        output_note("no resources found");
}

char *resource_label(const char *kind, const char *name)
{
    char *label = mem_format("%s" GROUP_SUFFIX "/%s", kind, name);
    for (char *at = label; *at != '.'; at++)
        *at = (char)tolower((unsigned char)*at);
    return label;
}

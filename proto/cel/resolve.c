#include "proto/cel/resolve.h"

#include "proto/cel/evaluate.h"
#include "proto/cel/function.h"
#include "proto/nearest.h"
#include "runtime/base/text.h"

#define refuse(resolver, node, ...)                                                                \
    source_fail((resolver)->err, (resolver)->source, (node)->offset, __VA_ARGS__)

/* The variable of a macro. */
struct local {
    const char *name;
    const struct local *outer;
};

static const struct macro {
    const char *name;
    enum cel_form form;
    size_t arguments;
} macros[] = {
    {"all", CEL_ALL, 2},       {"exists", CEL_EXISTS, 2}, {"exists_one", CEL_EXISTS_ONE, 2},
    {"filter", CEL_FILTER, 2}, {"map", CEL_TRANSFORM, 2}, {"map", CEL_TRANSFORM, 3},
};

static int resolve(const struct cel_resolver *resolver, struct cel_node *node,
                   const struct local *locals);

static bool is_strict(const struct cel_resolver *resolver)
{
    return resolver->variables != NULL;
}

static int resolve_each(const struct cel_resolver *resolver, struct cel_node *first,
                        const struct local *locals)
{
    for (struct cel_node *node = first; node != NULL; node = node->next) {
        if (resolve(resolver, node, locals) < 0)
            return -1;
    }
    return 0;
}

static bool find_local(const struct cel_node *variable, const struct local *locals, size_t *hops)
{
    *hops = 0;
    for (; locals != NULL && !text_equal(locals->name, variable->name.bytes);
         locals = locals->outer)
        ++*hops;
    return locals != NULL && !variable->is_rooted;
}

/* Appends a.b.c, if the node is only such a name and no macro's variable begins it. */
static bool spell_path(const struct cel_node *node, const struct local *locals, struct buf *out)
{
    size_t hops;
    if (node->form == CEL_SELECT && !node->is_optional && spell_path(node->first, locals, out))
        buf_add_char(out, '.');
    else if (node->form != CEL_VARIABLE || find_local(node, locals, &hops))
        return false;
    buf_add_text(out, node->name.bytes);
    return true;
}

static bool is_declared(const struct cel_resolver *resolver, const char *name)
{
    for (const char *const *known = resolver->variables; *known != NULL; known++) {
        if (text_equal(*known, name))
            return true;
    }
    return false;
}

static int refuse_variable(const struct cel_resolver *resolver, const struct cel_node *node,
                           const struct local *locals)
{
    AUTO(strlist_free) struct strlist names = {0};
    for (const char *const *known = resolver->variables; *known != NULL; known++)
        strlist_add(&names, *known);
    for (; locals != NULL; locals = locals->outer)
        strlist_add(&names, locals->name);
    AUTO(mem_free) char *advice = nearest_hint(node->name.bytes, &names);
    return refuse(resolver, node, "unknown variable %s; %s", cel_excerpt(node->name).text, advice);
}

/* Of a.b.c, the longest beginning that names something is the variable, and the rest are fields. */
static int resolve_name(const struct cel_resolver *resolver, struct cel_node *node,
                        const struct local *locals)
{
    if (node->form == CEL_VARIABLE && find_local(node, locals, &node->hops)) {
        node->form = CEL_LOCAL;
        return 0;
    }
    AUTO(buf_free) struct buf path = {0};
    if (!spell_path(node, locals, &path))
        return resolve_each(resolver, node->first, locals);

    if (cel_type_by_name(path.data, &node->value.type))
        node->value.kind = CEL_TYPE;
    if (is_strict(resolver) && !is_declared(resolver, path.data)) {
        if (node->value.kind == CEL_TYPE) {
            node->form = CEL_CONSTANT;
            return 0;
        }
        return node->form == CEL_VARIABLE ? refuse_variable(resolver, node, locals)
                                          : resolve(resolver, node->first, locals);
    }
    const char *kept = arena_copy(resolver->run->arena, path.data, path.length);
    node->path = (struct cel_text){kept, path.length};
    if (!is_strict(resolver))
        return resolve_each(resolver, node->first, locals);
    node->form = CEL_VARIABLE;
    if (!strlist_has(resolver->used, kept))
        strlist_add(resolver->used, kept);
    return 0;
}

static int resolve_has(const struct cel_resolver *resolver, struct cel_node *node,
                       const struct local *locals)
{
    const struct cel_node *field = node->first;
    if (node->count != 1 || field->form != CEL_SELECT || field->is_optional)
        return refuse(resolver, node,
                      "has takes a field, as in has(a.b); for any other key write 'key' in a");
    node->form = CEL_HAS;
    node->name = field->name;
    node->first = node->last = field->first;
    return resolve(resolver, node->first, locals);
}

static int resolve_macro(const struct cel_resolver *resolver, struct cel_node *node,
                         enum cel_form form, const struct local *locals)
{
    struct cel_node *range = node->first;
    const struct cel_node *variable = range->next;
    if (variable->form != CEL_VARIABLE || variable->is_rooted)
        return refuse(resolver, variable, "the first argument of %s must be a simple name",
                      node->name.bytes);
    node->form = form;
    range->next = variable->next;
    node->count--;
    if (resolve(resolver, range, locals) < 0)
        return -1;
    return resolve_each(resolver, range->next, &(struct local){variable->name.bytes, locals});
}

/* In strings.quote(x), `strings` is a namespace and no receiver. */
static void find_overloads(struct cel_node *node, const struct local *locals)
{
    AUTO(buf_free) struct buf name = {0};
    if (node->has_receiver && node->first->form == CEL_VARIABLE &&
        spell_path(node->first, locals, &name)) {
        buf_printf(&name, ".%s", node->name.bytes);
        node->overloads = cel_find_function(name.data, &node->overload_count);
    }
    if (node->overloads == NULL) {
        node->overloads = cel_find_function(node->name.bytes, &node->overload_count);
        return;
    }
    node->name = cel_text_of(node->overloads->name);
    node->has_receiver = false;
    node->first = node->first->next;
    node->count--;
}

static int refuse_function(const struct cel_resolver *resolver, const struct cel_node *node)
{
    AUTO(strlist_free) struct strlist names = {0};
    cel_list_functions(&names);
    for (size_t i = 0; i < COUNT(macros); i++) {
        if (text_equal(node->name.bytes, macros[i].name))
            return refuse(resolver, node, "write %s as list.%s(x, EXPRESSION)", macros[i].name,
                          macros[i].name);
        strlist_add(&names, macros[i].name);
    }
    const char *nearest = nearest_name(node->name.bytes, &names);
    if (nearest == NULL)
        return refuse(resolver, node, "unknown function %s", cel_excerpt(node->name).text);
    return refuse(resolver, node, "unknown function %s; did you mean \"%s\"?",
                  cel_excerpt(node->name).text, nearest);
}

/* Replaces a node whose children are all constants with its value, or returns its error. */
static struct cel_value fold(const struct cel_resolver *resolver, struct cel_node *node)
{
    for (const struct cel_node *child = node->first; child != NULL; child = child->next) {
        if (child->form != CEL_CONSTANT)
            return (struct cel_value){.kind = CEL_NULL};
    }
    struct cel_value value = cel_evaluate_tree(resolver->run, node);
    if (!cel_failed(value)) {
        node->form = CEL_CONSTANT;
        node->value = value;
    }
    return value;
}

static struct cel_value prepare(const struct cel_resolver *resolver, struct cel_node *node,
                                const struct cel_function *function)
{
    const struct cel_node *last = node->last;
    if (last->form != CEL_CONSTANT || last->value.kind != CEL_STRING)
        return node->value;
    struct cel_value prepared = function->prepare(resolver->run, last->value.text);
    if (prepared.kind == CEL_PREPARED)
        node->value = prepared;
    return prepared;
}

static int resolve_call(const struct cel_resolver *resolver, struct cel_node *node,
                        const struct local *locals)
{
    if (!node->has_receiver && text_equal(node->name.bytes, "has"))
        return resolve_has(resolver, node, locals);
    for (size_t i = 0; node->has_receiver && i < COUNT(macros); i++) {
        if (node->count == macros[i].arguments + 1 && text_equal(node->name.bytes, macros[i].name))
            return resolve_macro(resolver, node, macros[i].form, locals);
    }
    find_overloads(node, locals);
    if (node->overloads == NULL && is_strict(resolver))
        return refuse_function(resolver, node);
    if (resolve_each(resolver, node->first, locals) < 0)
        return -1;

    const struct cel_function *function = cel_find_overload(node, NULL);
    if (function == NULL && is_strict(resolver))
        return refuse(resolver, node, "there is no %s %s with %zu argument%s",
                      node->has_receiver ? "method" : "function", node->name.bytes,
                      node->count - node->has_receiver,
                      node->count - node->has_receiver == 1 ? "" : "s");
    if (function == NULL)
        return 0;
    struct cel_value known =
        function->prepare != NULL ? prepare(resolver, node, function) : fold(resolver, node);
    if (cel_failed(known) && is_strict(resolver))
        return refuse(resolver, node, "%s", known.fault.message);
    return 0;
}

static int resolve(const struct cel_resolver *resolver, struct cel_node *node,
                   const struct local *locals)
{
    switch (node->form) {
    case CEL_CONSTANT:
        return 0;
    case CEL_VARIABLE:
    case CEL_SELECT:
        return resolve_name(resolver, node, locals);
    case CEL_CALL:
        return resolve_call(resolver, node, locals);
    default:
        if (resolve_each(resolver, node->first, locals) < 0)
            return -1;
        fold(resolver, node);
        return 0;
    }
}

int cel_resolve(const struct cel_resolver *resolver, struct cel_node *root)
{
    int result = resolve(resolver, root, NULL);
    return cel_check_limits(resolver->run, resolver->err) < 0 ? -1 : result;
}

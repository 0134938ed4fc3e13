#include "proto/cel/function.h"

#include "runtime/base/text.h"

static const struct cel_function *const libraries[] = {
    cel_standard_functions, cel_string_functions,     cel_regex_functions,
    cel_time_functions,     cel_kubernetes_functions,
};

const struct cel_function *cel_find_function(const char *name, size_t *overload_count)
{
    *overload_count = 0;
    for (size_t i = 0; i < COUNT(libraries); i++) {
        for (const struct cel_function *row = libraries[i]; row->name != NULL; row++) {
            while (text_equal(row[*overload_count].name, name))
                ++*overload_count;
            if (*overload_count > 0)
                return row;
        }
    }
    return NULL;
}

void cel_list_functions(struct strlist *names)
{
    for (size_t i = 0; i < COUNT(libraries); i++) {
        for (const struct cel_function *row = libraries[i]; row->name != NULL; row++)
            strlist_add(names, row->name);
    }
}

static bool fits(const char *signature, const struct cel_node *node, const struct cel_value *args)
{
    if ((signature[0] != '\0' && signature[1] == '.') != node->has_receiver)
        return false;
    for (size_t i = 0; i < node->count; i++) {
        if (*signature == '\0' || (args != NULL && !cel_kind_fits(args[i].kind, *signature)))
            return false;
        signature += signature[1] == '.' ? 2 : 1;
    }
    return *signature == '\0';
}

const struct cel_function *cel_find_overload(const struct cel_node *node,
                                             const struct cel_value *args)
{
    for (size_t i = 0; i < node->overload_count; i++) {
        if (fits(node->overloads[i].signature, node, args))
            return &node->overloads[i];
    }
    return NULL;
}

static struct cel_value mismatch(struct cel_run *run, const struct cel_node *node,
                                 const struct cel_value *args)
{
    AUTO(buf_free) struct buf text = {0};
    if (node->has_receiver)
        buf_printf(&text, "%s.", cel_type_name(args[0].kind));
    buf_printf(&text, "%s(", node->name.bytes);
    for (size_t i = node->has_receiver; i < node->count; i++)
        buf_printf(&text, "%s%s", cel_type_name(args[i].kind), i + 1 < node->count ? ", " : "");
    return cel_error(run, "no such overload: %s)", text.data);
}

struct cel_value cel_dispatch(struct cel_run *run, const struct cel_node *node,
                              const struct cel_value *args)
{
    const struct cel_function *function = cel_find_overload(node, args);
    if (function == NULL)
        return mismatch(run, node, args);
    for (size_t i = 0; i < node->count && !function->skims; i++) {
        bool is_text = args[i].kind == CEL_STRING || args[i].kind == CEL_BYTES;
        if (is_text && !cel_spend_bytes(run, args[i].text.length))
            return cel_spent();
    }
    struct cel_value prepared = node->value;
    if (function->prepare != NULL && prepared.kind != CEL_PREPARED)
        prepared = function->prepare(run, args[node->count - 1].text);
    if (cel_failed(prepared))
        return prepared;
    return function->call(
        &(struct cel_call){run, args, node->count, function->variant, prepared.prepared});
}

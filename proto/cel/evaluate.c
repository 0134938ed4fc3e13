#include "proto/cel/evaluate.h"

#include <assert.h>

#include "proto/cel/collection.h"
#include "proto/cel/function.h"
#include "proto/cel/operators.h"

/* The variable of a macro that is under way. */
struct scope {
    const struct cel_value *value;
    const struct scope *outer;
};

static struct cel_value evaluate(struct cel_run *run, const struct cel_node *node,
                                 const struct scope *scope);

static struct cel_value blame(struct cel_value value, size_t offset)
{
    if (cel_failed(value) && value.fault.place == 0)
        value.fault.place = offset + 1;
    return value;
}

/* Gives a bool or an error. */
static struct cel_value test(struct cel_run *run, const struct cel_node *node,
                             const struct scope *scope)
{
    struct cel_value value = evaluate(run, node, scope);
    if (value.kind == CEL_BOOL || cel_failed(value))
        return value;
    return blame(cel_error(run, "expected bool, not %s", cel_type_name(value.kind)), node->offset);
}

static bool find_path(struct cel_run *run, const struct cel_node *node, struct cel_value *out)
{
    const json_t *bound =
        json_object_getn(run->input.bindings, node->path.bytes, node->path.length);
    cel_spend_bytes(run, node->path.length);
    *out = bound != NULL ? cel_from_json(run, bound) : node->value;
    return bound != NULL || out->kind == CEL_TYPE;
}

static struct cel_value variable(struct cel_run *run, const struct cel_node *node)
{
    struct cel_value value;
    if (find_path(run, node, &value))
        return value;
    return cel_error(run, "unknown variable %s", cel_excerpt(node->path).text);
}

static struct cel_value local(const struct cel_node *node, const struct scope *scope)
{
    for (size_t hops = node->hops;; hops--, scope = scope->outer) {
        assert(scope != NULL);
        if (hops == 0)
            return *scope->value;
    }
}

/* A selection, an index, or `has`. */
static struct cel_value reach(struct cel_run *run, const struct cel_node *node,
                              const struct scope *scope)
{
    struct cel_value operand;
    if (node->path.length > 0 && find_path(run, node, &operand))
        return operand;
    operand = evaluate(run, node->first, scope);
    if (cel_failed(operand))
        return operand;
    if (node->form == CEL_HAS)
        return cel_has_field(run, operand, node->name);
    struct cel_value key =
        node->form == CEL_INDEX ? evaluate(run, node->last, scope) : cel_string(node->name);
    return cel_failed(key) ? key : cel_index(run, operand, key, node->is_optional);
}

/* Evaluates the children into `out`. Returns the first error, or null. */
static struct cel_value children(struct cel_run *run, const struct cel_node *node,
                                 const struct scope *scope, struct cel_value *out)
{
    for (const struct cel_node *child = node->first; child != NULL; child = child->next, out++) {
        *out = evaluate(run, child, scope);
        if (cel_failed(*out))
            return *out;
    }
    return (struct cel_value){.kind = CEL_NULL};
}

static struct cel_value call(struct cel_run *run, const struct cel_node *node,
                             const struct scope *scope)
{
    if (node->overloads == NULL)
        return cel_error(run, "unknown function %s", cel_excerpt(node->name).text);
    if (node->count > CEL_MOST_ARGUMENTS)
        return cel_error(run, "too many arguments for %s", node->name.bytes);
    struct cel_value arguments[CEL_MOST_ARGUMENTS];
    struct cel_value fault = children(run, node, scope, arguments);
    return cel_failed(fault) ? fault : cel_dispatch(run, node, arguments);
}

static struct cel_value collection(struct cel_run *run, const struct cel_node *node,
                                   const struct scope *scope)
{
    struct cel_value *values = cel_new_values(run, node->count);
    struct cel_value fault = values != NULL ? children(run, node, scope, values) : cel_spent();
    if (cel_failed(fault))
        return fault;
    return node->form == CEL_MAKE_LIST ? cel_list(values, node->count)
                                       : cel_make_map(run, values, node->count / 2);
}

/* Takes one more operand of `&&` or `||` into *result, and says whether that settles it. The
 * deciding value wins over any error, before it or after. */
static bool settles(struct cel_value *result, struct cel_value operand, bool deciding)
{
    bool decides = operand.kind == CEL_BOOL && operand.boolean == deciding;
    if (decides || !cel_failed(*result))
        *result = operand;
    return decides;
}

static struct cel_value logic(struct cel_run *run, const struct cel_node *node,
                              const struct scope *scope)
{
    bool deciding = node->symbol == CEL_OR;
    struct cel_value result = cel_bool(!deciding);
    for (const struct cel_node *child = node->first; child != NULL; child = child->next) {
        if (settles(&result, test(run, child, scope), deciding))
            break;
    }
    return result;
}

static struct cel_value chain(struct cel_run *run, const struct cel_node *node,
                              const struct scope *scope)
{
    struct cel_value left = evaluate(run, node->first, scope);
    for (const struct cel_node *child = node->first->next; child != NULL && !cel_failed(left);
         child = child->next) {
        struct cel_value right = evaluate(run, child, scope);
        if (cel_failed(right))
            return right;
        left = blame(cel_binary(run, child->joiner, left, right), child->joiner_offset);
    }
    return left;
}

static struct cel_value conditional(struct cel_run *run, const struct cel_node *node,
                                    const struct scope *scope)
{
    struct cel_value condition = test(run, node->first, scope);
    if (cel_failed(condition))
        return condition;
    return evaluate(run, condition.boolean ? node->first->next : node->last, scope);
}

/* `all` and `exists`. In these three, `scope` already has the cursor's item. */
static struct cel_value quantify(struct cel_run *run, const struct cel_node *node,
                                 const struct scope *scope, struct cel_cursor *cursor)
{
    bool deciding = node->form == CEL_EXISTS;
    struct cel_value result = cel_bool(!deciding);
    while (cel_next(run, cursor)) {
        if (settles(&result, test(run, node->last, scope), deciding))
            break;
    }
    return result;
}

static struct cel_value exists_one(struct cel_run *run, const struct cel_node *node,
                                   const struct scope *scope, struct cel_cursor *cursor)
{
    size_t count = 0;
    while (cel_next(run, cursor)) {
        struct cel_value holds = test(run, node->last, scope);
        if (cel_failed(holds))
            return holds;
        count += holds.boolean;
    }
    return cel_bool(count == 1);
}

/* `filter` and `map`. */
static struct cel_value gather(struct cel_run *run, const struct cel_node *node,
                               const struct scope *scope, struct cel_cursor *cursor)
{
    bool transforms = node->form == CEL_TRANSFORM;
    bool filters = !transforms || node->count == 3;
    struct cel_value *values = cel_new_values(run, cel_count(cursor->over));
    if (values == NULL)
        return cel_spent();
    size_t count = 0;
    while (cel_next(run, cursor)) {
        struct cel_value keeps = filters ? test(run, node->first->next, scope) : cel_bool(true);
        if (cel_failed(keeps))
            return keeps;
        if (!keeps.boolean)
            continue;
        struct cel_value value = transforms ? evaluate(run, node->last, scope) : cursor->item;
        if (cel_failed(value))
            return value;
        values[count++] = value;
    }
    return cel_list(values, count);
}

static struct cel_value macro(struct cel_run *run, const struct cel_node *node,
                              const struct scope *scope)
{
    struct cel_cursor cursor = {.over = evaluate(run, node->first, scope)};
    if (cel_failed(cursor.over))
        return cursor.over;
    if (cursor.over.kind != CEL_LIST && cursor.over.kind != CEL_MAP)
        return cel_error(run, "%s needs a list or a map, not %s", node->name.bytes,
                         cel_type_name(cursor.over.kind));
    const struct scope inner = {&cursor.item, scope};
    if (node->form == CEL_ALL || node->form == CEL_EXISTS)
        return quantify(run, node, &inner, &cursor);
    return node->form == CEL_EXISTS_ONE ? exists_one(run, node, &inner, &cursor)
                                        : gather(run, node, &inner, &cursor);
}

static struct cel_value by_form(struct cel_run *run, const struct cel_node *node,
                                const struct scope *scope)
{
    switch (node->form) {
    case CEL_CONSTANT:
        return node->value;
    case CEL_VARIABLE:
        return variable(run, node);
    case CEL_LOCAL:
        return local(node, scope);
    case CEL_SELECT:
    case CEL_INDEX:
    case CEL_HAS:
        return reach(run, node, scope);
    case CEL_CALL:
        return call(run, node, scope);
    case CEL_MAKE_LIST:
    case CEL_MAKE_MAP:
        return collection(run, node, scope);
    case CEL_UNARY:
        return cel_unary(run, node->symbol, evaluate(run, node->first, scope));
    case CEL_CHAIN:
        return node->symbol == CEL_OR || node->symbol == CEL_AND ? logic(run, node, scope)
                                                                 : chain(run, node, scope);
    case CEL_CONDITIONAL:
        return conditional(run, node, scope);
    default:
        return macro(run, node, scope);
    }
}

static struct cel_value evaluate(struct cel_run *run, const struct cel_node *node,
                                 const struct scope *scope)
{
    return cel_spend(run, 1) ? blame(by_form(run, node, scope), node->offset) : cel_spent();
}

struct cel_value cel_evaluate_tree(struct cel_run *run, const struct cel_node *root)
{
    return evaluate(run, root, NULL);
}

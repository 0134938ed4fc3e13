#include "proto/cedar/operation.h"

#include <string.h>

#include "proto/cedar/cedar.h"
#include "proto/cedar/entities.h"
#include "proto/excerpt.h"

static struct cedar_value mismatch(struct cedar_run *run, const char *name, enum cedar_type wanted,
                                   enum cedar_type got)
{
    return cedar_error(run->arena, "`%s` takes %s, not %s", name, cedar_type_name(wanted),
                       cedar_type_name(got));
}

/* Booleans and numbers. */

static struct cedar_value second(const struct cedar_call *call)
{
    return call->right;
}

static struct cedar_value invert(const struct cedar_call *call)
{
    return cedar_bool(!call->left.number);
}

struct cedar_value cedar_comparison(const struct cedar_call *call)
{
    call->run->cost +=
        call->left.weight < call->right.weight ? call->left.weight : call->right.weight;
    int order = cedar_compare(&call->left, &call->right);
    int outcome = order < 0 ? CEDAR_LESS : order > 0 ? CEDAR_GREATER : CEDAR_EQUAL;
    return cedar_bool(call->detail & outcome);
}

static struct cedar_value ordering(const struct cedar_call *call)
{
    if (call->left.type == call->right.type)
        return cedar_comparison(call);
    return cedar_error(call->run->arena, "%s cannot be compared with %s",
                       cedar_type_name(call->left.type), cedar_type_name(call->right.type));
}

static struct cedar_value arithmetic(const struct cedar_call *call)
{
    int64_t a = call->left.number;
    int64_t b = call->right.number;
    int64_t result;
    bool overflows = call->detail == '+'   ? __builtin_add_overflow(a, b, &result)
                     : call->detail == '-' ? __builtin_sub_overflow(a, b, &result)
                     : call->detail == '*' ? __builtin_mul_overflow(a, b, &result)
                                           : __builtin_sub_overflow(0, a, &result);
    if (overflows)
        return cedar_error(call->run->arena, "the result does not fit in 64 bits");
    return cedar_number(CEDAR_LONG, result);
}

/* Strings. */

/* The first run must begin the text and the last must end it. For those between, the earliest
 * place is the best, so nothing is tried twice. */
static struct cedar_value like(const struct cedar_call *call)
{
    const struct cedar_value *first = call->right.items;
    const struct cedar_value *last = first + call->right.count - 1;
    call->run->cost += (uint64_t)call->left.weight + call->right.weight;
    if (first == last)
        return cedar_bool(cedar_compare(&call->left, first) == 0);
    if (first->count + last->count > call->left.count)
        return cedar_bool(false);

    const char *next = call->left.bytes + first->count;
    const char *end = call->left.bytes + call->left.count - last->count;
    for (const struct cedar_value *run = first + 1; run < last; run++) {
        next = memmem(next, (size_t)(end - next), run->bytes, run->count);
        if (next == NULL)
            return cedar_bool(false);
        next += run->count;
    }
    return cedar_bool(memcmp(call->left.bytes, first->bytes, first->count) == 0 &&
                      memcmp(end, last->bytes, last->count) == 0);
}

/* Sets. */

static struct cedar_value contains(const struct cedar_call *call)
{
    call->run->cost += call->right.weight;
    return cedar_bool(cedar_set_has(call->left, &call->right));
}

/* The detail is whether every item must be there, or any. */
static struct cedar_value contains_items(const struct cedar_call *call)
{
    bool every = call->detail;
    call->run->cost += call->right.weight;
    for (size_t i = 0; i < call->right.count; i++)
        if (cedar_set_has(call->left, &call->right.items[i]) != every)
            return cedar_bool(!every);
    return cedar_bool(every);
}

static struct cedar_value is_empty(const struct cedar_call *call)
{
    return cedar_bool(call->left.count == 0);
}

/* Records and entities. The detail of a lookup is whether it is of a tag. */

static const struct cedar_value *look_up(const struct cedar_call *call, struct cedar_value owner,
                                         struct cedar_value name)
{
    call->run->cost += 1 + (uint64_t)name.weight;
    if (owner.type == CEDAR_RECORD)
        return cedar_record_get(owner, name);
    const struct cedar_entity *entity = cedar_entity_find(call->run, owner);
    if (entity == NULL)
        return NULL;
    return cedar_record_get(call->detail ? entity->tags : entity->attributes, name);
}

static struct cedar_value get(const struct cedar_call *call)
{
    const struct cedar_value *found = look_up(call, call->left, call->right);
    if (found != NULL)
        return *found;
    bool record = call->left.type == CEDAR_RECORD;
    return cedar_error(call->run->arena, "%s has no %s %s",
                       record ? "the record" : cedar_entity_name(call->run, call->left),
                       call->detail ? "tag" : "attribute", excerpt(call->right.bytes).text);
}

static struct cedar_value has_tag(const struct cedar_call *call)
{
    return cedar_bool(look_up(call, call->left, call->right) != NULL);
}

static struct cedar_value has_path(const struct cedar_call *call)
{
    const struct cedar_value *owner = &call->left;
    for (size_t i = 0; owner != NULL && i < call->right.count; i++) {
        if (!(owner->type & (CEDAR_RECORD | CEDAR_ENTITY)))
            return mismatch(call->run, "has", CEDAR_RECORD, owner->type);
        owner = look_up(call, *owner, call->right.items[i]);
    }
    return cedar_bool(owner != NULL);
}

static struct cedar_value is(const struct cedar_call *call)
{
    call->run->cost += call->right.weight;
    return cedar_bool(cedar_compare(&call->left.items[0], &call->right) == 0);
}

static struct cedar_value in(const struct cedar_call *call)
{
    struct cedar_value one = call->right;
    struct cedar_value groups = one.type == CEDAR_SET ? one : cedar_collection(CEDAR_SET, &one, 1);
    call->run->cost += groups.weight;
    for (size_t i = 0; i < groups.count; i++)
        if (groups.items[i].type != CEDAR_ENTITY)
            return mismatch(call->run, "in", CEDAR_ENTITY, groups.items[i].type);
    return cedar_bool(cedar_entity_is_in(call->run, call->left, groups));
}

static struct cedar_value wrong_count(const struct cedar_call *call)
{
    return cedar_error(call->run->arena, "`%s` was given the wrong number of arguments",
                       call->right.bytes);
}

#define ORDERED (CEDAR_LONG | CEDAR_DATETIME | CEDAR_DURATION)

const struct cedar_operation cedar_operations[] = {
    {"&&", CEDAR_OPERATOR, CEDAR_BOOL, CEDAR_BOOL, second, 0},
    {"||", CEDAR_OPERATOR, CEDAR_BOOL, CEDAR_BOOL, second, 0},
    {"!", CEDAR_OPERATOR, CEDAR_BOOL, 0, invert, 0},
    {"when", CEDAR_OPERATOR, CEDAR_BOOL, CEDAR_BOOL, second, 0},
    {"unless", CEDAR_OPERATOR, CEDAR_BOOL, 0, invert, 0},
    {"==", CEDAR_OPERATOR, CEDAR_ANY, CEDAR_ANY, cedar_comparison, CEDAR_EQUAL},
    {"!=", CEDAR_OPERATOR, CEDAR_ANY, CEDAR_ANY, cedar_comparison, CEDAR_LESS | CEDAR_GREATER},
    {"<", CEDAR_OPERATOR, ORDERED, ORDERED, ordering, CEDAR_LESS},
    {"<=", CEDAR_OPERATOR, ORDERED, ORDERED, ordering, CEDAR_LESS | CEDAR_EQUAL},
    {">", CEDAR_OPERATOR, ORDERED, ORDERED, ordering, CEDAR_GREATER},
    {">=", CEDAR_OPERATOR, ORDERED, ORDERED, ordering, CEDAR_GREATER | CEDAR_EQUAL},
    {"+", CEDAR_OPERATOR, CEDAR_LONG, CEDAR_LONG, arithmetic, '+'},
    {"-", CEDAR_OPERATOR, CEDAR_LONG, CEDAR_LONG, arithmetic, '-'},
    {"*", CEDAR_OPERATOR, CEDAR_LONG, CEDAR_LONG, arithmetic, '*'},
    {"unary -", CEDAR_OPERATOR, CEDAR_LONG, 0, arithmetic, 0},
    {".", CEDAR_OPERATOR, CEDAR_ENTITY | CEDAR_RECORD, CEDAR_STRING, get, false},
    {"has", CEDAR_OPERATOR, CEDAR_ENTITY | CEDAR_RECORD, CEDAR_LIST, has_path, false},
    {"like", CEDAR_OPERATOR, CEDAR_STRING, CEDAR_LIST, like, 0},
    {"is", CEDAR_OPERATOR, CEDAR_ENTITY, CEDAR_STRING, is, 0},
    {"in", CEDAR_OPERATOR, CEDAR_ENTITY, CEDAR_ENTITY | CEDAR_SET, in, 0},
    {"wrong count", CEDAR_OPERATOR, CEDAR_ANY, CEDAR_STRING, wrong_count, 0},
    {"contains", CEDAR_METHOD, CEDAR_SET, CEDAR_ANY, contains, 0},
    {"containsAll", CEDAR_METHOD, CEDAR_SET, CEDAR_SET, contains_items, true},
    {"containsAny", CEDAR_METHOD, CEDAR_SET, CEDAR_SET, contains_items, false},
    {"isEmpty", CEDAR_METHOD, CEDAR_SET, 0, is_empty, 0},
    {"getTag", CEDAR_METHOD, CEDAR_ENTITY, CEDAR_STRING, get, true},
    {"hasTag", CEDAR_METHOD, CEDAR_ENTITY, CEDAR_STRING, has_tag, true},
    {0},
};

static const struct cedar_operation *find(const struct cedar_operation *table, const char *name)
{
    for (; table->name != NULL; table++)
        if (*table->name == *name && strcmp(table->name, name) == 0)
            return table;
    return NULL;
}

const struct cedar_operation *cedar_operation_find(const char *name)
{
    const struct cedar_operation *found = find(cedar_operations, name);
    return found != NULL ? found : find(cedar_extensions, name);
}

struct cedar_value cedar_apply(struct cedar_run *run, const struct cedar_operation *operation,
                               struct cedar_value left, struct cedar_value right)
{
    if (++run->cost > CEDAR_COST_LIMIT)
        return cedar_text(CEDAR_ERROR, "", 0);
    if (!(left.type & operation->left))
        return mismatch(run, operation->name, operation->left, left.type);
    if (operation->right != 0 && !(right.type & operation->right))
        return mismatch(run, operation->name, operation->right, right.type);
    return operation->apply(&(struct cedar_call){run, left, right, operation->detail});
}

#include "proto/cedar/expression.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proto/excerpt.h"
#include "proto/nearest.h"
#include "runtime/base/map.h"
#include "runtime/base/text.h"

enum {
    UNARY_LIMIT = 4
};

/* Building. */

struct cedar_expr *cedar_constant(struct cedar_lexer *lexer, struct cedar_value value,
                                  size_t offset)
{
    struct cedar_expr *expr = arena_alloc(lexer->arena, sizeof *expr);
    *expr = (struct cedar_expr){.start = CEDAR_START_VALUE, .offset = offset, .value = value};
    return expr;
}

bool cedar_is_constant(const struct cedar_expr *expr)
{
    return expr->start == CEDAR_START_VALUE && expr->steps == NULL;
}

struct cedar_step *cedar_add_step(struct cedar_lexer *lexer, struct cedar_expr *expr,
                                  const char *operation, const struct cedar_expr *operand,
                                  size_t offset)
{
    struct cedar_step *step = arena_alloc(lexer->arena, sizeof *step);
    *step = (struct cedar_step){
        .operation = cedar_operation_find(operation),
        .operand = operand,
        .guard = text_equal(operation, "&&")   ? CEDAR_GUARD_AND
                 : text_equal(operation, "||") ? CEDAR_GUARD_OR
                                               : CEDAR_GUARD_NONE,
        .offset = offset,
    };
    *(expr->steps != NULL ? &expr->last_step->next : &expr->steps) = step;
    expr->last_step = step;
    return step;
}

/* One whose parts are all constant is built now, and once. */
static struct cedar_expr *collect(struct cedar_lexer *lexer, enum cedar_type type,
                                  struct cedar_expr *parts, size_t offset)
{
    struct cedar_expr *expr = cedar_constant(lexer, (struct cedar_value){.type = type}, offset);
    expr->parts = parts;
    for (const struct cedar_expr *part = parts; part != NULL; part = part->next) {
        expr->value.count++;
        if (!cedar_is_constant(part))
            expr->start = CEDAR_START_COLLECTION;
    }
    if (expr->start == CEDAR_START_VALUE) {
        struct cedar_value *items = arena_alloc(lexer->arena, expr->value.count * sizeof *items);
        for (size_t i = 0; parts != NULL; parts = parts->next)
            items[i++] = parts->value;
        expr->value = cedar_collection(type, items, expr->value.count);
    }
    return expr;
}

/* Lists. Each may end in a comma. */

static bool list_goes_on(struct cedar_lexer *lexer, bool begun, const char *closer)
{
    if (begun && !cedar_accept(lexer, ",")) {
        cedar_expect(lexer, closer);
        return false;
    }
    return !lexer->failed && !cedar_accept(lexer, closer);
}

static struct cedar_expr *parse_list(struct cedar_lexer *lexer, int depth, const char *closer)
{
    struct cedar_expr *first = NULL;
    for (struct cedar_expr **end = &first; list_goes_on(lexer, end != &first, closer);
         end = &(*end)->next)
        *end = cedar_parse_expr(lexer, depth + 1);
    return first;
}

static struct cedar_expr *parse_fields(struct cedar_lexer *lexer, int depth)
{
    AUTO(map_free) struct map seen = {0};
    struct cedar_expr *first = NULL;
    for (struct cedar_expr **end = &first; list_goes_on(lexer, end != &first, "}");
         end = &(*end)->next) {
        size_t offset = lexer->token.offset;
        struct cedar_value name = lexer->token.kind == CEDAR_TOKEN_STRING ? cedar_take_string(lexer)
                                                                          : cedar_take_name(lexer);
        AUTO(buf_free) struct buf key = {0}; /* A name may hold NUL. */
        text_add_hex(&key, name.bytes, name.count);
        if (map_get(&seen, buf_text(&key)) != NULL)
            cedar_refuse(lexer, offset, "the record has %s twice", excerpt(name.bytes).text);
        map_put(&seen, buf_text(&key), lexer);

        cedar_expect(lexer, ":");
        struct cedar_expr *parts = cedar_constant(lexer, name, offset);
        parts->next = cedar_parse_expr(lexer, depth + 1);
        *end = collect(lexer, CEDAR_FIELD, parts, offset);
    }
    return first;
}

/* Calls. */

static bool is_called_as(const struct cedar_operation *operation, bool method)
{
    return operation->style != CEDAR_OPERATOR && (operation->style != CEDAR_FUNCTION) == method;
}

static void refuse_call(struct cedar_lexer *lexer, const char *name, bool method, size_t offset)
{
    const struct cedar_operation *const tables[] = {cedar_operations, cedar_extensions};
    AUTO(strlist_free) struct strlist names = {0};
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const struct cedar_operation *at = tables[i]; at->name != NULL; at++)
            if (is_called_as(at, method))
                strlist_add(&names, at->name);
    AUTO(mem_free) char *hint = nearest_hint(name, &names);
    cedar_refuse(lexer, offset, "there is no %s %s; %s", method ? "method" : "function",
                 excerpt(name).text, hint);
}

/* Makes `ip("10.0.0.0/8")` and the like now. One that fails must do so only when it is reached. */
static bool fold(struct cedar_lexer *lexer, const struct cedar_operation *function,
                 struct cedar_expr *argument)
{
    if (!cedar_is_constant(argument))
        return false;
    struct cedar_run run = {.arena = lexer->arena};
    struct cedar_value value = cedar_apply(&run, function, argument->value, argument->value);
    if (value.type != CEDAR_ERROR)
        argument->value = value;
    return value.type != CEDAR_ERROR;
}

/* Follows the opening bracket. `receiver` is NULL for a function. */
static struct cedar_expr *parse_call(struct cedar_lexer *lexer, int depth,
                                     struct cedar_expr *receiver, struct cedar_value name,
                                     size_t offset)
{
    bool method = receiver != NULL;
    const struct cedar_operation *operation = cedar_operation_find(name.bytes);
    if (operation == NULL || !is_called_as(operation, method)) {
        refuse_call(lexer, name.bytes, method, offset);
        return cedar_constant(lexer, name, offset);
    }
    struct cedar_expr *argument = parse_list(lexer, depth, ")");
    bool takes_one = !method || operation->right != 0;
    if (takes_one ? argument == NULL || argument->next != NULL : argument != NULL) {
        if (operation->style == CEDAR_METHOD)
            cedar_refuse(lexer, offset, "`%s` takes %s argument", name.bytes,
                         takes_one ? "one" : "no");
        struct cedar_expr *failure = cedar_constant(lexer, name, offset);
        cedar_add_step(lexer, failure, "wrong count", cedar_constant(lexer, name, offset), offset);
        return failure;
    }
    if (method)
        cedar_add_step(lexer, receiver, name.bytes, argument, offset);
    else if (!fold(lexer, operation, argument))
        cedar_add_step(lexer, argument, name.bytes, NULL, offset);
    return method ? receiver : argument;
}

/* What operators work on. */

/* Reads names joined by `::`. Sets *id_follows if the last `::` leads to a string. */
static struct cedar_value parse_path(struct cedar_lexer *lexer, bool *id_follows)
{
    AUTO(buf_free) struct buf path = {0};
    buf_add_text(&path, cedar_take_name(lexer).bytes);
    *id_follows = false;
    while (!*id_follows && cedar_accept(lexer, "::")) {
        *id_follows = lexer->token.kind == CEDAR_TOKEN_STRING;
        if (!*id_follows)
            buf_printf(&path, "::%s", cedar_take_name(lexer).bytes);
    }
    return cedar_text(CEDAR_STRING, arena_copy(lexer->arena, path.data, path.length), path.length);
}

struct cedar_value cedar_parse_type(struct cedar_lexer *lexer)
{
    size_t offset = lexer->token.offset;
    bool id_follows;
    struct cedar_value type = parse_path(lexer, &id_follows);
    if (id_follows)
        cedar_refuse(lexer, offset, "`is` takes a type; compare with an entity by ==");
    return type;
}

static struct cedar_expr *parse_named(struct cedar_lexer *lexer, int depth)
{
    static const char *const variables[] = {"principal", "action", "resource", "context"};
    size_t offset = lexer->token.offset;
    bool id_follows;
    struct cedar_value name = parse_path(lexer, &id_follows);
    if (id_follows) {
        struct cedar_value id = cedar_take_string(lexer);
        return cedar_constant(lexer, cedar_pair(lexer->arena, CEDAR_ENTITY, name, id), offset);
    }
    if (cedar_accept(lexer, "("))
        return parse_call(lexer, depth, NULL, name, offset);

    struct cedar_expr *expr = cedar_constant(lexer, name, offset);
    expr->start = CEDAR_START_VARIABLE;
    while (expr->variable < COUNT(variables) && !text_equal(name.bytes, variables[expr->variable]))
        expr->variable++;
    if (expr->variable == COUNT(variables))
        cedar_refuse(lexer, offset,
                     "there is no variable %s; there are principal, action, resource and context",
                     excerpt(name.bytes).text);
    return expr;
}

static struct cedar_expr *parse_number(struct cedar_lexer *lexer, bool negative)
{
    size_t offset = lexer->token.offset;
    errno = 0;
    uint64_t size = strtoull(lexer->source.text + offset, NULL, 10);
    bool fits = errno == 0 && size <= (uint64_t)INT64_MAX + negative;
    cedar_lex(lexer);
    /* An access binds tighter than the sign. */
    if (!fits || (size > INT64_MAX && (cedar_at(lexer, ".") || cedar_at(lexer, "["))))
        cedar_refuse(lexer, offset, "this number does not fit in 64 bits");
    return cedar_constant(lexer, cedar_number(CEDAR_LONG, (int64_t)(negative ? -size : size)),
                          offset);
}

static struct cedar_expr *parse_primary(struct cedar_lexer *lexer, int depth)
{
    size_t offset = lexer->token.offset;
    bool truth = cedar_accept(lexer, "true");
    if (truth || cedar_accept(lexer, "false"))
        return cedar_constant(lexer, cedar_bool(truth), offset);
    if (lexer->token.kind == CEDAR_TOKEN_WORD)
        return parse_named(lexer, depth);
    if (lexer->token.kind == CEDAR_TOKEN_NUMBER)
        return parse_number(lexer, false);
    if (lexer->token.kind == CEDAR_TOKEN_STRING)
        return cedar_constant(lexer, cedar_take_string(lexer), offset);
    if (depth == SOURCE_NESTING_LIMIT && (cedar_at(lexer, "[") || cedar_at(lexer, "{")))
        return cedar_parse_expr(lexer, depth + 1); /* Refuses an empty one too. */
    if (cedar_accept(lexer, "["))
        return collect(lexer, CEDAR_SET, parse_list(lexer, depth, "]"), offset);
    if (cedar_accept(lexer, "{"))
        return collect(lexer, CEDAR_RECORD, parse_fields(lexer, depth), offset);
    if (!cedar_accept(lexer, "(")) {
        cedar_refuse_token(lexer, "an expression");
        return cedar_constant(lexer, cedar_bool(false), offset);
    }
    struct cedar_expr *inner = cedar_parse_expr(lexer, depth + 1);
    cedar_expect(lexer, ")");
    return inner;
}

static struct cedar_expr *parse_accesses(struct cedar_lexer *lexer, int depth,
                                         struct cedar_expr *expr)
{
    for (bool dot; (dot = cedar_accept(lexer, ".")) || cedar_accept(lexer, "[");) {
        size_t offset = lexer->token.offset;
        struct cedar_value name = dot ? cedar_take_name(lexer) : cedar_take_string(lexer);
        if (!dot)
            cedar_expect(lexer, "]");
        if (dot && cedar_accept(lexer, "("))
            expr = parse_call(lexer, depth, expr, name, offset);
        else
            cedar_add_step(lexer, expr, ".", cedar_constant(lexer, name, offset), offset);
    }
    return expr;
}

/* Operators, from those that bind tightest. */

typedef struct cedar_expr *level(struct cedar_lexer *lexer, int depth);

static struct cedar_expr *parse_unary(struct cedar_lexer *lexer, int depth)
{
    size_t offset = lexer->token.offset;
    bool minus = cedar_at(lexer, "-");
    int count = 0;
    while (cedar_accept(lexer, minus ? "-" : "!"))
        if (++count > UNARY_LIMIT)
            cedar_refuse(lexer, offset, "Cedar takes at most %d of these in a row", UNARY_LIMIT);

    bool negative = minus && lexer->token.kind == CEDAR_TOKEN_NUMBER;
    struct cedar_expr *expr = negative ? parse_number(lexer, true) : parse_primary(lexer, depth);
    expr = parse_accesses(lexer, depth, expr);
    for (count -= negative; count > 0; count--)
        cedar_add_step(lexer, expr, minus ? "unary -" : "!", NULL, offset);
    return expr;
}

/* Takes the next token if it is one of the operators, which end in NULL, and returns which. */
static const char *accept_any(struct cedar_lexer *lexer, const char *const *operators)
{
    while (*operators != NULL && !cedar_accept(lexer, *operators))
        operators++;
    return *operators;
}

static struct cedar_expr *parse_chain(struct cedar_lexer *lexer, int depth, level *parse_operand,
                                      const char *const *operators)
{
    struct cedar_expr *expr = parse_operand(lexer, depth);
    for (;;) {
        size_t offset = lexer->token.offset;
        const char *name = accept_any(lexer, operators);
        if (name == NULL)
            return expr;
        cedar_add_step(lexer, expr, name, parse_operand(lexer, depth), offset);
    }
}

static struct cedar_expr *parse_product(struct cedar_lexer *lexer, int depth)
{
    return parse_chain(lexer, depth, parse_unary, (const char *const[]){"*", NULL});
}

static struct cedar_expr *parse_sum(struct cedar_lexer *lexer, int depth)
{
    return parse_chain(lexer, depth, parse_product, (const char *const[]){"+", "-", NULL});
}

/* What follows `has`: a string, or names joined by dots. */
static struct cedar_expr *parse_attributes(struct cedar_lexer *lexer)
{
    size_t offset = lexer->token.offset;
    bool quoted = lexer->token.kind == CEDAR_TOKEN_STRING;
    struct cedar_expr *first = NULL;
    for (struct cedar_expr **end = &first; end == &first || (!quoted && cedar_accept(lexer, "."));
         end = &(*end)->next)
        *end = cedar_constant(lexer, quoted ? cedar_take_string(lexer) : cedar_take_name(lexer),
                              offset);
    return collect(lexer, CEDAR_LIST, first, offset);
}

static void parse_is(struct cedar_lexer *lexer, int depth, struct cedar_expr *expr, size_t offset)
{
    struct cedar_value type = cedar_parse_type(lexer);
    if (!cedar_accept(lexer, "in")) {
        cedar_add_step(lexer, expr, "is", cedar_constant(lexer, type, offset), offset);
        return;
    }
    struct cedar_step *step = cedar_add_step(lexer, expr, "in", parse_sum(lexer, depth), offset);
    step->guard = CEDAR_GUARD_IS;
    step->type_name = type;
}

static struct cedar_expr *parse_relation(struct cedar_lexer *lexer, int depth)
{
    static const char *const relations[] = {"==", "!=", "<", "<=", ">", ">=", "in", NULL};
    struct cedar_expr *expr = parse_sum(lexer, depth);
    size_t offset = lexer->token.offset;
    const char *name = accept_any(lexer, relations);
    if (name != NULL)
        cedar_add_step(lexer, expr, name, parse_sum(lexer, depth), offset);
    else if (cedar_accept(lexer, "has"))
        cedar_add_step(lexer, expr, "has", parse_attributes(lexer), offset);
    else if (cedar_accept(lexer, "like"))
        cedar_add_step(lexer, expr, "like",
                       cedar_constant(lexer, cedar_take_pattern(lexer), offset), offset);
    else if (cedar_accept(lexer, "is"))
        parse_is(lexer, depth, expr, offset);
    return expr;
}

static struct cedar_expr *parse_and(struct cedar_lexer *lexer, int depth)
{
    return parse_chain(lexer, depth, parse_relation, (const char *const[]){"&&", NULL});
}

struct cedar_expr *cedar_parse_expr(struct cedar_lexer *lexer, int depth)
{
    size_t offset = lexer->token.offset;
    if (depth > SOURCE_NESTING_LIMIT)
        cedar_refuse(lexer, offset, "nesting is past the limit of %d levels", SOURCE_NESTING_LIMIT);
    if (!cedar_accept(lexer, "if"))
        return parse_chain(lexer, depth, parse_and, (const char *const[]){"||", NULL});

    struct cedar_expr *expr = cedar_constant(lexer, cedar_bool(false), offset);
    expr->start = CEDAR_START_IF;
    expr->parts = cedar_parse_expr(lexer, depth + 1);
    cedar_expect(lexer, "then");
    expr->parts->next = cedar_parse_expr(lexer, depth + 1);
    cedar_expect(lexer, "else");
    expr->parts->next->next = cedar_parse_expr(lexer, depth + 1);
    return expr;
}

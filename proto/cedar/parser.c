/* Parses Cedar's policies: their annotations, scopes and clauses. */
#include <stdlib.h>

#include "proto/cedar/cedar.h"
#include "proto/cedar/expression.h"
#include "runtime/base/map.h"
#include "runtime/base/text.h"

static struct cedar_value parse_annotations(struct cedar_lexer *lexer)
{
    AUTO(map_free) struct map seen = {0};
    AUTO(buf_free) struct buf fields = {0};
    for (size_t offset = lexer->token.offset; cedar_accept(lexer, "@");
         offset = lexer->token.offset) {
        struct cedar_value name = cedar_take_word(lexer);
        if (map_get(&seen, name.bytes) != NULL)
            cedar_refuse(lexer, offset, "the policy has @%s twice", name.bytes);
        map_put(&seen, name.bytes, lexer);

        struct cedar_value text = cedar_text(CEDAR_STRING, "", 0);
        if (cedar_accept(lexer, "(")) {
            text = cedar_take_string(lexer);
            cedar_expect(lexer, ")");
        }
        struct cedar_value field = cedar_pair(lexer->arena, CEDAR_FIELD, name, text);
        buf_add(&fields, &field, sizeof field);
    }
    return cedar_collection(CEDAR_RECORD, arena_copy(lexer->arena, fields.data, fields.length),
                            fields.length / sizeof(struct cedar_value));
}

/* A scope names entities outright. Only `action in` takes a list of them. */
static struct cedar_expr *parse_target(struct cedar_lexer *lexer, bool of_action, bool may_be_set)
{
    size_t offset = lexer->token.offset;
    struct cedar_expr *target = cedar_parse_expr(lexer, 0);
    bool valid = cedar_is_constant(target);
    bool is_set = valid && may_be_set && target->value.type == CEDAR_SET;
    const struct cedar_value *items = is_set ? target->value.items : &target->value;
    for (size_t i = 0; valid && i < (is_set ? target->value.count : 1); i++)
        valid = items[i].type == CEDAR_ENTITY && (!of_action || cedar_is_action(items[i]));
    if (!valid)
        cedar_refuse(lexer, offset, "expected %s; other conditions go in a `when` clause",
                     of_action ? "an action, such as Action::\"read\""
                               : "one entity, such as User::\"alice\"");
    return target;
}

/* Adds `&& VARIABLE OPERATION OPERAND` to the condition. */
static void require(struct cedar_lexer *lexer, struct cedar_expr *condition,
                    enum cedar_variable variable, const char *operation,
                    const struct cedar_expr *operand)
{
    struct cedar_expr *test = cedar_constant(lexer, cedar_bool(false), operand->offset);
    test->start = CEDAR_START_VARIABLE;
    test->variable = variable;
    cedar_add_step(lexer, test, operation, operand, operand->offset);
    cedar_add_step(lexer, condition, "&&", test, operand->offset);
}

static void parse_constraint(struct cedar_lexer *lexer, struct cedar_expr *condition,
                             enum cedar_variable variable, const char *name)
{
    bool action = variable == CEDAR_ACTION;
    size_t offset = lexer->token.offset;
    cedar_expect(lexer, name);
    if (cedar_accept(lexer, "==")) {
        require(lexer, condition, variable, "==", parse_target(lexer, action, false));
        return;
    }
    if (!action && cedar_accept(lexer, "is"))
        require(lexer, condition, variable, "is",
                cedar_constant(lexer, cedar_parse_type(lexer), offset));
    if (cedar_accept(lexer, "in"))
        require(lexer, condition, variable, "in", parse_target(lexer, action, action));
}

static void parse_scope(struct cedar_lexer *lexer, struct cedar_expr *condition)
{
    cedar_expect(lexer, "(");
    parse_constraint(lexer, condition, CEDAR_PRINCIPAL, "principal");
    cedar_expect(lexer, ",");
    parse_constraint(lexer, condition, CEDAR_ACTION, "action");
    cedar_expect(lexer, ",");
    parse_constraint(lexer, condition, CEDAR_RESOURCE, "resource");
    cedar_accept(lexer, ",");
    cedar_expect(lexer, ")");
}

static void parse_clauses(struct cedar_lexer *lexer, struct cedar_expr *condition)
{
    for (bool unless; (unless = cedar_accept(lexer, "unless")) || cedar_accept(lexer, "when");) {
        cedar_expect(lexer, "{");
        size_t offset = lexer->token.offset;
        struct cedar_expr *clause = cedar_parse_expr(lexer, 0);
        cedar_expect(lexer, "}");
        if (unless)
            cedar_add_step(lexer, clause, "unless", NULL, offset);
        cedar_add_step(lexer, condition, "when", clause, offset)->guard = CEDAR_GUARD_AND;
    }
    if (!cedar_accept(lexer, ";"))
        cedar_refuse_token(lexer, "\"when\", \"unless\" or \";\"");
}

static struct cedar_policy *parse_policy(struct cedar_lexer *lexer)
{
    struct cedar_policy *policy = arena_alloc(lexer->arena, sizeof *policy);
    policy->annotations = parse_annotations(lexer);
    struct cedar_expr *condition = cedar_constant(lexer, cedar_bool(true), lexer->token.offset);
    policy->condition = condition;
    policy->forbids = cedar_accept(lexer, "forbid");
    if (!policy->forbids && !cedar_accept(lexer, "permit"))
        cedar_refuse_token(lexer, "\"permit\" or \"forbid\"");
    parse_scope(lexer, condition);
    parse_clauses(lexer, condition);
    return policy;
}

struct cedar_policies *cedar_compile(const char *text, size_t length, struct berth_error *err)
{
    if (length > CEDAR_SOURCE_LIMIT) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "the policies are past the limit of %d bytes",
                   CEDAR_SOURCE_LIMIT);
        return NULL;
    }
    if (!text_is_utf8(text, length)) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "the policies are not UTF-8");
        return NULL;
    }
    AUTO(cedar_free) struct cedar_policies *policies = mem_zalloc(sizeof *policies);
    policies->source = (struct source){arena_copy(&policies->arena, text, length), length};
    struct cedar_lexer lexer = {.source = policies->source, .arena = &policies->arena, .err = err};
    cedar_lex(&lexer);
    for (struct cedar_policy **end = &policies->first; lexer.token.kind != CEDAR_TOKEN_END;
         end = &(*end)->next)
        *end = parse_policy(&lexer);
    return lexer.failed ? NULL : mem_take(&policies);
}

void cedar_free(struct cedar_policies **policies)
{
    if (*policies != NULL)
        arena_free(&(*policies)->arena);
    mem_free(policies);
}

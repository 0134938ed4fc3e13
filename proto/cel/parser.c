#include "proto/cel/parser.h"

#include "runtime/base/text.h"

/* After its first fault it sees only the end of the text, so every rule returns at once, with a
 * tree that nobody reads. */
struct parser {
    struct cel_lexer lexer;
    struct cel_token token; /* The next one. */
    int depth;
    bool failed;
    struct berth_error *err;
};

enum {
    TIGHTEST = 5
};

static const int precedence[CEL_SYMBOL_COUNT] = {
    [CEL_OR] = 1,       [CEL_AND] = 2,   [CEL_EQUAL] = 3,   [CEL_NOT_EQUAL] = 3, [CEL_AT_MOST] = 3,
    [CEL_AT_LEAST] = 3, [CEL_LESS] = 3,  [CEL_GREATER] = 3, [CEL_IN] = 3,        [CEL_PLUS] = 4,
    [CEL_MINUS] = 4,    [CEL_TIMES] = 5, [CEL_DIVIDE] = 5,  [CEL_REMAINDER] = 5,
};

static struct cel_node *parse_expression(struct parser *parser);

static void stop(struct parser *parser)
{
    parser->failed = true;
    parser->token = (struct cel_token){.symbol = CEL_END};
}

#define refuse(parser, offset, ...)                                                                \
    do {                                                                                           \
        if (!(parser)->failed)                                                                     \
            source_fail((parser)->err, (parser)->lexer.source, offset, __VA_ARGS__);               \
        stop(parser);                                                                              \
    } while (0)

static void refuse_token(struct parser *parser, const char *wanted)
{
    size_t offset = parser->token.offset;
    struct cel_text found = {parser->lexer.source.text + offset, parser->lexer.at - offset};
    refuse(parser, offset, "expected %s, not %s", wanted,
           parser->token.symbol == CEL_END ? "the end" : cel_excerpt(found).text);
}

static void refuse_nesting(struct parser *parser, size_t offset)
{
    refuse(parser, offset, "nesting is past the limit of %d levels", SOURCE_NESTING_LIMIT);
}

static void advance(struct parser *parser)
{
    if (!parser->failed && cel_lex(&parser->lexer, &parser->token, parser->err) < 0)
        stop(parser);
}

static bool take(struct parser *parser, enum cel_symbol symbol)
{
    if (parser->token.symbol != symbol)
        return false;
    advance(parser);
    return true;
}

static void expect(struct parser *parser, enum cel_symbol symbol)
{
    if (!take(parser, symbol))
        refuse_token(parser, excerpt(cel_spelling(symbol)).text);
}

/* A node at the next token. */
static struct cel_node *new_node(struct parser *parser, enum cel_form form)
{
    struct cel_node *node = arena_alloc(parser->lexer.arena, sizeof *node);
    node->form = form;
    node->offset = parser->token.offset;
    return node;
}

/* a.b.c and a[0][1] nest as brackets do. Operators do not: a level has at most one of each. */
static void adopt(struct parser *parser, struct cel_node *parent, struct cel_node *child)
{
    *(parent->last != NULL ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
    int nesting = child->nesting + (parent->form != CEL_CHAIN && parent->form != CEL_UNARY);
    if (nesting > parent->nesting)
        parent->nesting = nesting;
    if (nesting > SOURCE_NESTING_LIMIT)
        refuse_nesting(parser, parent->offset);
}

/* Parses the children of a call, a list or a map, and its closing mark. */
static void parse_items(struct parser *parser, struct cel_node *node, enum cel_symbol closing)
{
    bool may_trail = node->form != CEL_CALL;
    if (may_trail && take(parser, CEL_COMMA)) {
        expect(parser, closing);
        return;
    }
    for (bool more = parser->token.symbol != closing; more;) {
        adopt(parser, node, parse_expression(parser));
        if (node->form == CEL_MAKE_MAP) {
            expect(parser, CEL_COLON);
            adopt(parser, node, parse_expression(parser));
        }
        more = take(parser, CEL_COMMA) && !(may_trail && parser->token.symbol == closing);
    }
    expect(parser, closing);
}

static bool is_reserved(const char *name)
{
    static const char words[][10] = {"as",        "break",  "const",  "continue", "else", "for",
                                     "function",  "if",     "import", "let",      "loop", "package",
                                     "namespace", "return", "var",    "void",     "while"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (text_equal(name, words[i]))
            return true;
    }
    return false;
}

static struct cel_node *parse_name(struct parser *parser)
{
    struct cel_node *node = new_node(parser, CEL_VARIABLE);
    node->is_rooted = take(parser, CEL_DOT);
    node->name = parser->token.value.text;
    if (!take(parser, CEL_NAME))
        refuse_token(parser, node->is_rooted ? "a name" : "a value");
    else if (is_reserved(node->name.bytes))
        refuse(parser, node->offset, "\"%s\" is a reserved word", node->name.bytes);
    if (take(parser, CEL_OPEN_PAREN)) {
        node->form = CEL_CALL;
        parse_items(parser, node, CEL_CLOSE_PAREN);
    }
    return node;
}

static bool sees_signable(const struct parser *parser)
{
    enum cel_kind kind = parser->token.value.kind;
    return parser->token.symbol == CEL_LITERAL && (kind == CEL_INT || kind == CEL_DOUBLE);
}

/* The sign is part of a number, or the least int could not be written. */
static struct cel_node *parse_literal(struct parser *parser, bool negative)
{
    struct cel_node *node = new_node(parser, CEL_CONSTANT);
    node->value = parser->token.value;
    if (node->value.kind == CEL_INT && node->value.natural > (uint64_t)INT64_MAX + negative)
        refuse(parser, node->offset, "the number is out of range");
    if (negative && node->value.kind == CEL_INT)
        node->value.natural = -node->value.natural;
    else if (negative)
        node->value.real = -node->value.real;
    advance(parser);
    return node;
}

static struct cel_node *parse_collection(struct parser *parser, enum cel_form form,
                                         enum cel_symbol closing)
{
    struct cel_node *node = new_node(parser, form);
    advance(parser);
    parse_items(parser, node, closing);
    return node;
}

static struct cel_node *parse_primary(struct parser *parser)
{
    if (parser->token.symbol == CEL_LITERAL)
        return parse_literal(parser, false);
    if (parser->token.symbol == CEL_OPEN_BRACKET)
        return parse_collection(parser, CEL_MAKE_LIST, CEL_CLOSE_BRACKET);
    if (parser->token.symbol == CEL_OPEN_BRACE)
        return parse_collection(parser, CEL_MAKE_MAP, CEL_CLOSE_BRACE);
    if (!take(parser, CEL_OPEN_PAREN))
        return parse_name(parser);
    struct cel_node *inner = parse_expression(parser);
    expect(parser, CEL_CLOSE_PAREN);
    return inner;
}

/* What follows a dot: a field, or a call with `operand` as its receiver. */
static struct cel_node *parse_selection(struct parser *parser, struct cel_node *operand)
{
    struct cel_node *node = new_node(parser, CEL_SELECT);
    adopt(parser, node, operand);
    node->is_optional = take(parser, CEL_QUESTION);
    node->name = parser->token.value.text;
    if (take(parser, CEL_QUOTED_NAME))
        return node;
    if (!take(parser, CEL_NAME))
        refuse_token(parser, "a name");
    if (!node->is_optional && take(parser, CEL_OPEN_PAREN)) {
        node->form = CEL_CALL;
        node->has_receiver = true;
        parse_items(parser, node, CEL_CLOSE_PAREN);
    }
    return node;
}

static struct cel_node *parse_index(struct parser *parser, struct cel_node *operand)
{
    struct cel_node *node = new_node(parser, CEL_INDEX);
    advance(parser);
    node->is_optional = take(parser, CEL_QUESTION);
    adopt(parser, node, operand);
    adopt(parser, node, parse_expression(parser));
    expect(parser, CEL_CLOSE_BRACKET);
    return node;
}

static struct cel_node *parse_suffixes(struct parser *parser, struct cel_node *node)
{
    for (;;) {
        if (take(parser, CEL_DOT))
            node = parse_selection(parser, node);
        else if (parser->token.symbol == CEL_OPEN_BRACKET)
            node = parse_index(parser, node);
        else
            return node;
    }
}

static struct cel_node *parse_unary(struct parser *parser)
{
    struct cel_token sign = parser->token;
    size_t count = 0;
    while ((sign.symbol == CEL_NOT || sign.symbol == CEL_MINUS) && take(parser, sign.symbol))
        count++;

    bool negative = sign.symbol == CEL_MINUS && sees_signable(parser);
    count -= negative;
    if (sign.symbol == CEL_NOT && take(parser, CEL_MINUS)) {
        negative = true;
        if (!sees_signable(parser))
            refuse_token(parser, "a number");
    }
    struct cel_node *node =
        parse_suffixes(parser, negative ? parse_literal(parser, true) : parse_primary(parser));

    /* Three in a row mean what one does. Two do not mean none: they check the operand. */
    for (count = count > 2 ? 2 - count % 2 : count; count > 0; count--) {
        struct cel_node *unary = new_node(parser, CEL_UNARY);
        unary->symbol = sign.symbol;
        unary->offset = sign.offset;
        adopt(parser, unary, node);
        node = unary;
    }
    return node;
}

static struct cel_node *parse_chain(struct parser *parser, int level)
{
    if (level > TIGHTEST)
        return parse_unary(parser);
    struct cel_node *first = parse_chain(parser, level + 1);
    if (precedence[parser->token.symbol] != level)
        return first;

    struct cel_node *chain = new_node(parser, CEL_CHAIN);
    chain->symbol = parser->token.symbol;
    adopt(parser, chain, first);
    while (precedence[parser->token.symbol] == level) {
        struct cel_token joiner = parser->token;
        advance(parser);
        struct cel_node *operand = parse_chain(parser, level + 1);
        operand->joiner = joiner.symbol;
        operand->joiner_offset = joiner.offset;
        adopt(parser, chain, operand);
    }
    return chain;
}

static struct cel_node *parse_expression(struct parser *parser)
{
    if (parser->depth++ > SOURCE_NESTING_LIMIT)
        refuse_nesting(parser, parser->token.offset);
    struct cel_node *node = parse_chain(parser, 1);
    if (parser->token.symbol == CEL_QUESTION) {
        struct cel_node *condition = node;
        node = new_node(parser, CEL_CONDITIONAL);
        advance(parser);
        adopt(parser, node, condition);
        adopt(parser, node, parse_chain(parser, 1));
        expect(parser, CEL_COLON);
        adopt(parser, node, parse_expression(parser));
    }
    parser->depth--;
    return node;
}

struct cel_node *cel_parse(struct source source, struct arena *arena, struct berth_error *err)
{
    struct parser parser = {.lexer = {.source = source, .arena = arena}, .err = err};
    advance(&parser);
    struct cel_node *root = parse_expression(&parser);
    if (parser.token.symbol != CEL_END)
        refuse_token(&parser, "an operator");
    return parser.failed ? NULL : root;
}

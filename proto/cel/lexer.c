#include "proto/cel/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

/* Each comes before any that it begins with. */
static const char spellings[CEL_SYMBOL_COUNT][3] = {
    [CEL_OR] = "||",          [CEL_AND] = "&&",          [CEL_EQUAL] = "==",
    [CEL_NOT_EQUAL] = "!=",   [CEL_AT_MOST] = "<=",      [CEL_AT_LEAST] = ">=",
    [CEL_LESS] = "<",         [CEL_GREATER] = ">",       [CEL_IN] = "in",
    [CEL_PLUS] = "+",         [CEL_MINUS] = "-",         [CEL_TIMES] = "*",
    [CEL_DIVIDE] = "/",       [CEL_REMAINDER] = "%",     [CEL_NOT] = "!",
    [CEL_QUESTION] = "?",     [CEL_COLON] = ":",         [CEL_DOT] = ".",
    [CEL_COMMA] = ",",        [CEL_OPEN_PAREN] = "(",    [CEL_CLOSE_PAREN] = ")",
    [CEL_OPEN_BRACKET] = "[", [CEL_CLOSE_BRACKET] = "]", [CEL_OPEN_BRACE] = "{",
    [CEL_CLOSE_BRACE] = "}",
};

const char *cel_spelling(enum cel_symbol symbol)
{
    return spellings[symbol];
}

static const char *here(const struct cel_lexer *lexer)
{
    return lexer->source.text + lexer->at;
}

static bool at_end(const struct cel_lexer *lexer)
{
    return lexer->at == lexer->source.length;
}

static struct cel_text keep(struct cel_lexer *lexer, const char *bytes, size_t length)
{
    return (struct cel_text){arena_copy(lexer->arena, bytes, length), length};
}

static void skip_blanks(struct cel_lexer *lexer)
{
    for (;;) {
        lexer->at += strspn(here(lexer), " \t\n\f\r");
        if (strncmp(here(lexer), "//", 2) != 0)
            return;
        while (!at_end(lexer) && *here(lexer) != '\n')
            lexer->at++;
    }
}

/* The length of a fraction and an exponent at `text`, either of which may be absent. */
static size_t real_tail(const char *text)
{
    const char *at = text;
    if (*at == '.' && isdigit((unsigned char)at[1]))
        at += 1 + strspn(at + 1, DIGITS);
    if (*at == 'e' || *at == 'E') {
        const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
        if (isdigit((unsigned char)*digits))
            at = digits + strspn(digits, DIGITS);
    }
    return (size_t)(at - text);
}

static int lex_number(struct cel_lexer *lexer, struct cel_token *out, struct berth_error *err)
{
    const char *start = here(lexer);
    bool hex = strncmp(start, "0x", 2) == 0 && isxdigit((unsigned char)start[2]);
    size_t length = hex ? 2 + strspn(start + 2, HEX_DIGITS) : strspn(start, DIGITS);
    size_t tail = hex ? 0 : real_tail(start + length);
    lexer->at += length + tail;

    errno = 0;
    out->value =
        tail > 0 ? cel_double(strtod(start, NULL)) : cel_uint(strtoull(start, NULL, hex ? 16 : 10));
    if (tail > 0 ? isinf(out->value.real) : errno == ERANGE)
        return source_fail(err, lexer->source, out->offset, "the number is out of range");
    if (tail == 0 && tolower((unsigned char)*here(lexer)) == 'u')
        lexer->at++;
    else if (tail == 0)
        out->value.kind = CEL_INT;
    return 0;
}

/* Reads exactly `count` digits. */
static bool read_code(struct cel_lexer *lexer, size_t count, int base, uint32_t *code)
{
    char digits[9] = {0};
    memcpy(digits, here(lexer), strnlen(here(lexer), count));
    if (strspn(digits, base == 8 ? "01234567" : HEX_DIGITS) < count)
        return false;
    *code = (uint32_t)strtoul(digits, NULL, base);
    lexer->at += count;
    return true;
}

/* Reads what follows a backslash. */
static bool read_escape(struct cel_lexer *lexer, enum cel_kind kind, struct buf *out)
{
    static const char letters[] = "abfnrtv\\?\"'`";
    static const char meanings[] = "\a\b\f\n\r\t\v\\?\"'`";
    char letter = *here(lexer);
    if (letter == '\0')
        return false;
    bool octal = letter >= '0' && letter <= '3';
    lexer->at += !octal;
    const char *simple = strchr(letters, letter);
    if (simple != NULL) {
        buf_add_char(out, meanings[simple - letters]);
        return true;
    }

    uint32_t code;
    if (octal || letter == 'x' || letter == 'X') {
        if (!read_code(lexer, octal ? 3 : 2, octal ? 8 : 16, &code))
            return false;
    } else if (kind != CEL_STRING || (letter != 'u' && letter != 'U') ||
               !read_code(lexer, letter == 'u' ? 4 : 8, 16, &code) || code > 0x10ffff ||
               (code >= 0xd800 && code <= 0xdfff)) {
        return false;
    }
    if (kind == CEL_STRING)
        text_add_char(out, code);
    else
        buf_add_char(out, (char)code);
    return true;
}

static int lex_text(struct cel_lexer *lexer, enum cel_kind kind, bool raw, struct cel_token *out,
                    struct berth_error *err)
{
    const char *quote = here(lexer);
    size_t quotes = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
    AUTO(buf_free) struct buf text = {0};
    for (lexer->at += quotes; strncmp(here(lexer), quote, quotes) != 0;) {
        char c = *here(lexer);
        if (at_end(lexer) || (quotes == 1 && (c == '\n' || c == '\r')))
            return source_fail(err, lexer->source, out->offset, "the string has no closing quote");
        size_t offset = lexer->at++;
        if (c != '\\' || raw)
            buf_add_char(&text, c);
        else if (!read_escape(lexer, kind, &text))
            return source_fail(err, lexer->source, offset,
                               "bad escape; for a backslash write \\\\, or use r'a raw string'");
    }
    lexer->at += quotes;
    out->value = (struct cel_value){kind, .text = keep(lexer, text.data, text.length)};
    return 0;
}

static void lex_word(struct cel_lexer *lexer, struct cel_token *out)
{
    struct cel_text word = keep(lexer, here(lexer), strspn(here(lexer), NAME_CHARACTERS));
    lexer->at += word.length;
    if (text_equal(word.bytes, "true") || text_equal(word.bytes, "false")) {
        out->value = cel_bool(*word.bytes == 't');
    } else if (text_equal(word.bytes, "null")) {
        out->value.kind = CEL_NULL;
    } else {
        out->symbol = text_equal(word.bytes, "in") ? CEL_IN : CEL_NAME;
        out->value = cel_string(word);
    }
}

static int lex_quoted_name(struct cel_lexer *lexer, struct cel_token *out, struct berth_error *err)
{
    const char *name = here(lexer) + 1;
    size_t length = strspn(name, NAME_CHARACTERS "./- ");
    if (length == 0 || name[length] != '`')
        return source_fail(err, lexer->source, out->offset,
                           "a name in backquotes has letters, digits, spaces and _ . / -");
    lexer->at += length + 2;
    out->symbol = CEL_QUOTED_NAME;
    out->value = cel_string(keep(lexer, name, length));
    return 0;
}

static int lex_mark(struct cel_lexer *lexer, struct cel_token *out, struct berth_error *err)
{
    for (out->symbol = CEL_OR; out->symbol < CEL_SYMBOL_COUNT; out->symbol++) {
        size_t length = strlen(spellings[out->symbol]);
        if (strncmp(here(lexer), spellings[out->symbol], length) == 0) {
            lexer->at += length;
            return 0;
        }
    }
    char c = *here(lexer);
    if (c == '=' || c == '&' || c == '|')
        return source_fail(err, lexer->source, out->offset,
                           "unexpected \"%c\"; did you mean \"%c%c\"?", c, c, c);
    size_t length = text_char_length(here(lexer), lexer->source.length - lexer->at);
    return source_fail(err, lexer->source, out->offset, "unexpected %s",
                       c == '\0' ? "NUL"
                                 : cel_excerpt((struct cel_text){here(lexer), length}).text);
}

int cel_lex(struct cel_lexer *lexer, struct cel_token *out, struct berth_error *err)
{
    skip_blanks(lexer);
    *out = (struct cel_token){.symbol = at_end(lexer) ? CEL_END : CEL_LITERAL, .offset = lexer->at};
    if (at_end(lexer))
        return 0;

    const unsigned char *start = (const unsigned char *)here(lexer);
    bool bytes = tolower(start[0]) == 'b';
    bool raw = tolower(start[bytes]) == 'r';
    size_t prefix = (size_t)bytes + raw;
    if (start[prefix] == '"' || start[prefix] == '\'') {
        lexer->at += prefix;
        return lex_text(lexer, bytes ? CEL_BYTES : CEL_STRING, raw, out, err);
    }
    if (isdigit(start[0]) || (start[0] == '.' && isdigit(start[1])))
        return lex_number(lexer, out, err);
    if (isalpha(start[0]) || start[0] == '_') {
        lex_word(lexer, out);
        return 0;
    }
    return start[0] == '`' ? lex_quoted_name(lexer, out, err) : lex_mark(lexer, out, err);
}

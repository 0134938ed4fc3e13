#include "proto/cedar/lexer.h"

#include <string.h>

#include "proto/excerpt.h"
#include "runtime/base/text.h"

#define DIGITS "0123456789"
#define LETTERS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

void cedar_refuse(struct cedar_lexer *lexer, size_t offset, const char *format, ...)
{
    if (lexer->failed)
        return;
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *message = mem_vformat(format, args);
    va_end(args);
    source_fail(lexer->err, lexer->source, offset, "%s", message);
    lexer->failed = true;
    lexer->token = (struct cedar_token){CEDAR_TOKEN_END, lexer->source.length, 0};
}

void cedar_refuse_token(struct cedar_lexer *lexer, const char *what)
{
    static const char *const hints[][2] = {
        {"=", "compare with =="},          {"/", "Cedar has no division"},
        {"%", "Cedar has no remainder"},   {"'", "strings take double quotes"},
        {"#", "a comment begins with //"}, {"?", "templates are not supported"},
    };
    struct cedar_token token = lexer->token;
    AUTO(mem_free) char *text = mem_strndup(lexer->source.text + token.offset, token.length);
    struct excerpt quoted = excerpt(text);
    const char *found = token.kind == CEDAR_TOKEN_END      ? "the end"
                        : token.kind == CEDAR_TOKEN_STRING ? "a string"
                                                           : quoted.text;
    const char *hint = "";
    for (size_t i = 0; i < COUNT(hints); i++)
        if (text_equal(text, hints[i][0]))
            hint = hints[i][1];
    cedar_refuse(lexer, token.offset, "expected %s, but found %s%s%s", what, found,
                 *hint != '\0' ? "; " : "", hint);
}

/* Tokens. */

/* Of the comment, or the white space as Unicode has it, that begins the text. */
static size_t gap_length(const char *text, size_t length)
{
    static const char wide_spaces[] =
        "\xc2\x85\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006"
        "\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
    size_t gap = strspn(text, " \t\n\v\f\r");
    if (text_starts_with(text, "//")) {
        while (gap < length && text[gap] != '\n' && text[gap] != '\r')
            gap++;
    } else if (*text & 0x80) {
        size_t width = text_char_length(text, length);
        gap = memmem(wide_spaces, sizeof wide_spaces, text, width) != NULL ? width : 0;
    }
    return gap;
}

static size_t word_length(const char *text)
{
    return *text >= '0' && *text <= '9' ? 0 : strspn(text, LETTERS DIGITS);
}

/* 0 if it is not closed. */
static size_t string_length(const char *text, size_t length)
{
    for (size_t i = 1; i < length; i += text[i] == '\\' ? 2 : 1)
        if (text[i] == '"')
            return i + 1;
    return 0;
}

static size_t symbol_length(const char *text, size_t length)
{
    static const char *const pairs[] = {"::", "==", "!=", "<=", ">=", "&&", "||"};
    for (size_t i = 0; i < COUNT(pairs); i++)
        if (text[0] == pairs[i][0] && text[1] == pairs[i][1])
            return 2;
    return text_char_length(text, length);
}

static struct cedar_token scan(struct source source, size_t offset)
{
    for (size_t gap = 1; gap > 0; offset += gap)
        gap = gap_length(source.text + offset, source.length - offset);
    const char *text = source.text + offset;
    size_t left = source.length - offset;
    if (left == 0)
        return (struct cedar_token){CEDAR_TOKEN_END, offset, 0};
    if (*text == '"')
        return (struct cedar_token){CEDAR_TOKEN_STRING, offset, string_length(text, left)};
    if (*text >= '0' && *text <= '9')
        return (struct cedar_token){CEDAR_TOKEN_NUMBER, offset, strspn(text, DIGITS)};
    size_t word = word_length(text);
    if (word > 0)
        return (struct cedar_token){CEDAR_TOKEN_WORD, offset, word};
    return (struct cedar_token){CEDAR_TOKEN_SYMBOL, offset, symbol_length(text, left)};
}

struct cedar_token cedar_lex(struct cedar_lexer *lexer)
{
    struct cedar_token taken = lexer->token;
    lexer->token = scan(lexer->source, taken.offset + taken.length);
    if (lexer->token.kind == CEDAR_TOKEN_STRING && lexer->token.length == 0)
        cedar_refuse(lexer, lexer->token.offset, "this string has no closing quote");
    return taken;
}

bool cedar_at(const struct cedar_lexer *lexer, const char *text)
{
    return strlen(text) == lexer->token.length &&
           memcmp(lexer->source.text + lexer->token.offset, text, lexer->token.length) == 0;
}

bool cedar_accept(struct cedar_lexer *lexer, const char *text)
{
    bool there = cedar_at(lexer, text);
    if (there)
        cedar_lex(lexer);
    return there;
}

void cedar_expect(struct cedar_lexer *lexer, const char *text)
{
    if (!cedar_accept(lexer, text))
        cedar_refuse_token(lexer, excerpt(text).text);
}

/* Names. */

static bool is_reserved(const char *word, size_t length)
{
    static const char *const reserved[] = {"true", "false", "if",  "then", "else",
                                           "in",   "is",    "has", "like", "__cedar"};
    for (size_t i = 0; i < COUNT(reserved); i++)
        if (*word == *reserved[i] && strlen(reserved[i]) == length &&
            memcmp(word, reserved[i], length) == 0)
            return true;
    return false;
}

bool cedar_is_type_name(struct cedar_value text)
{
    for (const char *next = text.bytes;; next += strlen("::")) {
        size_t length = word_length(next);
        if (length == 0 || is_reserved(next, length))
            return false;
        next += length;
        if (!text_starts_with(next, "::"))
            return next == text.bytes + text.count;
    }
}

static struct cedar_value keep(struct cedar_lexer *lexer, const char *bytes, size_t length)
{
    return cedar_text(CEDAR_STRING, arena_copy(lexer->arena, bytes, length), length);
}

struct cedar_value cedar_take_word(struct cedar_lexer *lexer)
{
    if (lexer->token.kind != CEDAR_TOKEN_WORD)
        cedar_refuse_token(lexer, "a name");
    struct cedar_token token = cedar_lex(lexer);
    return keep(lexer, lexer->source.text + token.offset, token.length);
}

struct cedar_value cedar_take_name(struct cedar_lexer *lexer)
{
    size_t offset = lexer->token.offset;
    struct cedar_value word = cedar_take_word(lexer);
    if (is_reserved(word.bytes, word.count))
        cedar_refuse(lexer, offset, "\"%s\" is reserved, and cannot be a name", word.bytes);
    return word;
}

/* Strings. */

static int hex_digit(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

/* Reads what follows `\u`. */
static int32_t read_unicode(const char **text)
{
    const char *next = *text;
    if (*next++ != '{' || hex_digit(*next) < 0)
        return -1;
    int32_t point = 0;
    for (int digits = 0; *next != '}'; next++) {
        if (*next == '_')
            continue;
        if (hex_digit(*next) < 0 || ++digits > 6)
            return -1;
        point = point * 16 + hex_digit(*next);
    }
    *text = next + 1;
    return point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff) ? -1 : point;
}

/* Reads what follows a backslash. Returns its code point, or -1. */
static int32_t read_escape(const char **text)
{
    static const char letters[] = {'n', 'r', 't', '0', '\\', '\'', '"'};
    static const uint8_t meanings[] = {'\n', '\r', '\t', '\0', '\\', '\'', '"'};
    const char *escape = (*text)++;
    if (*escape == 'u')
        return read_unicode(text);
    if (*escape == 'x' && escape[1] >= '0' && escape[1] <= '7' && hex_digit(escape[2]) >= 0) {
        *text += 2;
        return hex_digit(escape[1]) * 16 + hex_digit(escape[2]);
    }
    const char *letter = memchr(letters, *escape, sizeof letters);
    return letter != NULL ? meanings[letter - letters] : -1;
}

/* Reads up to the closing quote, or in a pattern past the next wildcard, which may be spelt with
 * any escape but `\*`. Sets *closed at the end. */
static struct cedar_value read_run(struct cedar_lexer *lexer, const char **text, bool pattern,
                                   bool *closed)
{
    AUTO(buf_free) struct buf run = {0};
    while (!*closed) {
        size_t offset = (size_t)(*text - lexer->source.text);
        char c = *(*text)++;
        bool escaped = c == '\\';
        if (pattern && escaped && **text == '*') {
            buf_add_char(&run, *(*text)++);
            continue;
        }
        int32_t point = escaped ? read_escape(text) : (uint8_t)c;
        if (point < 0)
            cedar_refuse(lexer, offset, "this is not an escape; write \\\\ for a backslash");
        if (c == '\r')
            cedar_refuse(lexer, offset, "write \\r for a carriage return");
        if (c == '"' || lexer->failed)
            *closed = true;
        else if (pattern && point == '*')
            break;
        else if (escaped)
            text_add_char(&run, (uint32_t)point);
        else
            buf_add_char(&run, c);
    }
    return keep(lexer, run.data, run.length);
}

/* Returns its first character, unless it refuses. */
static const char *open_string(struct cedar_lexer *lexer)
{
    if (lexer->token.kind != CEDAR_TOKEN_STRING)
        cedar_refuse_token(lexer, "a string");
    return lexer->source.text + lexer->token.offset + 1;
}

struct cedar_value cedar_take_string(struct cedar_lexer *lexer)
{
    const char *text = open_string(lexer);
    bool closed = lexer->failed;
    struct cedar_value string = read_run(lexer, &text, false, &closed);
    cedar_lex(lexer);
    return string;
}

struct cedar_value cedar_take_pattern(struct cedar_lexer *lexer)
{
    const char *text = open_string(lexer);
    bool closed = lexer->failed;
    AUTO(buf_free) struct buf runs = {0};
    while (!closed) {
        struct cedar_value run = read_run(lexer, &text, true, &closed);
        buf_add(&runs, &run, sizeof run);
    }
    cedar_lex(lexer);
    return cedar_collection(CEDAR_LIST, arena_copy(lexer->arena, runs.data, runs.length),
                            runs.length / sizeof(struct cedar_value));
}

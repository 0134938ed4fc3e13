#include "proto/cel/re2.h"

#include <ctype.h>
#include <string.h>

#include "proto/cel/scan.h"
#include "proto/source.h"
#include "runtime/base/text.h"

enum {
    MOST_REPEATS = 1000,
    LAST_CODE_POINT = 0x10ffff
};

/* What a repetition would apply to. */
enum operand {
    NOTHING,
    CHARACTER,
    ASSERTION,
    GROUP,
    REPETITION
};

struct reader {
    struct cel_text rest;
    struct buf *out;
    enum operand operand;
    size_t operand_at; /* In `out`. */
    int depth;
    int largest_count;
    const char *fault;
};

static bool refuse(struct reader *reader, const char *fault)
{
    reader->fault = fault;
    return false;
}

static bool sees_one_of(const struct reader *reader, const char *set)
{
    return scan_peek(&reader->rest) > 0 && strchr(set, *reader->rest.bytes) != NULL;
}

static char take_byte(struct reader *reader)
{
    char byte = *reader->rest.bytes;
    scan_skip(&reader->rest, 1);
    return byte;
}

static uint32_t take_character(struct reader *reader)
{
    size_t length = text_char_length(reader->rest.bytes, reader->rest.length);
    uint32_t code = (unsigned char)take_byte(reader) & (length > 1 ? 0x7fU >> length : 0x7fU);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | ((unsigned char)take_byte(reader) & 0x3fU);
    return code;
}

static void begin(struct reader *reader, enum operand operand)
{
    reader->operand = operand;
    reader->operand_at = reader->out->length;
}

static void add_literal(struct reader *reader, uint32_t code)
{
    buf_printf(reader->out, "\\x{%x}", code);
}

/* Returns how many digits there were. */
static size_t take_digits(struct reader *reader, unsigned base, size_t most, uint32_t *code)
{
    size_t count = 0;
    const char *digits = base == 8 ? "01234567" : "0123456789abcdefABCDEF";
    for (*code = 0; count < most && *code <= LAST_CODE_POINT && sees_one_of(reader, digits);
         count++) {
        int digit = tolower(take_byte(reader));
        *code = *code * base + (uint32_t)(digit >= 'a' ? digit - 'a' + 10 : digit - '0');
    }
    return count;
}

/* One character, which may be escaped. */
static bool take_literal(struct reader *reader, uint32_t *code)
{
    static const char letters[] = "afnrtv";
    if (!scan_text(&reader->rest, "\\")) {
        *code = take_character(reader);
        return true;
    }
    if (sees_one_of(reader, "01234567")) {
        size_t count = take_digits(reader, 8, 3, code);
        return count > 1 || *code == 0 || refuse(reader, "RE2 has no back references");
    }
    if (scan_text(&reader->rest, "x{"))
        return (take_digits(reader, 16, SIZE_MAX, code) > 0 && scan_text(&reader->rest, "}")) ||
               refuse(reader, "bad escape");
    if (scan_text(&reader->rest, "x"))
        return take_digits(reader, 16, 2, code) == 2 || refuse(reader, "bad escape");
    if (sees_one_of(reader, letters)) {
        *code = (uint32_t) "\a\f\n\r\t\v"[strchr(letters, take_byte(reader)) - letters];
        return true;
    }
    int next = scan_peek(&reader->rest);
    if (next < 0 || next > 0x7f || isalnum(next))
        return refuse(reader, "bad escape");
    *code = take_character(reader);
    return true;
}

/* What follows \p or \P: L, {Lu}, {Greek} or {^Greek}. */
static bool read_property(struct reader *reader, bool negated)
{
    struct cel_text name = {reader->rest.bytes, reader->rest.length > 0};
    if (!scan_text(&reader->rest, "{"))
        scan_skip(&reader->rest, name.length);
    else if (!scan_until(&reader->rest, '}', &name))
        return refuse(reader, "missing }");
    negated ^= scan_text(&name, "^");
    for (size_t i = 0; i < name.length; i++) {
        if (!isalpha((unsigned char)name.bytes[i]) && name.bytes[i] != '_')
            return refuse(reader, "unknown Unicode class");
    }
    /* To PCRE2 a script's bare name also takes in what other scripts share with it. */
    bool is_script = name.length > 2 && !cel_text_equal(name, cel_text_of("Any"));
    buf_printf(reader->out, "\\%c{%s%.*s}", negated ? 'P' : 'p', is_script ? "sc:" : "",
               (int)name.length, name.bytes);
    return true;
}

static bool sees_class_escape(const struct reader *reader)
{
    struct reader ahead = *reader;
    return scan_text(&ahead.rest, "\\") && sees_one_of(&ahead, "dDwWsSpP");
}

/* Writes it as it would stand within brackets. RE2's \s has no vertical tab. */
static bool read_class_escape(struct reader *reader)
{
    take_byte(reader);
    char letter = take_byte(reader);
    if (letter == 'p' || letter == 'P')
        return read_property(reader, letter == 'P');
    if (letter == 's')
        buf_add_text(reader->out, "\\t\\n\\f\\r ");
    else
        buf_printf(reader->out, "\\%c%s", letter, letter == 'S' ? "\\x0b" : "");
    return true;
}

/* [:alpha:] or [:^alpha:], if that is next. PCRE2 knows the same names. */
static bool read_named_class(struct reader *reader)
{
    struct cel_text rest = reader->rest;
    if (!scan_text(&rest, "[:"))
        return false;
    scan_text(&rest, "^");
    while (isalpha(scan_peek(&rest)))
        scan_skip(&rest, 1);
    if (!scan_text(&rest, ":]"))
        return false;
    buf_add(reader->out, reader->rest.bytes, reader->rest.length - rest.length);
    reader->rest = rest;
    return true;
}

static bool read_range(struct reader *reader)
{
    uint32_t code;
    if (!take_literal(reader, &code))
        return false;
    add_literal(reader, code);
    struct cel_text ahead = reader->rest;
    if (!scan_text(&ahead, "-") || ahead.length == 0 || scan_peek(&ahead) == ']')
        return true;
    reader->rest = ahead;
    if (!take_literal(reader, &code))
        return false;
    buf_add_char(reader->out, '-');
    add_literal(reader, code);
    return true;
}

static bool read_class(struct reader *reader)
{
    buf_add_text(reader->out, scan_text(&reader->rest, "^") ? "[^" : "[");
    do {
        if (reader->rest.length == 0)
            return refuse(reader, "missing ]");
        if (!read_named_class(reader) &&
            !(sees_class_escape(reader) ? read_class_escape(reader) : read_range(reader)))
            return false;
    } while (!scan_text(&reader->rest, "]"));
    buf_add_char(reader->out, ']');
    return true;
}

static bool skip_group_name(struct reader *reader)
{
    size_t before = reader->rest.length;
    while (isalnum(scan_peek(&reader->rest)) || scan_peek(&reader->rest) == '_')
        take_byte(reader);
    return (reader->rest.length < before && scan_text(&reader->rest, ">")) ||
           refuse(reader, "a group's name is bad, and RE2 has no lookbehind");
}

/* What follows a parenthesis. Nothing is captured, since only a yes or a no is wanted. */
static bool read_group(struct reader *reader)
{
    begin(reader, NOTHING);
    buf_add_text(reader->out, "(?");
    if (scan_text(&reader->rest, "?P<") || scan_text(&reader->rest, "?<")) {
        if (!skip_group_name(reader))
            return false;
    } else if (scan_text(&reader->rest, "?")) {
        while (sees_one_of(reader, "imsU-"))
            buf_add_char(reader->out, take_byte(reader));
        if (!sees_one_of(reader, ":)") || reader->out->data[reader->out->length - 1] == '-')
            return refuse(reader, "RE2 has no such group: it lacks lookahead, and flags but imsU");
        if (take_byte(reader) == ')') {
            buf_add_char(reader->out, ')');
            return true;
        }
    }
    buf_add_char(reader->out, ':');
    return ++reader->depth <= SOURCE_NESTING_LIMIT || refuse(reader, "groups nest too deeply");
}

/* Reads *, +, ?, {n}, {n,} or {n,m}, if one is next. An open end is -1. */
static bool scan_repetition(struct cel_text *text, int *least, int *most)
{
    struct cel_text rest = *text;
    *least = scan_peek(&rest) == '+';
    *most = scan_peek(&rest) == '?' ? 1 : -1;
    if (scan_text(text, "*") || scan_text(text, "+") || scan_text(text, "?"))
        return true;
    if (!scan_text(&rest, "{") || !scan_number(&rest, 1, 9, least))
        return false;
    if (!scan_text(&rest, ","))
        *most = *least;
    else if (!scan_number(&rest, 1, 9, most))
        *most = -1;
    if (!scan_text(&rest, "}"))
        return false;
    *text = rest;
    return true;
}

/* x+ is written xx*: PCRE2's one-pass matcher would keep a state for each length of x+. Whether a
 * repetition is lazy makes no difference to whether there is a match. */
static bool repeat(struct reader *reader, int least, int most)
{
    if (reader->operand == NOTHING || reader->operand == REPETITION)
        return refuse(reader, "a repetition has nothing to repeat");
    if (least > MOST_REPEATS || most > MOST_REPEATS || (most >= 0 && most < least))
        return refuse(reader, "a count is out of order, or past 1000");
    scan_text(&reader->rest, "?");
    if (least > reader->largest_count)
        reader->largest_count = least;

    struct buf *out = reader->out;
    if (reader->operand == ASSERTION) {
        if (least == 0)
            buf_truncate(out, reader->operand_at);
    } else if (reader->operand == CHARACTER && least == 1 && most < 0) {
        AUTO(mem_free) char *character = mem_strdup(out->data + reader->operand_at);
        buf_printf(out, "%s*", character);
    } else if (most < 0) {
        buf_printf(out, "{%d,}", least);
    } else {
        buf_printf(out, "{%d,%d}", least, most);
    }
    reader->operand = REPETITION;
    return true;
}

static void read_quoted(struct reader *reader)
{
    while (reader->rest.length > 0 && !scan_text(&reader->rest, "\\E")) {
        begin(reader, CHARACTER);
        add_literal(reader, take_character(reader));
    }
}

static bool read_character(struct reader *reader)
{
    begin(reader, CHARACTER);
    if (scan_text(&reader->rest, "["))
        return read_class(reader);
    if (sees_class_escape(reader)) {
        buf_add_char(reader->out, '[');
        bool read = read_class_escape(reader);
        buf_add_char(reader->out, ']');
        return read;
    }
    uint32_t code;
    if (!take_literal(reader, &code))
        return false;
    add_literal(reader, code);
    return true;
}

static bool read_item(struct reader *reader)
{
    static const struct {
        char text[3];
        enum operand operand;
    } shared[] = {
        {".", CHARACTER},   {"|", NOTHING},     {")", GROUP},
        {"^", ASSERTION},   {"$", ASSERTION},   {"\\A", ASSERTION},
        {"\\z", ASSERTION}, {"\\b", ASSERTION}, {"\\B", ASSERTION},
    };
    for (size_t i = 0; i < COUNT(shared); i++) {
        if (!scan_text(&reader->rest, shared[i].text))
            continue;
        begin(reader, shared[i].operand);
        buf_add_text(reader->out, shared[i].text);
        return shared[i].operand != GROUP || reader->depth-- > 0 || refuse(reader, "unexpected )");
    }
    int least, most;
    if (scan_repetition(&reader->rest, &least, &most))
        return repeat(reader, least, most);
    if (scan_text(&reader->rest, "("))
        return read_group(reader);
    if (!scan_text(&reader->rest, "\\Q"))
        return read_character(reader);
    read_quoted(reader);
    return true;
}

const char *re2_translate(struct cel_text pattern, struct re2_translation *out)
{
    struct reader reader = {.rest = pattern, .out = &out->pattern};
    while (reader.rest.length > 0) {
        if (!read_item(&reader))
            return reader.fault;
    }
    out->largest_count = reader.largest_count;
    return reader.depth > 0 ? "missing )" : NULL;
}

#include "proto/redact/unescape.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/text.h"

enum {
    FIRST_HIGH_SURROGATE = 0xd800,
    FIRST_LOW_SURROGATE = 0xdc00,
    LAST_SURROGATE = 0xdfff,
    FIRST_ASTRAL = 0x10000,
    LAST_POINT = 0x10ffff,
    MOST_DIGITS = 8,
};

/* HTML's names for ASCII's characters. */
// clang-format off
static const struct entity {
    const char *name;
    char value;
} entities[] = {
    {"amp;", '&'}, {"lt;", '<'}, {"gt;", '>'}, {"quot;", '"'}, {"apos;", '\''}, {"nbsp;", ' '},
    {"tab;", '\t'}, {"newline;", '\n'}, {"excl;", '!'}, {"num;", '#'}, {"dollar;", '$'},
    {"percnt;", '%'}, {"lpar;", '('}, {"rpar;", ')'}, {"ast;", '*'}, {"midast;", '*'},
    {"plus;", '+'}, {"comma;", ','}, {"hyphen;", '-'}, {"period;", '.'}, {"sol;", '/'},
    {"colon;", ':'}, {"semi;", ';'}, {"equals;", '='}, {"quest;", '?'}, {"commat;", '@'},
    {"lsqb;", '['}, {"lbrack;", '['}, {"bsol;", '\\'}, {"rsqb;", ']'}, {"rbrack;", ']'},
    {"hat;", '^'}, {"lowbar;", '_'}, {"underbar;", '_'}, {"grave;", '`'},
    {"diacriticalgrave;", '`'}, {"lcub;", '{'}, {"lbrace;", '{'}, {"vert;", '|'}, {"verbar;", '|'},
    {"verticalline;", '|'}, {"rcub;", '}'}, {"rbrace;", '}'},
};
// clang-format on

/* Returns how many digits it read. */
static size_t read_number(const char *text, uint32_t base, size_t most, uint32_t *number)
{
    size_t count = 0;
    for (*number = 0; count < most; count++) {
        int c = tolower((unsigned char)text[count]);
        if (base == 10 ? !isdigit(c) : !isxdigit(c))
            break;
        *number = *number * base + (uint32_t)(isdigit(c) ? c - '0' : c - 'a' + 10);
    }
    return count;
}

static size_t add_point(struct buf *out, uint32_t point, size_t length)
{
    if (point == 0 || point > LAST_POINT ||
        (point >= FIRST_HIGH_SURROGATE && point <= LAST_SURROGATE))
        return 0;
    text_add_char(out, point);
    return length;
}

/* Two hexadecimal digits, after a prefix of that length. */
static size_t read_byte(const char *text, size_t prefix, struct buf *out)
{
    uint32_t byte;
    if (read_number(text + prefix, 16, 2, &byte) != 2 || byte == 0)
        return 0;
    buf_add_char(out, (char)byte);
    return prefix + 2;
}

static size_t read_entity(const char *text, struct buf *out)
{
    if (text[1] == '#') {
        bool hex = tolower((unsigned char)text[2]) == 'x';
        size_t at = hex ? 3 : 2;
        uint32_t point;
        at += read_number(text + at, hex ? 16 : 10, MOST_DIGITS, &point);
        return add_point(out, point, at + (text[at] == ';'));
    }
    for (size_t i = 0; isalpha((unsigned char)text[1]) && i < COUNT(entities); i++) {
        size_t length = strlen(entities[i].name);
        if (strncasecmp(text + 1, entities[i].name, length) == 0)
            return add_point(out, (uint32_t)entities[i].value, 1 + length);
    }
    return 0;
}

static bool read_unit(const char *text, uint32_t *unit)
{
    return strncasecmp(text, "\\u", 2) == 0 && read_number(text + 2, 16, 4, unit) == 4;
}

static size_t read_backslash(const char *text, struct buf *out)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    const size_t unit_length = strlen("\\u0000");
    uint32_t high, low;
    if (read_unit(text, &high)) {
        if (high < FIRST_HIGH_SURROGATE || high >= FIRST_LOW_SURROGATE ||
            !read_unit(text + unit_length, &low) || low < FIRST_LOW_SURROGATE ||
            low > LAST_SURROGATE)
            return add_point(out, high, unit_length);
        uint32_t offset = (high - FIRST_HIGH_SURROGATE) << 10 | (low - FIRST_LOW_SURROGATE);
        return add_point(out, FIRST_ASTRAL + offset, 2 * unit_length);
    }

    int next = tolower((unsigned char)text[1]);
    if (next == 'x')
        return read_byte(text, 2, out);
    const char *letter = next != '\0' ? strchr(letters, next) : NULL;
    if (letter != NULL)
        return add_point(out, (uint32_t)controls[letter - letters], 2);
    return ispunct(next) ? add_point(out, (uint32_t)next, 2) : 0;
}

size_t unescape_one(const char *text, struct buf *out)
{
    switch (text[0]) {
    case '%':
        return read_byte(text, 1, out);
    case '&':
        return read_entity(text, out);
    case '\\':
        return read_backslash(text, out);
    default:
        return 0;
    }
}

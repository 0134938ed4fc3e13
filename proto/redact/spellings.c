#include "proto/redact/spellings.h"

#include <ctype.h>
#include <string.h>

#include "proto/base64.h"
#include "runtime/base/text.h"
#include "runtime/http/url.h"

#define RESERVED " \"#$%&+,:;<=>?@[\\]^`{|}"

enum {
    SHORTEST_IN_BASE64 = 5,
    SHORTEST_ALTERED = 8, /* A shorter one is likely to be a word. */
};

static void add_once(struct strlist *patterns, const char *text)
{
    if (!strlist_has(patterns, text))
        strlist_add(patterns, text);
}

/* Each replaces the characters of `special`: by the name in the same place, or else by a code. */
static const struct escaping {
    const char *special, *prefix;
    enum {
        ITSELF,
        DECIMAL,
        LOWER_HEX,
        UPPER_HEX
    } code;
    const char *names[6];
} escapings[] = {
    {"\"\\", "\\", ITSELF, {NULL}}, /* JSON, */
    {"\"\\/", "\\", ITSELF, {NULL}},
    {"\"\\<>&", "\\u00", LOWER_HEX, {"\\\"", "\\\\"}},              /* as Go writes it, */
    {"\\\"<>&'+`", "\\u00", UPPER_HEX, {"\\\\"}},                   /* and as .NET does. */
    {"&<>\"'", "&#", DECIMAL, {"&amp;", "&lt;", "&gt;", "&quot;"}}, /* HTML. */
    {"&<>\"'", "&#x", LOWER_HEX, {"&amp;", "&lt;", "&gt;", "&quot;"}},
    {"&<>\"'+", "&#", DECIMAL, {"&amp;", "&lt;", "&gt;"}},
    {RESERVED "/!'()*", "%", LOWER_HEX, {NULL}}, /* URLs: in lower case, */
    {RESERVED "!'()*", "%", UPPER_HEX, {NULL}},  /* as a path, */
    {RESERVED "/", "%", UPPER_HEX, {NULL}},      /* as JavaScript writes them, */
    {RESERVED "/!'()*", "%", UPPER_HEX, {"+"}},  /* and as a form. */
};

static void add_code(struct buf *out, const struct escaping *escaping, char c)
{
    buf_add_text(out, escaping->prefix);
    if (escaping->code == ITSELF)
        buf_add_char(out, c);
    else if (escaping->code == DECIMAL)
        buf_printf(out, "%d", c);
    else
        buf_printf(out, escaping->code == LOWER_HEX ? "%02x" : "%02X", (unsigned)c);
    if (escaping->prefix[0] == '&')
        buf_add_char(out, ';');
}

static void add_escaped(struct strlist *patterns, const char *text, const struct escaping *escaping)
{
    AUTO(buf_free) struct buf escaped = {0};
    for (; *text != '\0'; text++) {
        const char *special = strchr(escaping->special, *text);
        size_t index = special != NULL ? (size_t)(special - escaping->special) : 0;
        if (special == NULL)
            buf_add_char(&escaped, *text);
        else if (index < COUNT(escaping->names) && escaping->names[index] != NULL)
            buf_add_text(&escaped, escaping->names[index]);
        else
            add_code(&escaped, escaping, *text);
    }
    add_once(patterns, buf_text(&escaped));
}

static void add_with_escapes(struct strlist *patterns, const char *text)
{
    AUTO(buf_free) struct buf encoded = {0};
    url_encode(&encoded, text);
    add_once(patterns, text);
    add_once(patterns, buf_text(&encoded));
    for (size_t i = 0; i < COUNT(escapings); i++)
        add_escaped(patterns, text, &escapings[i]);
}

/* `offset` bytes of the same group of three come before the secret. */
static void add_base64(struct strlist *patterns, const char *secret, size_t offset)
{
    AUTO(mem_free) char *shifted = mem_format("%*s%s", (int)offset, "", secret);
    AUTO(buf_free) struct buf digits = {0};
    size_t length = strlen(shifted);
    base64_encode(&digits, shifted, length);

    size_t first = (8 * offset + 5) / 6;
    strlist_addf(patterns, "%.*s", (int)(8 * length / 6 - first), digits.data + first);
    /* Where nothing follows the secret, its last digit is known too. */
    strlist_addf(patterns, "%.*s", (int)((8 * length + 5) / 6 - first), digits.data + first);
}

void spellings_add_base64(struct strlist *patterns, const char *secret)
{
    for (size_t offset = 0; offset < 3 && strlen(secret) >= SHORTEST_IN_BASE64; offset++)
        add_base64(patterns, secret, offset);
}

static void add_in_case(struct strlist *patterns, const char *secret, int (*change)(int))
{
    AUTO(mem_free) char *changed = mem_strdup(secret);
    for (char *c = changed; *c != '\0'; c++)
        *c = (char)change((unsigned char)*c);
    if (strlen(changed) >= SHORTEST_ALTERED)
        add_once(patterns, changed);
}

/* Not its other parts: tokens that the sandbox has a right to may have the same. */
static void add_jwt_signature(struct strlist *patterns, const char *secret)
{
    const char *dot = strrchr(secret, '.');
    if (text_starts_with(secret, JWT_START) && dot != NULL && strlen(dot + 1) >= SHORTEST_ALTERED)
        add_once(patterns, dot + 1);
}

void spellings_add(struct strlist *patterns, const char *secret)
{
    add_with_escapes(patterns, secret);
    add_in_case(patterns, secret, tolower);
    add_in_case(patterns, secret, toupper);
    add_jwt_signature(patterns, secret);
    AUTO(strlist_free) struct strlist encoded = {0};
    spellings_add_base64(&encoded, secret);
    for (size_t i = 0; i < encoded.count; i++) {
        add_with_escapes(patterns, encoded.items[i]);
        for (char *c = encoded.items[i]; (c = strpbrk(c, "+/")) != NULL;)
            *c = *c == '+' ? '-' : '_';
        add_once(patterns, encoded.items[i]);
    }
}

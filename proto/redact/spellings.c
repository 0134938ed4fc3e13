#include "proto/redact/spellings.h"

#include <string.h>

#include "proto/base64.h"
#include "runtime/http/url.h"

enum {
    SHORTEST_IN_BASE64 = 5
};

static void add_once(struct strlist *patterns, const char *text)
{
    if (!strlist_has(patterns, text))
        strlist_add(patterns, text);
}

static void add_backslashed(struct strlist *patterns, const char *text, const char *special)
{
    AUTO(buf_free) struct buf escaped = {0};
    for (; *text != '\0'; text++) {
        if (strchr(special, *text) != NULL)
            buf_add_char(&escaped, '\\');
        buf_add_char(&escaped, *text);
    }
    add_once(patterns, buf_text(&escaped));
}

static void add_with_escapes(struct strlist *patterns, const char *text)
{
    AUTO(buf_free) struct buf encoded = {0};
    url_encode(&encoded, text);
    add_once(patterns, text);
    add_once(patterns, buf_text(&encoded));
    add_backslashed(patterns, text, "\"\\");
    add_backslashed(patterns, text, "\"\\/");
}

static void add_in_both_alphabets(struct strlist *patterns, const char *digits, size_t count)
{
    AUTO(mem_free) char *text = mem_strndup(digits, count);
    add_with_escapes(patterns, text);
    for (char *c = text; (c = strpbrk(c, "+/")) != NULL;)
        *c = *c == '+' ? '-' : '_';
    add_once(patterns, text);
}

/* `offset` bytes of the same group of three come before the secret. */
static void add_base64(struct strlist *patterns, const char *secret, size_t offset)
{
    AUTO(mem_free) char *shifted = mem_format("%*s%s", (int)offset, "", secret);
    AUTO(buf_free) struct buf digits = {0};
    size_t length = strlen(shifted);
    base64_encode(&digits, shifted, length);

    size_t first = (8 * offset + 5) / 6;
    add_in_both_alphabets(patterns, digits.data + first, 8 * length / 6 - first);
    /* Where nothing follows the secret, its last digit is known too. */
    add_in_both_alphabets(patterns, digits.data + first, (8 * length + 5) / 6 - first);
}

void spellings_add(struct strlist *patterns, const char *secret)
{
    add_with_escapes(patterns, secret);
    for (size_t offset = 0; offset < 3 && strlen(secret) >= SHORTEST_IN_BASE64; offset++)
        add_base64(patterns, secret, offset);
}

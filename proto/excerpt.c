#include "proto/excerpt.h"

#include <stdio.h>
#include <string.h>

#include "runtime/base/text.h"

struct excerpt excerpt(const char *text)
{
    size_t length = strnlen(text, EXCERPT_LIMIT);
    while (length > 0 && (text[length] & 0xc0) == 0x80) /* Inside a character. */
        length--;
    AUTO(buf_free) struct buf shown = {0};
    const char *at = text;
    const char *end = text + length;
    for (const char *space; (space = memmem(at, (size_t)(end - at), NO_BREAK_SPACE, 2)) != NULL;
         at = space + 2) {
        text_add_printable(&shown, at, (size_t)(space - at), TEXT_ONE_LINE);
        buf_add_text(&shown, "\\xc2\\xa0");
    }
    text_add_printable(&shown, at, (size_t)(end - at), TEXT_ONE_LINE);
    struct excerpt out;
    snprintf(out.text, sizeof out.text, "\"%s\"%s", buf_text(&shown), text[length] ? "..." : "");
    return out;
}

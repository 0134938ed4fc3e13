#include "actors/launcher/providers/quote.h"

#include <string.h>

#include "runtime/base/text.h"

enum {
    QUOTE_LIMIT = 400
};

char *provider_quote(const char *bytes, size_t length)
{
    if (length == 0)
        return mem_strdup("(nothing)");
    struct buf out = {0};
    bool cut = length > QUOTE_LIMIT;
    text_add_printable(&out, bytes, cut ? QUOTE_LIMIT : length, TEXT_ONE_LINE);
    buf_add_text(&out, cut ? "..." : "");
    return buf_take(&out);
}

char *provider_quote_text(const char *text)
{
    return provider_quote(text, text != NULL ? strlen(text) : 0);
}

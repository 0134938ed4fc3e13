#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proto/mcp/upstream.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

enum {
    ESCAPE_LENGTH = 6, /* \uXXXX */
    HIGH = 0xD800,
    LOW = 0xDC00,
};

static bool is_surrogate(long unit, long half)
{
    return unit >= half && unit < half + (LOW - HIGH);
}

/* The code unit of the \u escape at `text`, or -1 if there is none. */
static long code_unit(const char *text)
{
    if (!text_starts_with(text, "\\u"))
        return -1;
    char digits[5] = {0};
    for (size_t i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)text[2 + i]))
            return -1;
        digits[i] = text[2 + i];
    }
    return strtol(digits, NULL, 16);
}

/* Each of these copies the token at `text`, and returns what follows it. */

static const char *copy_escape(struct buf *out, const char *text)
{
    long unit = code_unit(text);
    size_t length = text[1] != '\0' ? 2 : 1;
    if (is_surrogate(unit, HIGH) && is_surrogate(code_unit(text + ESCAPE_LENGTH), LOW)) {
        length = 2 * ESCAPE_LENGTH;
    } else if (unit == 0 || is_surrogate(unit, HIGH) || is_surrogate(unit, LOW)) {
        buf_add_text(out, "\\ufffd");
        return text + ESCAPE_LENGTH;
    }
    buf_add(out, text, length);
    return text + length;
}

static const char *copy_string(struct buf *out, const char *text)
{
    for (size_t plain = 1 + strcspn(text + 1, "\"\\");; plain = strcspn(text, "\"\\")) {
        bool last = text[plain] == '"';
        buf_add(out, text, plain + last);
        text += plain + last;
        if (last || *text == '\0')
            return text;
        text = copy_escape(out, text);
    }
}

static const char *copy_number(struct buf *out, const char *text)
{
    size_t length = strspn(text, "0123456789+-.eE");
    char *end;
    errno = 0;
    bool too_big = strtoll(text, &end, 10) != 0 && errno == ERANGE && end == text + length;
    buf_add(out, text, length);
    buf_add_text(out, too_big ? ".0" : "");
    return text + length;
}

static json_t *parse_mended(const char *text, struct berth_error *err)
{
    AUTO(buf_free) struct buf mended = {0};
    while (*text != '\0') {
        if (*text == '"')
            text = copy_string(&mended, text);
        else if (*text == '-' || isdigit((unsigned char)*text))
            text = copy_number(&mended, text);
        else
            buf_add_char(&mended, *text++);
    }
    return json_parse(buf_text(&mended), mended.length, err);
}

json_t *mcp_parse_leniently(const char *text, size_t length, struct berth_error *err)
{
    json_t *value = json_parse(text, length, err);
    return value == NULL && strlen(text) == length ? parse_mended(text, err) : value;
}

json_t *mcp_upstream_parse(const char *text, size_t length, struct jsonrpc_message *message,
                           struct berth_error *err)
{
    AUTO(berth_error_clear) struct berth_error cause = {0};
    AUTO(json_drop) json_t *value = mcp_parse_leniently(text, length, &cause);
    if (value != NULL && jsonrpc_decode(value, message, &cause) == 0)
        return mem_take(&value);
    berth_fail(err, BERTH_REASON_TOOL_SERVER, "its server sent what is not MCP: %s", cause.message);
    return NULL;
}

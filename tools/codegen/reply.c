#include "tools/codegen/reply.h"

#include <string.h>

#include "proto/codegen/redact.h"
#include "proto/mcp/tool.h"
#include "runtime/base/text.h"

void reply_add_line(struct buf *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *line = mem_vformat(format, args);
    va_end(args);
    if (text->length > 0 && text->data[text->length - 1] != '\n')
        buf_add_char(text, '\n');
    buf_printf(text, "%s\n", line);
}

size_t reply_add_start(struct buf *text, const char *bytes, size_t length, size_t limit)
{
    size_t shown = length < limit ? length : limit;
    for (size_t back = 1; back < 4 && back <= shown; back++) {
        if (text_char_length(bytes + shown - back, length - shown + back) > back) {
            shown -= back;
            break;
        }
    }
    redact_add(text, bytes, length, 0, shown);
    return shown;
}

json_t *reply_result(const char *text, size_t length, bool is_error)
{
    AUTO(buf_free) struct buf redacted = {0};
    redact_add(&redacted, text, length, 0, length);
    return mcp_tool_result(buf_text(&redacted), redacted.length, is_error);
}

void reply_text(struct mcp_call *call, const struct buf *text)
{
    mcp_call_finish(call, reply_result(buf_text(text), text->length, false));
}

void reply_error(struct mcp_call *call, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *text = mem_vformat(format, args);
    va_end(args);
    mcp_call_finish(call, reply_result(text, strlen(text), true));
}

#include "tools/codegen/workbench.h"

#include <string.h>

#include "proto/codegen/redact.h"
#include "proto/mcp/codegen.h"
#include "runtime/base/text.h"

static void (*const handlers[CODEGEN_TOOL_COUNT])(struct mcp_call *call) = {
    [CODEGEN_READ] = tool_read,
    [CODEGEN_WRITE] = tool_write,
    [CODEGEN_EDIT] = tool_edit,
    [CODEGEN_GLOB] = tool_glob,
    [CODEGEN_GREP] = tool_grep,
    [CODEGEN_BASH] = tool_bash,
    [CODEGEN_BASH_OUTPUT] = tool_bash_output,
    [CODEGEN_KILL_SHELL] = tool_kill_shell,
    [CODEGEN_RUN_TESTS] = tool_run_tests,
    [CODEGEN_RUN_LINT] = tool_run_lint,
    [CODEGEN_RUN_TYPECHECK] = tool_run_typecheck,
};

static void list_tools(struct mcp_call *call)
{
    mcp_call_finish(call, json_pack("{s:o}", "tools", codegen_tools_to_json()));
}

static void call_tool(struct mcp_call *call)
{
    size_t i = 0;
    while (i < CODEGEN_TOOL_COUNT && !text_equal(codegen_tools[i].name, call->tool))
        i++;

    AUTO(berth_error_clear) struct berth_error err = {0};
    if (i == CODEGEN_TOOL_COUNT)
        mcp_call_fail(call, JSONRPC_INVALID_PARAMS, "unknown tool: %.200s", call->tool);
    else if (mcp_tool_check(&codegen_tools[i], call->arguments, &err) < 0)
        reply_error(call, "%s", err.message);
    else
        handlers[i](call);
}

static void cancel(struct mcp_call *call)
{
    struct task *task = call->data;
    task->cancel(task);
}

const struct mcp_backend workbench_backend = {
    .name = "berth-codegen",
    .list_tools = list_tools,
    .call_tool = call_tool,
    .cancel = cancel,
};

static double argument_number(const json_t *arguments, const char *name, double fallback,
                              double most)
{
    double number = json_number_value(json_object_get(arguments, name));
    if (number == 0)
        return fallback;
    return number < most ? number : most;
}

uint64_t argument_count(const json_t *arguments, const char *name, uint64_t fallback, uint64_t most)
{
    return (uint64_t)argument_number(arguments, name, (double)fallback, (double)most);
}

double argument_timeout(const json_t *arguments, double fallback, double most)
{
    return argument_number(arguments, "timeout", fallback, most);
}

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

#include "tools/codegen/workbench.h"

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

/* The tools of berth-codegen. They are defined here so that they can be listed with no sandbox. */
#pragma once

#include "proto/mcp/tool.h"

enum codegen_tool {
    CODEGEN_READ,
    CODEGEN_WRITE,
    CODEGEN_EDIT,
    CODEGEN_GLOB,
    CODEGEN_GREP,
    CODEGEN_BASH,
    CODEGEN_BASH_OUTPUT,
    CODEGEN_KILL_SHELL,
    CODEGEN_RUN_TESTS,
    CODEGEN_RUN_LINT,
    CODEGEN_RUN_TYPECHECK,
    CODEGEN_TOOL_COUNT
};

extern const struct mcp_tool codegen_tools[CODEGEN_TOOL_COUNT];

/* The array that tools/list holds. */
json_t *codegen_tools_to_json(void);

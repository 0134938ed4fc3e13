/* A tool's definition: one table gives both its schema and the check of its arguments. */
#pragma once

#include "runtime/base/json.h"

enum mcp_type {
    MCP_STRING,
    MCP_BOOLEAN,
    MCP_COUNT,   /* A whole number, 0 or more. */
    MCP_SECONDS, /* Any number, 0 or more. */
    MCP_STRINGS, /* One or more. */
};

struct mcp_parameter {
    const char *name;
    enum mcp_type type;
    const char *description;
    bool required;
    const char *const *choices; /* For a string: NULL, or a list that ends in NULL. */
};

enum mcp_effect {
    MCP_READS,   /* Changes nothing. */
    MCP_CHANGES, /* May overwrite or destroy. */
};

enum {
    MCP_PARAMETER_LIMIT = 8
};

struct mcp_tool {
    const char *name;
    const char *title;
    const char *description;
    enum mcp_effect effect;
    struct mcp_parameter parameters[MCP_PARAMETER_LIMIT]; /* Up to the first without a name. */
};

/* The tool as tools/list shows it. */
json_t *mcp_tool_to_json(const struct mcp_tool *tool);

/* Fails with BadRequest if an argument is missing or of the wrong type. A null counts as absent.
 * Arguments that the tool does not name are ignored. */
int mcp_tool_check(const struct mcp_tool *tool, const json_t *arguments, struct berth_error *err);

/* The first of `arguments` that the tool does not name, or NULL. */
const char *mcp_tool_stray_argument(const struct mcp_tool *tool, const json_t *arguments);

/* Results of tools/call that hold one text, made valid UTF-8. */
json_t *mcp_tool_result(const char *bytes, size_t length, bool is_error);
json_t *mcp_tool_error(const char *format, ...) PRINTF(1, 2);

/* The tools of berth-browser: those of agent-browser that neither show nor change stored data, with
 * the arguments that are safe. They are defined here so that they can be listed with no sandbox. */
#pragma once

#include "proto/mcp/tool.h"

#define BROWSER_TOOL(name) "agent_browser_" name

enum browser_risk {
    BROWSER_SAFE,
    BROWSER_PICTURES,  /* Its result cannot be scrubbed. */
    BROWSER_ANONYMOUS, /* It could show a session in any spelling, or would drop it. */
};

struct browser_tool {
    struct mcp_tool mcp;
    const char *shows; /* The member of agent-browser's data that is the result; NULL for all. */
    enum browser_risk risk;
};

const struct browser_tool *browser_tool_find(const char *name);
/* The array that tools/list holds. */
json_t *browser_tools_to_json(void);

/* Returns the arguments to give agent-browser. Fails as BadRequest for any that the tool does not
 * name, for a refused `url`, and for text that agent-browser would take for one of its options. */
json_t *browser_tool_arguments(const struct browser_tool *tool, const json_t *given,
                               struct berth_error *err);

/* The text for the model, from agent-browser's result. The caller frees it. */
char *browser_tool_text(const struct browser_tool *tool, const json_t *result);
/* That result's `data`, or NULL. */
json_t *browser_result_data(const json_t *result);

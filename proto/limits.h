/* The limits on input. Past one, the answer is a quick refusal that names it. */
#pragma once

enum {
    LIMIT_API_BODY = 1 << 20,
    LIMIT_MCP_MESSAGE = 32 << 20,
    LIMIT_RESOURCE_FILE = 16 << 20, /* After aliases are expanded. */
    LIMIT_SESSION_ID = 256,
    LIMIT_USER = 256,
};

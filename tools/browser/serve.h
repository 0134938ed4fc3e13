/* berth-browser's MCP server. */
#pragma once

#include "runtime/base/error.h"
#include "tools/browser/settings.h"

/* Serves the tools on a listening stream socket, which it takes over, until SIGTERM or SIGINT. */
int browser_serve(int listen_fd, const struct settings *settings, struct berth_error *err);

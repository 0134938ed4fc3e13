/* berth-codegen's MCP server. */
#pragma once

/* Serves the tools on a listening stream socket, which it takes over, with the working directory
 * as the workspace. Runs until SIGTERM or SIGINT, and returns the status to exit with. */
int codegen_serve(int listen_fd);

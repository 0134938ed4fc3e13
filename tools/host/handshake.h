/* Dialling the service, through any proxy, and upgrading to a WebSocket. */
#pragma once

#include "runtime/io/dial.h"
#include "tools/host/settings.h"

/* Calls `done` once, as dial_start does. Unauthenticated says that the token is refused. */
void handshake_start(uv_loop_t *loop, const struct settings *settings, dial_done *done, void *user);

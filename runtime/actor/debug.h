/* The debug socket: one JSON object a line, each way.
 *
 *     {"command":"actors"}               {"items":[...]}; "match":GLOB narrows it
 *     {"command":"trace","actor":GLOB}   {"tracing":GLOB}, then a line for each event
 *
 * A glob matches KIND or KIND/NAME. It shows the types of messages, never what is in them.
 * Both cover the processes whose inspectors have joined (inspect.h). A listing names those that do
 * not answer in time as "silent". */
#pragma once

#include "runtime/actor/system.h"

/* Serves the listening Unix socket `fd`, which it takes, to the process's own user and root.
 * `process` names this process in the answers. */
struct actor_ref debug_spawn(struct actor_system *system, int fd, const char *process);

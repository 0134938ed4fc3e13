/* What berth-service runs. A command that `berth` offers is defined in tools/berth, with no `run`.
 */
#pragma once

#include "tools/berth/commands.h"

command_fn launchers_run;
command_fn operator_run;
command_fn serve_run;

extern const struct command proxy_command, proxy_pod_command;
command_fn proxy_run, proxy_pod_run;

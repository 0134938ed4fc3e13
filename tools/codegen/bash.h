/* Bash, BashOutput and KillShell. */
#pragma once

#include "tools/codegen/workbench.h"

/* Kills and forgets every background command. */
void bash_kill_shells(struct workbench *workbench);

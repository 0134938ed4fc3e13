/* What --help prints. */
#pragma once

#include "tools/berth/command.h"

void help_print_command(const struct command *command);

/* Runs a command in a sandbox as if it were this process: its streams, terminal and signals. */
#pragma once

#include "tools/berth/client.h"

/* Blocks until the command has ended and its output is written, renewing the claim meanwhile.
 * Returns its status, or -1. Interrupts that are held go to the command; afterwards they end
 * the process. */
int attach_run(const struct client *client, const struct sandbox_key *key,
               const struct claim_grant *grant, const struct strlist *argv,
               struct berth_error *err);

/* A keeper stands in for a PID namespace. It is the ancestor of every process of its sandbox, and
 * is itself outside. When the first process ends, or on SIGTERM, or when the spawner dies, it kills
 * them all, removes their scratch, and exits as the first process did.
 *
 * It also opens terminals for the first process, since a sandbox that could open its own could open
 * the user's. Each byte on the socket is answered by two, with the master and the slave. */
#pragma once

#include "tools/spawner/recipe.h"

/* Makes this process a keeper, and returns in its child: the socket for terminals, or -1. */
int keeper_fork(const struct launch *launch, struct berth_error *err);
struct record keeper_parse_record(const char *text);

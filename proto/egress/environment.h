/* What a sandbox is told of its Connections. */
#pragma once

#include "proto/resource/connection.h"

/* Gives a placeholder to each that has a placeholderEnv. They come from the claim's random uid and
 * the variable's name, so they outlast restarts, and Connections with one variable share one. */
void environment_give_placeholders(struct connections *connections, const char *claim_uid);

/* Adds NAME=VALUE for each placeholder, and for the hosts that programs reach without the proxy:
 * the sandbox's own loopback, unless a Connection has a host there. */
void environment_describe(const struct connections *connections, struct strlist *env);

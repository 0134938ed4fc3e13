/* A policy about where a browser may go is worth little if it misses one of the ways to go there.
 */
#pragma once

#include "proto/policy/policy.h"
#include "proto/resource/registry.h"

/* If the policy selects some of the registry's tools that take a URL, appends those that it does
 * not. `registry` may be NULL. */
void url_tools_missed(const struct tool_policy *policy, const struct tool_registry *registry,
                      struct strlist *missed);

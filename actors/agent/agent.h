/* The agent actor: one AgentRuntime's slots, queue and per-session limits. Every request for the
 * runtime passes through its one mailbox, so nothing can race past a limit. Its claims are its
 * children, and it finds them again in the store when it restarts. */
#pragma once

#include "actors/agent/config.h"
#include "actors/reconciler/plane.h"

/* Takes `plane_links` as its arguments. It serves nobody until its first `agent_configure`, and
 * acknowledges each once it works by it. */
extern const struct actor_kind agent_kind;

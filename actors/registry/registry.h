/* The registry actor: resolves one ToolRegistry's sandboxes to classes, and says in its status
 * whether they can all be used. It answers `review`. */
#pragma once

#include "runtime/actor/actor.h"

/* Takes `plane_links` as its arguments. */
extern const struct actor_kind registry_kind;

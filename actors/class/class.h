/* The class actor: keeps one class's typed shape and revision, and says in its status whether its
 * launcher can honour it. It answers `review`. */
#pragma once

#include "runtime/actor/actor.h"

/* Takes `plane_links` as its arguments. */
extern const struct actor_kind class_kind;

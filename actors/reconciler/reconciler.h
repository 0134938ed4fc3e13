/* The reconciler: keeps an actor for each class, Connection, registry and runtime in the store, and
 * hands each what it depends on. With the launchers and the reaper, those make up the control
 * plane. */
#pragma once

#include "actors/reconciler/plane.h"
#include "runtime/actor/system.h"
#include "runtime/link/wire.h"

#define RECONCILER_KIND "reconciler"

/* Starts the switchboard, the launchers' driver, the policy actor and the reconciler, whose address
 * it returns. */
struct actor_ref plane_spawn(struct actor_system *system, const struct plane *plane);
/* Ends all that it started, and waits for that. */
void plane_stop(struct actor_system *system);

/* A request, acknowledged once every resource that was stored before it is in force, the built-in
 * ones included. Until the first such answer, a runtime may seem unknown. */
extern const struct message_type reconciler_settle_type;
extern const struct wire_type reconciler_settle_wire;

/* The reconciler: keeps an actor for each class, registry and runtime in the store, and hands
 * each what it depends on. With the launchers and the reaper, those make up the control plane. */
#pragma once

#include "actors/launcher/launcher.h"
#include "runtime/actor/system.h"

/* What a control plane is made from. It must outlive the system. */
struct plane {
    struct actor_ref store, content;
    const struct berth_launcher *const *launchers; /* Ends in NULL. The first is the default. */
    struct berth_launcher_env env;
};

/* Starts the launchers' actors, the reaper and the reconciler, whose address it returns. */
struct actor_ref plane_spawn(struct actor_system *system, const struct plane *plane);

/* A request, acknowledged once every resource that was stored before it is in force, the built-in
 * ones included. Until the first such answer, a runtime may seem unknown. */
extern const struct message_type reconciler_settle_type;

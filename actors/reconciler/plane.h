/* What the control plane's actors know of their surroundings. */
#pragma once

#include "actors/launcher/launcher.h"

/* What a control plane is made from. It must outlive the system. */
struct plane {
    struct actor_ref store, content;
    struct actor_ref audit; /* May be nobody. */
    struct actor_ref hub;   /* The way to other processes (actors/service/hub.h). May be nobody. */
    const struct berth_launcher *const *launchers; /* Ends in NULL. The first is the default. */
    struct berth_launcher_env env;
    json_t *built_ins; /* Admitted resources that exist until replaced; NULL for berth's own. */
};

/* That, and the actors that were made from it. It outlives the reconciler's children. */
struct plane_links {
    const struct plane *plane;
    struct actor_ref driver, reaper;
};

/* What the control plane's actors know of their surroundings. */
#pragma once

#include "actors/launcher/launcher.h"
#include "proto/egress/settings.h"
#include "proto/resource/claim.h"

/* Says whether berth itself wrote a claim. Its Connections, mount and session workspace count only
 * then. Anybody who may write to a cluster can write a claim there. */
struct provenance {
    /* Fails, with a message that says what is missing, unless nobody else could have written one
     * that the store dates at `claim->created_ms`. It is asked before each start and each reuse, on
     * any actor's thread, so it never blocks. NULL where only berth can write claims. */
    int (*vouch)(void *context, const struct claim_record *claim, struct berth_error *err);
    /* Optional. How long to wait, if at all, before creating a claim that it is to vouch for.
     */
    int64_t (*delay_ms)(void *context);
    void *context;
};

/* The order of a runtime's queue. The zero value is that of arrival. */
struct ranking {
    /* Asked once for each new claim, on its agent's thread. The claim stores the answer. */
    int32_t (*priority)(void *context, const struct claim_record *claim);
    void *context;
};

/* What a control plane is made from. It must outlive the system. */
struct plane {
    struct actor_ref store, content;
    struct actor_ref audit; /* May be nobody. */
    struct actor_ref hub;   /* The way to other processes (actors/service/hub.h). May be nobody. */
    const struct launcher *const *launchers; /* Ends in NULL. The first is the default. */
    struct launcher_env env;
    struct actor_ref secrets; /* Reads them (actors/connection/secrets.h). */
    struct egress_settings egress;
    int64_t ca_lifetime_ms; /* Of a sandbox's CA; 0 for SANDBOX_CA_LIFETIME_MS. */
    struct provenance provenance;
    struct ranking ranking;
    bool shared_store; /* Others than berth may write its claims. */
    json_t *built_ins; /* Admitted resources that exist until replaced; NULL for berth's own. */
};

/* That, and the actors that were made from it. It outlives the reconciler's children. */
struct plane_links {
    const struct plane *plane;
    struct actor_ref driver, policy, switchboard;
};

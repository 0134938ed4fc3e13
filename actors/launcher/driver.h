/* The actor that drives a service's launchers for its claims.
 *
 * It keeps one place for each lineage (claim_lineage), and starts a sandbox there only when the
 * last one has wholly ended, in this service or an earlier one. So two sandboxes never write one
 * directory, whatever becomes of the claims that asked for them. */
#pragma once

#include "actors/launcher/launcher.h"
#include "runtime/actor/system.h"

/* The launchers, which end in NULL, and `env` must outlive the system. */
struct actor_ref driver_spawn(struct actor_system *system, const struct launcher *const *launchers,
                              const struct launcher_env *env);

/* One start of a sandbox: the claim's actor, and how many times it has asked. */
struct launch_id {
    struct actor_ref owner;
    uint64_t serial;
};

/* Starts a sandbox, in place of any other of its lineage. If that one is warm, ready and of the
 * same class, it is adopted instead, and its pool is told so. */
struct driver_start {
    struct message head;
    struct launch_id id;
    const struct launcher *launcher;
    char *namespace, *claim, *workspace;
    const struct sandbox_class *class;
    struct overrides overrides;
    struct sandbox_egress *egress; /* Or NULL. */
    struct launcher_tenancy tenancy;
};
extern const struct message_type driver_start_type;

/* Ends any sandbox of that lineage, and then reports `id` as ended. */
struct driver_stop {
    struct message head;
    char *namespace, *lineage;
    struct launch_id id;
    /* The owner is going: it wants no report, and only its own sandbox and log are dropped. */
    bool leaving;
    bool unless_adopted; /* Nothing is done, or reported, once the place has another owner. */
};
extern const struct message_type driver_stop_type;

/* Acknowledged if no sandbox of that runtime is still ending after its owner has left; otherwise
 * refused. */
struct driver_vacated {
    struct message head;
    char *namespace, *runtime;
};
extern const struct message_type driver_vacated_type;

/* Answered by `sandbox_logs`. */
struct driver_logs {
    struct message head;
    char *lineage;
};
extern const struct message_type driver_logs_type;

/* Makes the workspace hold what its sandbox has written. Refused as SyncFailed. */
struct driver_fetch {
    struct message head;
    char *lineage;
};
extern const struct message_type driver_fetch_type;

/* A hint to the owner that its sandbox is ready, is not, or has ended. */
struct driver_report {
    struct message head;
    uint64_t serial;
    bool ready, ended;
    bool stuck;   /* It was asked to end, and cannot until its work has been fetched. */
    bool adopted; /* It is a claim's now, and nothing more is reported. */
    struct addresses addresses;
    char *channel;
    struct conditions notes;
    struct berth_error cause; /* Unless it is ready, or was asked to end. */
};
extern const struct message_type driver_report_type;

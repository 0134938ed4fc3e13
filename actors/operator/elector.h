/* The actor that runs for the Lease, renews it, and keeps the cluster's fence. */
#pragma once

#include "actors/kube/cluster.h"
#include "runtime/actor/system.h"

#define ELECTOR_LEASE "berth"

/* All of it must outlive the system. */
struct elector_options {
    struct kube_cluster *cluster;
    const char *identity; /* No other running process has it. */
    int64_t duration_ms;
    /* Called on the actor's thread whenever either changes. `leader` is another's link, or NULL. */
    void (*changed)(void *context, bool leading, const char *leader);
    void *context;
};

/* It only watches until it is told to stand. */
struct actor_ref elector_spawn(struct actor_system *system, const struct elector_options *options);

/* Lets it lead once more. Each term needs one, so that the fence never opens for what is left of
 * the term before. */
extern const struct message_type elector_stand_type;
/* Tells the other replicas where this leader listens. */
void *elector_announce(const char *address);
/* Has it log "WHAT: the error". */
void *elector_report(const char *what, const struct berth_error *err);
/* A request: shuts the fence, gives the Lease up, and stands no longer. */
extern const struct message_type elector_resign_type;

/* The claim actor: carries out the lifecycle of step.h for one SandboxClaim, and answers the
 * `sandbox_request`s and `agent_configure`s that its agent passes on. It is its agent's child. */
#pragma once

#include "actors/agent/config.h"
#include "actors/claim/step.h"
#include "actors/reconciler/plane.h"
#include "runtime/link/wire.h"

#define CLAIM_KIND "claim"

enum claim_origin {
    CLAIM_FROM_STORE,
    CLAIM_NEW_QUEUED,
    CLAIM_NEW_ADMITTED,
    /* Made to release the directory that a session's reaped claim may have left. */
    CLAIM_NEW_RELEASED,
};

/* Takes what is in `record`. */
struct actor_ref claim_spawn(struct actor *agent, const struct plane_links *links,
                             const struct agent_config *config, struct claim_record *record,
                             enum claim_origin origin);

/* To a claim: a hint that it has a slot. */
extern const struct message_type claim_admit_type;

/* To a claim: a hint that someone has deleted the claim of that uid, which counts as a release. */
void *claim_evict(const char *uid);

struct claim_eviction {
    struct message head;
    char *uid;
};
extern const struct message_type claim_eviction_type;

/* To a claim: a request to end if it has been idle for too long. Answered by `claim_checked`. */
extern const struct message_type claim_check_type;
extern const struct wire_type claim_check_wire;

struct claim_checked {
    struct message head;
    int64_t again_ms; /* It will not be due before then, unless it changes in the store. */
    int64_t now_ms;   /* By the same clock, which another process's may be far from. */
};
extern const struct message_type claim_checked_type;

/* To its agent: a hint that it needs no slot any more, or is gone from the store as well. */
struct claim_report {
    struct message head;
    struct actor_ref claim;
    char *session, *handle;
    bool gone;
    /* If it is gone and is to be replaced: what the replacement keeps of it. */
    char *replaced;
    int64_t attempt;
    struct overrides overrides;
    struct mount mount;
};
extern const struct message_type claim_report_type;

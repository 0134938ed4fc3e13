/* A SandboxClaim, typed. It owns its strings; those that are absent are NULL. */
#pragma once

#include "proto/resource/address.h"
#include "proto/resource/condition.h"
#include "proto/resource/grants.h"
#include "proto/resource/mount.h"
#include "proto/resource/object.h"
#include "proto/resource/overrides.h"

enum claim_phase {
    CLAIM_QUEUED,
    CLAIM_PROVISIONING,
    CLAIM_BOUND,
    CLAIM_FAILED,
    CLAIM_REAPING,
    CLAIM_PHASE_COUNT,
};

const char *claim_phase_name(enum claim_phase phase);
bool claim_phase_by_name(const char *name, enum claim_phase *out);

struct claim_spec {
    char *runtime;          /* runtimeRef.name */
    char *session;          /* session */
    char *handle;           /* handle */
    char *class_name;       /* class.name */
    enum kind class_kind;   /* class.kind */
    char *target_path;      /* targetPath */
    char *workspace_ref;    /* workspaceRef.name */
    bool session_workspace; /* workspace: "claim" or "session" */
    int64_t arrival;        /* arrival: rises with each claim of a runtime; the queue's order. */
    int32_t priority;       /* priority: higher goes ahead, whatever its arrival. */
    int64_t attempt;        /* attempt: 0, or one more than that of the claim that it replaces. */
    char *replaces;         /* replaces */
    struct overrides overrides;           /* overrides */
    struct mount mount;                   /* mount */
    struct connection_grants connections; /* connections */
};

struct claim_status {
    enum claim_phase phase;     /* phase */
    char *reason, *message;     /* reason, message: why it is Failed or Reaping, or starts again. */
    int64_t since_ms;           /* since: when it entered this phase. */
    struct addresses addresses; /* addresses */
    char *directory;            /* directory: relative to the content root, once it is ready. */
    char *sandbox;              /* sandbox: the name of the warm sandbox that it adopted. */
    char *previous_work;        /* previousWork: where this handle's earlier files went. */
    char *revision;             /* revision: of the class and registry entry that it last tried. */
    int64_t last_used_ms;       /* lastUsedAt */
    int64_t used_until_ms;      /* usedUntil: no use that was acknowledged is later than this. */
    struct conditions conditions; /* conditions; and observedGeneration, which is always 1. */
};

struct claim_record {
    char *namespace, *name;
    char *uid, *version; /* NULL until it is stored. */
    int64_t created_ms;  /* creationTimestamp; 0 until it is stored. */
    struct claim_spec spec;
    struct claim_status status;
};

/* A DNS label, whatever the input. The caller frees it. */
char *claim_name(const char *namespace, const struct claim_spec *spec);
/* A DNS label that all the claims of one session and handle share. The caller frees it. */
char *claim_lineage(const char *namespace, const struct claim_spec *spec);

/* Relative to the content root: the directory that it works in, and the one that its work is
 * published as, which needs its uid. The caller frees them. */
char *claim_directory(const struct claim_record *claim);
char *claim_destination(const struct claim_record *claim);
/* The directory that it would work in, had it adopted no warm sandbox. */
char *claim_own_directory(const struct claim_record *claim);

json_t *claim_encode(const struct claim_record *claim);
json_t *claim_status_encode(const struct claim_status *status);
int claim_decode(const struct object *object, struct claim_record *out, struct berth_error *err);
void claim_record_free(struct claim_record *claim);

/* A claim's lifecycle: state + event -> effects. It reads no clock and does no I/O.
 *
 *     Queued -> Provisioning <-> Bound        any phase -> Reaping -> gone
 *               Provisioning, Bound -> Failed
 *
 * An event changes what is known; then the phase decides what to do next. Any event may come late
 * or twice.
 *
 * Nobody is told of a change until it is stored. Two changes that nobody is about to be told of
 * may be deferred, since the next one usually overtakes them: a new claim's Provisioning, and the
 * Reaping of one that is released with nothing to sync. A crash meanwhile undoes a call that had
 * no answer. */
#pragma once

#include "proto/resource/claim.h"

enum {
    CLAIM_QUEUE_PATIENCE_MS = 10 * 60 * 1000, /* The least that a Queued claim waits unasked. */
    CLAIM_RETRY_AFTER_MS = 60 * 1000,         /* Before a failed replacement is replaced. */
    CLAIM_MOST_DEATHS = 5,                    /* In a row, each within CLAIM_HEALTHY_MS. */
    CLAIM_HEALTHY_MS = 60 * 1000,
    CLAIM_DEFERRAL_MS = 100, /* The longest that a write is deferred. */
};

/* Why a claim is Reaping, or Provisioning again. */
#define CLAIM_REASON_RELEASED "Released"
#define CLAIM_REASON_IDLE "Idle"
#define CLAIM_REASON_REPLACED "Replaced"
#define CLAIM_REASON_UNSTORED "NotStored"
#define CLAIM_REASON_RESTARTED "ServiceRestarted"

#define CLAIM_CONDITION_SYNCED "Synced"

/* What its runtime, registry and class say now. */
struct claim_terms {
    int64_t idle_timeout_ms, startup_timeout_ms;
    const char *revision;
    bool outlives; /* Its sandbox runs on without the service, and the next one adopts it. */
    bool defers;   /* A crash would undo all that is done for it, so writes may be deferred. */
    struct berth_error problem; /* Why no sandbox can start, if none can. */
};

enum claim_progress {
    CLAIM_NOT_BEGUN,
    CLAIM_UNDER_WAY,
    CLAIM_DONE
};

enum claim_sandbox {
    CLAIM_SANDBOX_DOWN,
    CLAIM_SANDBOX_UNKNOWN, /* One from before a restart may still be there. */
    CLAIM_SANDBOX_STARTING,
    CLAIM_SANDBOX_UP,
    CLAIM_SANDBOX_STOPPING,
};

struct claim {
    struct claim_record record;
    struct claim_terms terms;

    uint64_t edits, stored_edits; /* Changes to the record, and how many of them are durable. */
    int64_t deferred_until_ms;    /* Or 0. Until then no write is under way, and none is begun. */
    enum claim_progress preparation, removal;
    int64_t last_use_ms;

    enum claim_sandbox sandbox;
    uint64_t launch; /* Names the latest start. */
    unsigned deaths;
    int64_t deadline_ms, relaunch_ms;

    /* A sync covers all that were asked for when it began; one is under way while `syncs_begun`
     * is past `syncs_done`. */
    uint64_t syncs_asked, syncs_begun, syncs_done;
    unsigned sync_failures;
    int64_t resync_ms;
};

enum claim_msg {
    CLAIM_MSG_CREATED, /* The first event of a new claim... */
    CLAIM_MSG_LOADED,  /* ...and of one from the store. */
    CLAIM_MSG_ADMITTED,
    CLAIM_MSG_ACQUIRE, /* wait_ms */
    CLAIM_MSG_RENEW,
    CLAIM_MSG_PROMOTE,
    CLAIM_MSG_RELEASE,
    CLAIM_MSG_IDLE_CHECK,
    CLAIM_MSG_STORED,     /* edits */
    CLAIM_MSG_UNSTORED,   /* The store has refused to create it. */
    CLAIM_MSG_PREPARED,   /* previous_work, sandbox */
    CLAIM_MSG_UNPREPARED, /* cause */
    CLAIM_MSG_OVER_LIMIT, /* cause */
    CLAIM_MSG_READY,      /* launch, addresses, notes */
    CLAIM_MSG_UNREADY,    /* launch, cause */
    CLAIM_MSG_ENDED,      /* launch, cause */
    CLAIM_MSG_SYNCED,
    CLAIM_MSG_SYNC_DECLINED,
    CLAIM_MSG_SYNC_FAILED, /* cause */
    CLAIM_MSG_TIMER,
    CLAIM_MSG_COUNT,
};

struct claim_event {
    enum claim_msg msg;
    int64_t now_ms;
    bool awaited;                    /* A caller is waiting on the claim. */
    const struct berth_error *doubt; /* Why what its record grants does not count, or NULL. */
    int64_t wait_ms;
    uint64_t edits, launch;
    const char *previous_work;
    const char *sandbox; /* The warm one whose directory it is, or NULL. */
    const struct addresses *addresses;
    const struct conditions *notes;
    const struct berth_error *cause;
};

struct claim_effects {
    bool write;         /* Store the record; STORED follows. */
    bool prepare;       /* PREPARED or UNPREPARED follows. */
    bool launch;        /* READY and ENDED follow. */
    bool stop;          /* ENDED follows. */
    bool sync;          /* SYNCED or SYNC_FAILED follows. */
    bool discard;       /* With `sync`: then remove the directory. */
    bool if_empty;      /* With `sync`: if there is work to copy, SYNC_DECLINED follows instead. */
    bool remove;        /* Delete it from the store; that is its end. */
    int64_t wake_at_ms; /* When it next wants TIMER; 0 for never. */
};

struct claim_effects claim_step(struct claim *claim, const struct claim_event *event);

/* The store holds the record as it is. Nothing is acknowledged otherwise. */
bool claim_is_stored(const struct claim *claim);
/* It runs no sandbox and never will, even after a crash. */
bool claim_frees_slot(const struct claim *claim);
/* It is Reaping, for that reason. */
bool claim_ends_as(const struct claim *claim, const char *reason);
/* When it will have gone unused for too long. */
int64_t claim_idle_at(const struct claim *claim);

/* A class's warm pool: state + event -> orders. It reads no clock and does no I/O.
 *
 *     Preparing -> Starting -> Ready <-> Offered -> adopted
 *                  Starting, Ready, Offered -> Ending -> gone
 *
 * A sandbox counts towards the pool's size from the order to prepare it until it is known to be
 * gone or adopted. So however late the events come, there are never more. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"
#include "runtime/base/list.h"

enum {
    POOL_MOST_STARTING = 32, /* For one home. */
    POOL_REFILL_MS = 50,     /* After an adoption, so that the claim's first call goes first. */
    POOL_OFFER_MS = 10 * 1000,
    POOL_RETRY_FIRST_MS = 250,
    POOL_RETRY_MOST_MS = 60 * 1000,
    POOL_HEALTHY_MS = 60 * 1000, /* A sandbox that was ready so long ends a run of failures. */
};

/* Where a sandbox's directory lies. Only a claim with the same home can adopt it. */
struct pool_home {
    char *namespace, *workspace;
    char *volume; /* The Workspace's contentClaimName, or NULL. */
};

struct pool_home pool_home_copy(const struct pool_home *home);
bool pool_home_equal(const struct pool_home *a, const struct pool_home *b);
void pool_home_free(struct pool_home *home);

struct pool_plan {
    const char *revision;
    size_t size; /* It is shared out among the homes, and the first get what is left over. */
    int64_t startup_timeout_ms;
    const struct pool_home *homes;
    size_t home_count;
};

enum member_phase {
    MEMBER_PREPARING,
    MEMBER_STARTING,
    MEMBER_READY,
    MEMBER_OFFERED,
    MEMBER_ENDING,
    MEMBER_PHASE_COUNT,
};

/* One home's part of the pool, at one revision. */
struct shelf {
    struct list_node link;
    struct pool_home home;
    bool outdated; /* It only empties. */
    size_t share;
    struct list members;
    size_t counts[MEMBER_PHASE_COUNT];

    unsigned failures; /* In a row. Sandboxes that were started together count as one. */
    bool failing;      /* None has become ready since, so one is tried at a time. */
    int64_t retry_ms;
    struct berth_error cause;     /* Of the last failure, while it is failing. */
    struct berth_error hindrance; /* What a start last waited for. */
};

/* How long it waits after its last failure. */
int64_t shelf_patience_ms(const struct shelf *shelf);

/* The zero value is empty. */
struct pool {
    uint64_t last_number; /* Sandboxes are numbered from 1. */
    char *revision;
    size_t size, count;
    int64_t startup_timeout_ms, refill_ms;
    struct list shelves;
    uint64_t adopted, missed;
};

enum pool_msg {
    POOL_MSG_PLANNED, /* plan */
    POOL_MSG_TAKE,    /* revision, home */
    POOL_MSG_TIMER,
    /* About the sandbox `number`. */
    POOL_MSG_PREPARED,
    POOL_MSG_READY,
    POOL_MSG_WAITING, /* cause */
    POOL_MSG_BROKEN,  /* cause: it is of no use, and may still be there. */
    POOL_MSG_ENDED,   /* cause, unless it was stopped. Also for a directory that was not made. */
    POOL_MSG_DECLINED,
    POOL_MSG_ADOPTED,
    POOL_MSG_COUNT,
};

struct pool_event {
    enum pool_msg msg;
    int64_t now_ms;
    uint64_t number;
    const struct berth_error *cause;
    const struct pool_plan *plan;
    const char *revision;
    const struct pool_home *home;
};

enum pool_verb {
    POOL_PREPARE, /* PREPARED or ENDED follows. */
    POOL_LAUNCH,  /* Of the class that was last planned. */
    POOL_OFFER,   /* The answer to a TAKE, which otherwise has none. */
    POOL_STOP,    /* ENDED or ADOPTED follows. */
    POOL_DISCARD, /* Whatever is left of it. */
};

struct pool_order {
    enum pool_verb verb;
    uint64_t number;
    struct pool_home home;
};

struct pool_effects {
    struct pool_order *orders;
    size_t count;
    int64_t wake_at_ms; /* When it next wants TIMER; 0 for never. */
};

struct pool_effects pool_step(struct pool *pool, const struct pool_event *event);
/* Empties it, with an order to discard each sandbox. */
struct pool_effects pool_close(struct pool *pool);
void pool_effects_free(struct pool_effects *effects);

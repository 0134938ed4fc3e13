/* What the pool's own files share. */
#pragma once

#include "actors/class/pool.h"

struct member {
    struct list_node link;
    struct shelf *shelf;
    uint64_t number;
    enum member_phase phase;
    int64_t since_ms;
    unsigned attempt; /* The shelf's `failures` when it was started. */
};

/* One step in progress. */
struct turn {
    struct pool *pool;
    const struct pool_event *event;
    struct pool_effects effects;
};

void member_move(const struct turn *turn, struct member *member, enum member_phase phase);
void member_order(struct turn *turn, const struct member *member, enum pool_verb verb);
void member_stop(struct turn *turn, struct member *member);
void member_forget(struct pool *pool, struct member *member);
/* Makes its shelf back off. */
void member_blame(const struct turn *turn, const struct member *member,
                  const struct berth_error *cause);

bool shelf_is_overfull(const struct shelf *shelf);
/* Stops what is overdue or surplus, and then starts what is missing. */
void shelf_tend(struct turn *turn, struct shelf *shelf);
void shelf_free(struct pool *pool, struct shelf *shelf);

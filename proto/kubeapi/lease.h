/* Leader election over a Lease, as one candidate sees it. It reads no clock.
 *
 * No two machines' clocks are compared: a holder's time is up when its Lease has not changed for
 * its duration, by the observer's own clock. A leader stops writing after two thirds of that. */
#pragma once

#include "runtime/base/json.h"

#define LEASE_ADDRESS_ANNOTATION "berth.dev/link"

struct candidate {
    const char *identity;
    int64_t duration_ms; /* Whole seconds. */

    json_t *lease;      /* As last seen; NULL if there has been none. */
    bool deleted;       /* That one is gone. Its holder may not know. */
    int64_t changed_ms; /* When either of those changed. */
    int64_t renewed_ms; /* When the write that last made it the leader was begun; 0 if it is not. */
};

void candidate_free(struct candidate *candidate);

/* `lease` is NULL if it has been deleted. A leader that sees another's name is one no longer. */
void candidate_observe(struct candidate *candidate, const json_t *lease, int64_t now_ms);
/* Its write, begun at `began_ms`, was stored as `lease`. */
void candidate_stored(struct candidate *candidate, const json_t *lease, int64_t began_ms);

/* When it should next write the Lease: to renew it, or to take it. */
int64_t candidate_due_ms(const struct candidate *candidate);
/* Until when it may write anything else, and until when nobody else can be the leader. */
int64_t candidate_fence_ms(const struct candidate *candidate);
int64_t candidate_term_ms(const struct candidate *candidate);
/* Where another leader listens, or NULL. */
const char *candidate_leaders_address(const struct candidate *candidate);

/* The Lease with this candidate as its holder. `address` may be NULL. */
json_t *candidate_claim(const struct candidate *candidate, const char *name, const char *address,
                        int64_t wall_ms);
/* The Lease with no holder, or NULL if it is not this candidate's to give up. */
json_t *candidate_release(const struct candidate *candidate);

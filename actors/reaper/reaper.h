/* The reaper: has each stored claim look at its idle deadline when that may have come, and has the
 * directories that no claim uses swept. The claim has the last word, since it alone knows of the
 * uses that needed no write. */
#pragma once

#include "runtime/actor/system.h"
#include "runtime/link/wire.h"

#define REAPER_KIND "reaper"

enum {
    REAPER_KEEP_MS = 7 * 24 * 60 * 60 * 1000
}; /* How long an unused directory stays. */

struct reaper_options {
    struct actor_ref store, content;
    struct actor_ref uplink; /* The way to the claims; nobody if they are in this process. */
};

struct actor_ref reaper_spawn(struct actor_system *system, const struct reaper_options *options);

/* Hints that deadlines may have come nearer with no change in the store. */
void reaper_review(struct actor *self, struct actor_ref hub);
extern const struct wire_type reaper_review_wire;

/* The reaper: has each stored claim look at its idle deadline when that may have come, and has the
 * directories that no claim uses swept. The claim has the last word, since it alone knows of the
 * uses that needed no write. */
#pragma once

#include "actors/reconciler/plane.h"
#include "runtime/actor/system.h"

enum {
    REAPER_KEEP_MS = 7 * 24 * 60 * 60 * 1000
}; /* How long an unused directory stays. */

struct actor_ref reaper_spawn(struct actor_system *system, const struct plane *plane);

/* A hint that deadlines may have come nearer with no change in the store. */
extern const struct message_type reaper_review_type;

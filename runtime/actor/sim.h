/* A simulated system: the same actors on the caller's thread, with a virtual clock and a schedule
 * that the seed decides, so that a run replays exactly. It has no libuv loop.
 *
 * Everything in system.h but actor_system_wait works on it; actor_system_call runs the
 * simulation until the answer comes, and actor_system_free is a crash. */
#pragma once

#include "runtime/actor/system.h"

/* Chances, in thousandths. */
struct actor_faults {
    unsigned stall;  /* That an actor which is about to run waits instead. */
    unsigned repeat; /* That a hint is delivered again, later and out of order. */
    unsigned lose;   /* That a request or an answer is never delivered. */
    int64_t longest_delay_ms;
};

struct actor_system *actor_sim_new(const struct actor_system_options *options, uint64_t seed,
                                   int64_t start_ms);
void actor_sim_set_faults(struct actor_system *system, const struct actor_faults *faults);

/* Handles one message or timer, moving the clock forward if it must. Returns false, with the
 * clock at `until_ms`, when nothing is due by then. */
bool actor_sim_step(struct actor_system *system, int64_t until_ms);
void actor_sim_run(struct actor_system *system, int64_t for_ms);

int64_t actor_sim_now(const struct actor_system *system);
/* A digest of who has received what, and when. Equal runs have equal digests. */
uint64_t actor_sim_digest(const struct actor_system *system);

/* One holder of each role to a state directory. All of these block.
 *
 * A process holds the lock file of each of its roles for its whole life, with its id in it until it
 * begins to stop. To start or to stop one, a process first passes the gate, one at a time. Whoever
 * is inside the gate therefore never meets one that is half started: a lock's holder either runs,
 * or is on its way out and worth waiting for. */
#pragma once

#include <sys/types.h>

#include "actors/service/roles.h"

/* Returns a descriptor; closing it leaves the gate. */
int service_gate_enter(const char *state_dir, struct berth_error *err);

/* From inside the gate: waits for a holder that is ending, and refuses as Conflict if one runs.
 * Returns a descriptor; closing it drops the lock. */
int service_lock_take(const char *state_dir, enum role role, struct berth_error *err);
/* Says that its holder is ending. It comes before the sockets are removed. */
void service_lock_mark_ending(int lock);

/* From inside the gate, once the api's process has been told to stop: waits until it has, and then
 * does the same for the processes of the other roles. */
int service_lock_end_all(const char *state_dir, struct berth_error *err);

/* For a process that holds no role itself: which other does, and is not ending; or 0. */
pid_t service_role_holder(const char *state_dir, enum role role);
bool service_is_listening(const char *state_dir);

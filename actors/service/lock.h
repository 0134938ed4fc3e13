/* One service to a state directory. All of these block.
 *
 * A service holds the lock file for its whole life, with its process id in it until it begins to
 * stop. To start or to stop one, a process first passes the gate, one at a time. Whoever is inside
 * the gate therefore never meets a service that is half started: the lock's holder either listens,
 * or is on its way out and worth waiting for. */
#pragma once

#include "runtime/base/error.h"

/* Returns a descriptor; closing it leaves the gate. */
int service_gate_enter(const char *state_dir, struct berth_error *err);

/* From inside the gate: waits for a service that is ending, and refuses as Conflict if one runs.
 * Returns a descriptor; closing it drops the lock. */
int service_lock_take(const char *state_dir, struct berth_error *err);
/* Says that its holder is ending. It comes before the sockets are removed. */
void service_lock_mark_ending(int lock);

/* From inside the gate, once the service has been told to stop: waits until it has. */
int service_lock_await(const char *state_dir, struct berth_error *err);

bool service_is_listening(const char *state_dir);

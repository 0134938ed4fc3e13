/* A service under measurement, in a process of its own. */
#pragma once

#include <sys/types.h>

#include "bench/bench.h"
#include "bench/memory.h"

struct subject {
    char *argv[4];
    char *state_dir;
    char *address; /* Of api.sock. */
    pid_t pid;
};

/* One with a state directory and an address, for the caller to start. */
struct subject subject_place(const char *name);
/* Each starts a service on a new state directory, where no limit on claims is in the way, and
 * leaves $BERTH_STATE pointing there. A hollow service's launcher starts nothing. */
struct subject subject_start_real(const struct bench *bench);
struct subject subject_start_hollow(const char *name);
/* A hollow operator, whose resources are the caller's to write. */
struct subject subject_start_operator(char *namespace);

void subject_kill(const struct subject *subject);
void subject_revive(struct subject *subject); /* On the same state. */
void subject_stop(struct subject *subject);

struct memory subject_memory(const struct subject *subject); /* With all of its descendants. */

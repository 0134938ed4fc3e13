/* A visit is what one arrival does: it acquires a sandbox in a new session, calls it, and releases
 * it. Whatever goes wrong, a claim that may have been made is released. */
#pragma once

#include "bench/arrivals.h"
#include "runtime/base/list.h"
#include "runtime/http/client.h"

struct visits {
    const struct plan *plan;
    struct tally *tally;
    uv_loop_t *loop;
    struct tls *tls;
    struct http_client *service;
    struct list open;
    double last_ended;
    bool interrupted;
    size_t recalls; /* Releases on their way to end acquires that still wait. */
};

void visits_open(struct visits *visits, uv_loop_t *loop, const struct plan *plan,
                 struct tally *tally);
/* Those that are still open count as unreleased. */
void visits_close(struct visits *visits);

/* Starts the visit that was due at that bench_seconds, unless too many are open. */
void visits_admit(struct visits *visits, double due);
bool visits_are_over(const struct visits *visits);
/* Makes each go straight to its release. */
void visits_interrupt(struct visits *visits);
/* Call it several times a second: it sends again what has to be. */
void visits_tend(struct visits *visits);

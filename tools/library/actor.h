/* A program's actor: the `args` of one of the runtime's, so it lasts across restarts. */
#pragma once

#include "runtime/base/map.h"
#include "tools/library/internal.h"

struct berth_actor {
    struct actor *inner;
    struct actor_kind inner_kind;
    struct berth_system *system;
    struct berth_kind kind; /* Its name is `kind_name`. */
    char *kind_name;
    void *args;
    void (*free_args)(void *args);

    void *state;
    bool stopping;
    struct list asks;
    struct list jobs;  /* The parcels at work, which are the runtime's to free. */
    struct map timers; /* By their numbers. */
    uint64_t timers_started;
};

/* The one that a runtime's actor stands for. */
struct berth_actor *library_actor_of(const struct actor *inner);
/* Takes a parcel that has come: a message, or work that is done. */
void library_actor_receive(struct berth_actor *self, struct parcel *parcel);
/* Drops its asks, timers and work. */
void library_actor_abandon(struct berth_actor *self);

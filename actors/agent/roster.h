/* A runtime's claims: by handle, by session, and in the queue for a slot. Pure. */
#pragma once

#include "runtime/actor/message.h"
#include "runtime/base/map.h"

/* A claim only ever moves down this list. */
enum seat_stage {
    SEAT_QUEUED,
    SEAT_HOLDING,
    SEAT_DONE
};

struct seat {
    struct list_node in_queue, in_session;
    const char *key; /* Begins with its handle. */
    struct actor_ref claim;
    enum seat_stage stage;
    int32_t priority;
    int64_t arrival;
    int64_t ticket; /* One more than that of the seat before it, unless the roster is `ragged`. */
};

/* The zero value is empty. */
struct roster {
    struct map seats;    /* By handle and session. */
    struct map sessions; /* To a list of seats. */
    struct list queue;
    bool ragged;
    int64_t holding;
    int64_t last_arrival;
};

struct seat *roster_find(const struct roster *roster, const char *session, const char *handle);
/* A queued seat joins at the back. */
struct seat *roster_add(struct roster *roster, const char *session, const char *handle,
                        enum seat_stage stage, int64_t arrival);
/* Moves the seat that was just added ahead of those with a lower priority. */
void roster_rank(struct roster *roster, struct seat *seat, int32_t priority);
void roster_advance(struct roster *roster, struct seat *seat, enum seat_stage stage);
void roster_remove(struct roster *roster, struct seat *seat);
void roster_free(struct roster *roster);

/* Puts the queue in order of priority and then arrival, after seats were added in another. */
void roster_sort(struct roster *roster);
struct seat *roster_first_queued(const struct roster *roster);
int64_t roster_position(struct roster *roster,
                        const struct seat *seat); /* 0 unless it is queued. */

/* How many handles a session holds: of one sandbox, or of any if that is NULL. */
int64_t roster_count(const struct roster *roster, const char *session, const char *sandbox);

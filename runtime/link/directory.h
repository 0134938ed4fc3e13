/* The actors that one connection knows: ours that the peer may address, and stand-ins for its own.
 *
 * Addresses never cross. Each side numbers its own actors from 1 as it first mentions them, so the
 * peer can name no others. Inside a message, the writer's are positive and the reader's negative.
 */
#pragma once

#include "runtime/actor/relay.h"
#include "runtime/base/map.h"
#include "runtime/link/codec.h"

struct directory {
    struct translator translator;
    struct actor *self; /* Has the stand-ins as its aliases, and monitors our actors. */
    size_t stand_in_limit;
    struct map by_actor;     /* Both sorts. */
    struct map ours, theirs; /* By number. */
    uint64_t issued;
};

void directory_init(struct directory *directory, struct actor *self, size_t stand_in_limit);
void directory_free(struct directory *directory);

/* Ours of that number; the zero address if it has stopped. Fails if there never was one. */
int directory_our_actor(const struct directory *directory, uint64_t number, struct actor_ref *actor,
                        struct berth_error *err);
/* The peer's number for a stand-in, or 0 if that has ended. */
uint64_t directory_their_number(const struct directory *directory, struct actor_ref stand_in);

/* For each `actor_down`. Returns the actor's number, and forgets it unless it is `restarting`. */
uint64_t directory_ours_down(struct directory *directory, struct actor_ref actor, bool restarting);
/* For the peer's word of the same. */
void directory_theirs_down(struct directory *directory, uint64_t number, bool restarting);

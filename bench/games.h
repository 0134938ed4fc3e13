/* What the actors benchmark has berth's actors do. games.escript has Erlang's do the same. */
#pragma once

#include <stddef.h>

enum seating {
    SEATED_TOGETHER, /* All on one thread. */
    SEATED_APART,    /* On two threads, so that every message crosses from one to the other. */
};

/* Each returns messages a second, over at most `messages` of them. */

/* A token goes round a ring of `actors`. Two of them play ping-pong. */
double game_ring(size_t actors, size_t messages, enum seating seating);
/* `actors` all send to one more, as fast as they can. */
double game_fan_in(size_t actors, size_t messages, enum seating seating);

/* Bytes for each of `actors` that have handled a message and wait for the next. */
double game_idle(size_t actors);

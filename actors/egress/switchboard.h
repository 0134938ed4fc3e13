/* The switchboard tells each claim's egress actor of the links to the process that serves it. */
#pragma once

#include "runtime/actor/system.h"

#define SWITCHBOARD_KIND "switchboard"

struct actor_ref switchboard_spawn(struct actor_system *system, struct actor_ref hub);

/* Asks for a `switchboard_line` for each link whose pass has that subject, present and future. */
void *switchboard_join(struct actor_ref egress, const char *subject);

struct switchboard_line {
    struct message head;
    struct actor_ref connection; /* It may have ended since. */
};
extern const struct message_type switchboard_line_type;

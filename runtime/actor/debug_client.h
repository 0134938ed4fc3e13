/* One connection to the debug socket. It is an actor, so that the events that it traces have a
 * bounded mailbox. */
#pragma once

#include "runtime/actor/actor.h"

enum {
    DEBUG_LINE_LIMIT = 4096
};

/* The processes that a client can see. */
struct debug_scope {
    const char *process;   /* This one's name. */
    struct message *peers; /* Each other one's `inspect_join`. */
};

/* A child of `parent`, whose `scope` it reads. Takes `fd`. An `inspect_join` extends its trace to
 * a process that has just joined. */
struct actor_ref debug_client_spawn(struct actor *parent, int fd, const struct debug_scope *scope);

/* One connection to the debug socket. It is an actor, so that the events that it traces have a
 * bounded mailbox. */
#pragma once

#include "runtime/actor/actor.h"
#include "runtime/base/list.h"

enum {
    DEBUG_LINE_LIMIT = 4096
};

/* The processes that a client can see, and its fellows. */
struct debug_scope {
    const char *process;   /* This one's name. */
    struct message *peers; /* Each other one's `inspect_join`. */
    struct list clients;   /* The one that has gone longest without a command is first. */
};

/* A child of `parent`, whose `scope` it shares. Takes `fd`. An `inspect_join` extends its trace to
 * a process that has just joined. */
struct actor_ref debug_client_spawn(struct actor *parent, int fd, struct debug_scope *scope);
/* Ends the idlest client. A trace is silent by nature, and stays. Returns false if all are such. */
bool debug_client_dismiss(struct debug_scope *scope);

/* An executor's conversations, and the MCP backend that hands their calls to session actors. */
#pragma once

#include "actors/session/session.h"
#include "proto/mcp/server.h"
#include "runtime/base/map.h"

enum {
    CONVERSATION_RUNNING_LIMIT = 64 /* Further calls wait their turn. */
};

/* Embedded in an actor's state. Its owner fills in the first six members, and has
 * conversations_on_progress among its handlers. */
struct conversations {
    struct actor *self;
    const struct session_settings *settings;
    const char *session; /* The one that they all work in, or NULL to make up one for each. */
    int64_t idle_ms;     /* How long a named one outlasts its last holder. 0: until they close. */
    size_t call_limit;   /* For each, running and waiting. One more is refused. */
    void (*finished)(struct conversations *all); /* They are closed, and the last has ended. */

    struct map named;
    struct map owners; /* The user of each name that was confirmed, for as many as it keeps. */
    size_t count;      /* Those that are still ending included. */
    bool closed;
    bool failed; /* Some session was not released. */
};

/* The context of an mcp_session, which holds it. */
struct conversation {
    struct conversations *all;
    const char *name; /* Its key in `named`, or NULL. */
    char *user;
    struct actor_ref session;
    size_t holders, running;
    bool on_trial;       /* It ends with its last holder, and leaves its name to anybody. */
    struct list waiting; /* Calls that the session has not been given yet. */
    struct actor_timer expiry;
};

extern const struct mcp_backend conversation_backend;

/* Holds the conversation of that name, which it opens for `user` if there is none. Without a name
 * it opens one that ends with its holder. The backend's `closed` lets go. */
struct conversation *conversation_hold(struct conversations *all, const char *name,
                                       const char *user);
/* Holds the conversation in a session that its user names. One that this opens, as one of at most
 * `limit`, is on trial until it is confirmed; from then on the session is that user's alone. */
struct conversation *conversation_hold_session(struct conversations *all, const char *session,
                                               const char *user, size_t limit,
                                               struct berth_error *err);
void conversation_confirm(struct conversation *conversation);
/* For a holder that is no mcp_session. */
void conversation_let_go(struct conversation *conversation);

/* Each refuses what would go against it: with --session there is no other conversation; one
 * belongs to one user; and there are no more than `limit`. */
int conversations_check_session(const struct conversations *all, const char *session,
                                struct berth_error *err);
int conversations_check_user(const struct conversations *all, const char *name, const char *user,
                             struct berth_error *err);
int conversations_check_room(const struct conversations *all, const char *name, size_t limit,
                             struct berth_error *err);

/* Takes its name away, so that it ends once nobody holds it. */
void conversation_dismiss(struct conversation *conversation);
/* Dismisses them all. */
void conversations_close(struct conversations *all);

void conversations_on_progress(struct actor *self, void *message);

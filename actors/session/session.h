/* The session actor: one for each conversation. It offers the tools of the conversation's
 * sandboxes, and takes each call to its sandbox. It knows nothing of the client's transport. */
#pragma once

#include "actors/session/service.h"
#include "proto/api/opening.h"
#include "proto/mcp/upstream.h"
#include "proto/resource/overrides.h"

/* What an executor's sessions share. Immutable, and it outlasts the actor system. */
struct session_settings {
    struct service_access service;
    const char *namespace; /* NULL leaves it to the service. */
    const char *runtime;
    const struct strlist *sandboxes; /* Their names; earlier ones keep their tools' names. */
    const struct overrides *overrides;
    const char *content_root;       /* If the service is local; otherwise NULL. */
    const char *cache_dir;          /* Where lists of tools are kept, or NULL. */
    void (*note)(const char *line); /* Tells the user. The line may hold anybody's text. */
};

enum session_origin {
    SESSION_MADE_UP,  /* It is released when it ends. */
    SESSION_GIVEN,    /* By --session. */
    SESSION_DECLARED, /* It acquires nothing before a session_declare. */
};

/* Starts one as a child of `self`. */
struct actor_ref session_spawn(struct actor *self, const struct session_settings *settings,
                               const char *name, enum session_origin origin);

/* Acquires each declared sandbox in turn, without waiting for it to be Bound. Acknowledged once
 * later calls go with these mounts and this token; refused as the first acquire that fails is. */
struct session_declare {
    struct message head;
    struct opening opening;
    char *delegation; /* Or NULL. */
    json_t *claims;   /* Of the dashboard's token that it was minted from. */
};
extern const struct message_type session_declare_type;

/* Asks for the tools, or calls one. Answered with a session_result; a call that fails is a result
 * that says so, unless it is refused as BadToolCall. */
struct session_request {
    struct message head;
    void *ticket; /* The asker's name for it, which the session only compares and repeats. */
    char *tool;   /* NULL to list. */
    json_t *arguments;
    char *user; /* The conversation's, or NULL. */
    bool wants_progress;
};
extern const struct message_type session_request_type;

struct session_result {
    struct message head;
    json_t *result;
};
extern const struct message_type session_result_type;

/* Goes to the asker, before the answer. */
struct session_progress {
    struct message head;
    void *ticket;
    double progress, total;
    char *text;
};
extern const struct message_type session_progress_type;

/* Stops a request, which is then refused as Gone. */
struct session_cancel {
    struct message head;
    void *ticket;
};
extern const struct message_type session_cancel_type;

/* Cancels every request and ends the actor. Acknowledged once a made-up session's work is on disk;
 * refused if some of it is not. */
extern const struct message_type session_end_type;

/* The session executor: an MCP server whose tools are those of sandboxes.
 *
 * This actor owns the transport and the conversations, and gives each a session actor. When its
 * input ends, or on SIGINT, SIGTERM or SIGHUP, it ends them all and then quits its system: with 0,
 * or with 1 if some work was not released, or an answer not written. A second signal kills the
 * process.
 *
 * A call passes through this folder in this order:
 *   lines.h or gate.h    stdio, or HTTP: the gate leads to mcp/ (/mcp, /sse) and sockets.h (/ws)
 *   conversation.h       which session actor has it
 *   session.h            that actor, whose parts share state.h
 *   job.h                one request: survey.h finds the tool, permit.h asks the policies,
 *   delivery.h           and this acquires the sandbox, through its lease.h
 *   upstream/            the MCP client of the server in there
 * Both kinds of actor call the service through service.h. */
#pragma once

#include "actors/session/session.h"

struct executor_http {
    int fd;                        /* A listening socket, which the actor takes. */
    const struct tls *tls;         /* NULL for plain HTTP. */
    const char *namespace;         /* That callers' tokens must be for, along with the runtime. */
    const struct strlist *origins; /* Allowed besides those on loopback. */
    size_t conversation_limit;
    int64_t conversation_idle_ms;
    /* Called once requests are served and signals are heeded. A failure ends the executor. */
    int (*announce)(const struct executor_http *http, struct berth_error *err);
};

/* The actor's `args`. */
struct executor_options {
    struct session_settings settings;
    const char *session;              /* The user's own, never released; NULL makes them up. */
    const struct executor_http *http; /* NULL for stdio. */
    /* For stdio: opens the streams that lines.h describes. */
    int (*open_stdio)(uv_loop_t *loop, struct stream **input, struct stream **output,
                      struct berth_error *err);
};

extern const struct actor_kind executor_kind;

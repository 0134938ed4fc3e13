/* The API actor: HTTP on api.sock and on TCP, authentication, and the callers that wait. */
#pragma once

#include "runtime/actor/system.h"
#include "runtime/io/tls.h"

struct api_options {
    struct actor_ref store, reconciler;
    struct actor_ref audit; /* May be nobody. */
    /* The way to the control plane's other actors (runtime/actor/post.h), which also says when it
     * can be reached. Nobody if that is always in this process. */
    struct actor_ref uplink;
    struct actor_ref reviewer; /* For accounts.h. Nobody outside a cluster. */
    const char *jwks;          /* As in mint_options. */
    bool settled;              /* The reconciler has settled already. */
    bool hosted;               /* POST /v1/stop is refused. */
    const char *content_root;  /* Absolute. */
    int unix_fd;               /* api.sock, listening; or -1. */
    int tcp_fd;                /* Listening; or -1. */
    const struct tls *tls;     /* For tcp_fd, or NULL. It must outlive the system. */
};

/* Copies the options and takes the descriptors. Requests wait until the reconciler has settled.
 * POST /v1/stop answers, and then calls actor_system_quit with 0. */
struct actor_ref api_spawn(struct actor_system *system, const struct api_options *options);

/* Where a process meets the rest of its service, and what it shows there. */
#pragma once

#include "actors/service/roles.h"
#include "runtime/link/link.h"

/* What a command line says. It owns its strings, each of which may be NULL. */
struct join {
    char *url; /* The reconciler listens there, and the others dial. Its path is absolute. */
    char *ca_file, *cert_file, *key_file, *server_name;
    char *token; /* The service's secret, or a pass (pass.h). */
};

/* Borrows from `join`. */
struct link_options join_link(const struct join *join);
void join_free(struct join *join);

/* The same, with all that was left out filled in. */
struct meeting {
    char *url, *token;
    struct link_options link; /* Borrows from that, and from the `join`. */
    char *own_url;            /* The socket in the process's own state directory. */
    char *state_dir;          /* The reconciler's, as far as can be told. */
};

/* A state directory, or any name in one, stands for its link socket; the secret is beside that.
 * Fills a zeroed `out`, which the caller frees whether or not this succeeds. Blocks. */
int meeting_find(const struct join *join, const char *state_dir, unsigned roles,
                 struct meeting *out, struct berth_error *err);
/* Puts the port that a listener got in `url`, unless it is 0. */
void meeting_set_port(struct meeting *meeting, uint16_t port);
void meeting_free(struct meeting *meeting);

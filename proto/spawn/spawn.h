/* What the service and berth-spawner say to each other, and where they keep sockets.
 *
 * A message is a line of JSON, followed by as many raw bytes as its `length` says. */
#pragma once

#include "proto/spawn/job.h"

/* The spawner's first argument. It refuses any other, as after an upgrade under a live service. */
#define SPAWN_VERSION "2"

enum spawn_type {
    SPAWN_STRAY, /* bytes: a line that is no message, such as one from the spawner's stderr */

    /* To the spawner. */
    SPAWN_START, /* id, job */
    SPAWN_STOP,  /* id */

    /* From it. */
    SPAWN_OPEN,  /* limits. The first; nothing is left of an earlier spawner's sandboxes. */
    SPAWN_READY, /* id */
    SPAWN_LOG,   /* id, bytes */
    SPAWN_ENDED, /* id, cause. No process of it is left. */
};

/* How a spawner holds sandboxes to their limits. */
struct spawn_limits {
    bool complete; /* The kernel enforces all of them. */
    char *summary;
};

struct spawn_message {
    enum spawn_type type;
    char *id;
    struct spawn_job job;
    struct spawn_limits limits;
    struct berth_error cause;
    const char *bytes; /* Borrowed. */
    size_t length;
};

void spawn_encode(struct buf *out, const struct spawn_message *message);
/* Decodes the first message of `bytes` into the zeroed `message`, which the caller frees. Returns
 * its length, or 0 while it is incomplete. */
size_t spawn_decode(const char *bytes, size_t length, struct spawn_message *message);
void spawn_message_free(struct spawn_message *message);

enum {
    SPAWN_CHANNEL_PORT = 0
};

/* The caller frees each path. */
char *spawn_run_dir(const char *state_dir, const char *launcher);
char *spawn_socket_path(const char *run_dir, const char *id, uint16_t port);

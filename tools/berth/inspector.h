/* A connection to a debug socket: the local service's, or the one that --socket names. */
#pragma once

#include <stdio.h>

#include "runtime/base/json.h"
#include "tools/berth/command.h"

extern const struct flag debug_socket_flag;

struct inspector {
    FILE *socket;
    char *state_dir; /* NULL with --socket. */
};

/* Without --socket, starts the service if none runs. The caller closes it whether or not this
 * succeeds. */
int inspector_open(struct inspector *inspector, const struct args *args, struct berth_error *err);
void inspector_close(struct inspector *inspector);

/* Each returns a new reference. */

/* Sends {"command": command, key: value}, less a `value` that is NULL, and reads the answer. */
json_t *inspector_ask(struct inspector *inspector, const char *command, const char *key,
                      const char *value, struct berth_error *err);
/* The next line. Fails as Gone when the service has stopped. */
json_t *inspector_read(struct inspector *inspector, struct berth_error *err);

/* One actor of the answer to "actors". It borrows from that answer. */
struct actor_row {
    const char *kind, *name, *process, *state;
    long long thread, restarts, depth, peak, processed, dropped;
};

/* Warns of the processes that the answer lacks. */
void inspector_note_silent(const json_t *answer);
/* The caller frees the array. */
struct actor_row *actor_rows_decode(const json_t *answer, size_t *count);

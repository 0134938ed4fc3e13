/* The seam for the sources of secrets: an actor that answers `secret_request`. Each mode has its
 * own, which refuses as Unsupported the sources that the mode lacks. */
#pragma once

#include "proto/resource/secret_source.h"
#include "runtime/actor/system.h"

enum {
    SECRET_READ_MS = 10 * 1000 /* A request is answered within this. */
};

/* Answered by `secret_answer`, or refused as SecretUnavailable with a message that says what to
 * do and quotes nothing that was read. A Connection has one open at a time. */
struct secret_request {
    struct message head;
    char *namespace; /* The Connection's. */
    struct secret_source source;
    size_t limit; /* Bytes. */
};
extern const struct message_type secret_request_type;

struct secret_answer {
    struct message head;
    struct buf bytes; /* Just as the source holds them. */
    /* How long it is used before the source is asked again. At 0 it is asked before each command
     * or tool call, and twice a second while a sandbox has the Connection. */
    int64_t fresh_ms;
};
extern const struct message_type secret_answer_type;

/* Embedded mode's: files, commands, and if `reads_environment` this process's variables. */
struct actor_ref local_secrets_spawn(struct actor_system *system, bool reads_environment);

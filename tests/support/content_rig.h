/* A real content actor on a scratch directory, which becomes the working directory:
 * state/content is the content root, and the rest stands for the world outside. */
#pragma once

#include "actors/content/content.h"
#include "tests/support/test.h"

#define RIG_WORK "w/n/sandboxes/claim"
#define RIG_RESULT "w/n/results/claim-1234"
#define RIG_ROOT "state/content/"

enum {
    RIG_PATIENCE_MS = 120000
};

struct rig {
    char *scratch;
    struct actor_system *system;
    struct actor_ref content;
    struct message *reply; /* Of the last call, as is `err`. */
    struct berth_error err;
};

void rig_open(struct rig *rig);
void rig_close(struct rig *rig);
/* Ends the actor system, once its work is done, and starts another on the same root. */
void rig_restart(struct rig *rig);

/* Each returns the rig's reply, or NULL if the request was refused. */
void *rig_call(struct rig *rig, void *request);
const struct content_prepared *rig_prepare(struct rig *rig, const char *directory, bool fresh);
const struct content_synced *rig_sync(struct rig *rig, bool discard); /* RIG_WORK to RIG_RESULT */

struct content_prepare *rig_prepare_request(const char *directory);
struct content_sync *rig_sync_request(bool discard);

/* Runs a script under `bash -e`, where $ROOT, $WORK and $RESULT are absolute paths. */
bool rig_script_passes(const char *script);
#define assert_script(script) assert_true(rig_script_passes(script))
/* Waits until a script passes. */
void rig_await(const char *script);

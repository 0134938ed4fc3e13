/* A command's own --secret flags: it reads them, and passes on what they rotate to. */
#pragma once

#include "tools/berth/client.h"

/* Adds one to `secrets`, with its value. */
int secrets_add(const char *flag, struct connections *secrets, struct berth_error *err);

/* A thread that reads files and runs commands again, and tells the service of each change. */
struct rotation;

/* NULL if none of them can change, and the functions below then do nothing. It copies `overrides`;
 * `client` must outlast it. */
struct rotation *rotation_start(const struct client *client, const struct overrides *overrides);
void rotation_stop(struct rotation **slot);

/* From now on that sandbox is told, for as long as it lasts. */
void rotation_follow(struct rotation *rotation, const struct sandbox_key *key);
/* The same for the sandbox that the body of an acquire names, and it puts the secrets in that body
 * as they now are. `context` is the rotation. Blocks, on any thread. */
void rotation_fill(void *context, json_t *acquire);

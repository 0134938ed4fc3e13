/* What other routes share with those of /v1/sandboxes. */
#pragma once

#include "actors/api/request.h"

/* Fills a zeroed key with the handle that a stored claim is for. */
int sandboxes_key_of(const struct object *claim, struct sandbox_key *key, struct berth_error *err);
json_t *sandboxes_encode_synced(const struct sandbox_synced *synced);

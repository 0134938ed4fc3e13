/* The first message on the executor's /ws, and its answers. */
#pragma once

#include "proto/resource/mount.h"

enum {
    OPENING_LIMIT = 64 << 10,
    OPENING_DECLARATION_LIMIT = 64,
};

struct declaration {
    char *sandbox;
    struct mount mount;
};

/* {"type": "open", "session", "declare": [{"sandbox", "mount"}]}. It owns its strings. */
struct opening {
    char *session;
    struct declaration *declared;
    size_t count;
};

/* Fills a zeroed `out`, which the caller frees in any case. Refuses as BadRequest. */
int opening_decode(const char *bytes, size_t length, struct opening *out, struct berth_error *err);
void opening_free(struct opening *opening);

/* {"type": "opened"} for NULL, or else {"type": "refused", "reason", "message"}. */
json_t *opening_answer_encode(const struct berth_error *refusal);

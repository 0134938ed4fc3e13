/* What the socket's owner may change about one sandbox: the flags of `berth run` and `berth mcp`.
 * The zero value changes nothing. Paths are absolute, and resolved by the client. */
#pragma once

#include "runtime/base/json.h"

struct overrides {
    char *launcher;
    struct strlist env; /* NAME=VALUE */
    char *dir;          /* Mounted read-write as the workspace. */
    char *from;         /* Copied into a new workspace. */
    struct strlist ro;  /* Shown read-only, each at its own path. */
    bool writable_git;
};

bool overrides_empty(const struct overrides *overrides);
bool overrides_equal(const struct overrides *a, const struct overrides *b);
void overrides_copy(struct overrides *to, const struct overrides *from); /* `to` is zeroed. */
void overrides_free(struct overrides *overrides);

/* {launcher, env, dir, from, ro, writableGit}, less what is unset. */
json_t *overrides_encode(const struct overrides *overrides);
/* `json` may be NULL. Refuses what is unknown or ill-formed as BadRequest. */
int overrides_decode(const json_t *json, struct overrides *out, struct berth_error *err);

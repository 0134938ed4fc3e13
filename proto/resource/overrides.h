/* What the socket's owner may change about one sandbox: the flags of `berth run` and `berth mcp`.
 * The zero value changes nothing. Paths are absolute, and resolved by the client. */
#pragma once

#include "proto/resource/connection.h"

struct overrides {
    char *launcher;
    struct strlist env; /* NAME=VALUE */
    char *dir;          /* Mounted read-write as the workspace. */
    char *from;         /* Copied into a new workspace. */
    char *repo;         /* Cloned by a remote host into a workspace that is empty. */
    struct strlist ro;  /* Shown read-only, each at its own path. */
    bool writable_git;
    struct strlist allow;       /* Patterns of hosts. */
    struct connections secrets; /* See secret_flag.h. Their values are in no record. */
};

#define OVERRIDES_REPO_FORM "an http or https URL, with no password"
bool overrides_is_repo(const char *text); /* NULL is not. */

bool overrides_empty(const struct overrides *overrides);
/* The values of secrets do not count. */
bool overrides_equal(const struct overrides *a, const struct overrides *b);
void overrides_copy(struct overrides *to, const struct overrides *from); /* `to` is zeroed. */
void overrides_free(struct overrides *overrides);
/* Refuses a variable that holds the value of one of its secrets, or is their placeholder's. */
int overrides_check_env(const struct overrides *overrides, struct berth_error *err);

/* Adds the Connections that --allow and --secret stand for. */
void overrides_connect(const struct overrides *overrides, struct connections *out);

/* {launcher, env, dir, from, repo, ro, writableGit, allow, secrets}, less what is unset. */
json_t *overrides_encode(const struct overrides *overrides);
/* The same with each secret's value, for what is sent and never kept. */
json_t *overrides_encode_with_secrets(const struct overrides *overrides);
/* `json` may be NULL. Refuses what is unknown or ill-formed as BadRequest. */
int overrides_decode(const json_t *json, struct overrides *out, struct berth_error *err);

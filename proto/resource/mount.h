/* A mount: one directory of a Workspace's content, which a person lends to a sandbox. */
#pragma once

#include "proto/resource/registry.h"

/* It owns its strings. The zero value is none. */
struct mount {
    char *role;
    struct strlist params; /* NAME=VALUE, sorted. */
    char *directory; /* Relative to the Workspace's content, with no link in it; once resolved. */
};

void mount_copy(struct mount *to, const struct mount *from); /* `to` is zeroed. */
void mount_free(struct mount *mount);
/* Whether they ask for the same thing, wherever that led. */
bool mount_equal(const struct mount *a, const struct mount *b);

/* {role, params, directory}, less what is unset. */
json_t *mount_encode(const struct mount *mount);
/* Each fills a zeroed `out` from `json`, which may be NULL. A caller's has no directory, and is
 * refused as BadRequest if it is ill-formed. */
void mount_decode(const json_t *json, struct mount *out);
int mount_decode_request(const json_t *json, struct mount *out, struct berth_error *err);

/* These refuse as MountNotGranted. */

/* The sandbox's role of that name, if `person` may have it in `workspace`. */
const struct mount_role *mount_authorize(const struct registry_sandbox *sandbox, const char *role,
                                         const struct person *person, const char *workspace,
                                         struct berth_error *err);
/* The role's path with its parameters filled in, checked. The caller frees it. */
char *mount_fill(const struct mount_role *role, const struct strlist *params,
                 struct berth_error *err);
/* Checks that a path, links aside, is inside the content and not in berth's own part of it. */
int mount_check_path(const char *path, struct berth_error *err);

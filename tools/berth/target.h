/* The sandbox that a command is about: the flags that name it and change it. */
#pragma once

#include "tools/berth/client.h"
#include "tools/berth/command.h"

extern const struct flag runtime_flag, namespace_flag, session_flag, handle_flag;
extern const struct flag sandbox_flag, sandboxes_flag; /* The second one repeats. */
extern const struct flag launcher_flag, env_flag, dir_flag, from_flag, ro_flag, writable_git_flag;
extern const struct flag allow_flag, secret_flag;

/* For a command's list of flags, along with one of handle_flag, sandbox_flag and sandboxes_flag. */
#define TARGET_SESSION_FLAGS &session_flag, &runtime_flag, &namespace_flag
#define TARGET_OVERRIDE_FLAGS                                                                      \
    &dir_flag, &from_flag, &ro_flag, &env_flag, &allow_flag, &secret_flag, &writable_git_flag,     \
        &launcher_flag

struct target {
    /* Its namespace is NULL unless one was given, since a token may fix it. So is its handle,
     * which for several sandboxes is that of the first. */
    struct sandbox_key key;
    bool own_session;    /* No --session: this one is made up, and the command releases it. */
    bool runtime_chosen; /* Otherwise it is `default`, until a token says which. */
    struct overrides overrides;
};

/* Reads whichever of those flags the command takes into a zeroed target, which the caller frees
 * whether or not this succeeds. Makes paths absolute, and reads `--env NAME` and each --secret.
 * Needs no service, so bad flags start none. */
int target_parse(const struct args *args, struct target *out, struct berth_error *err);
/* The same, for a command that needs --session. */
int target_parse_existing(const struct args *args, struct target *out, struct berth_error *err);
/* If no flag chose a runtime, and the client has a token, asks the service whose that is. */
int target_resolve_runtime(struct target *target, const struct client *client,
                           struct berth_error *err);
/* The same; and then, if no flag chose a handle, asks for the registry's first sandbox. */
int target_resolve(struct target *target, const struct client *client, struct berth_error *err);
void target_free(struct target *target);

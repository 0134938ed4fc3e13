/* What a remote provider implements: its transport and its quirks. actors/host has the flow.
 *
 * Operations block, on a thread of their own, and wait only through call.h, which lets them be
 * cancelled. A sandbox has one operation at a time. Errors need not name the provider or the
 * operation: the flow adds both. Credentials and URLs come from the environment. */
#pragma once

#include "actors/launcher/providers/call.h"
#include "proto/resource/class.h"
#include "runtime/base/endpoint.h"

/* What to provision. */
struct provider_plan {
    const char *image;     /* The class's, or the default. NULL if the provider takes none. */
    const json_t *options; /* The class's `provider`, which has passed `check`. May be NULL. */
    int64_t cpu_millis, memory_bytes; /* 0 leaves it to the provider. */
    int64_t lifetime_s;               /* To ask for; 0 if the provider has no cap. */
    /* All that the sandbox may reach: the service, and then any repository. A host is a name or an
     * address. With none, the network stays open. */
    const struct endpoint *allowed;
    size_t allowed_count;
    const struct sandbox_class *class; /* For its mount paths. */
};

/* One sandbox. It is stored before `provision` and after it, so a later service can go on. */
struct provider_sandbox {
    /* Unique; a DNS label of at most 19 characters. `provision` names or labels by it. */
    char *name;
    /* The provider's own. Whatever creates the sandbox sets it, as soon as it is known. */
    char *id;
    int64_t lifetime_s; /* The plan's. `provision` lowers it if it got less. */
    /* An object for the provider's own use, such as an address or an access token. It is never
     * stored: it is empty in a later service, where `keep_alive` and `terminate` must still work.
     * `put`, `exec` and `start` come only after this service's own `provision`. */
    json_t *memo;
};

struct provider_command {
    const char *const *argv; /* Ends in NULL. */
    const char *const *env;  /* NAME=VALUE, ending in NULL. Secret: never put it in an argv. */
    int timeout_s;
};

struct provider_result {
    int status;
    struct buf output; /* Of stdout and stderr, in any order. */
};

enum provider_option_type {
    PROVIDER_TEXT,
    PROVIDER_COUNT, /* A whole number, from 1. */
    PROVIDER_FLAG
};

struct provider_option {
    const char *name;
    enum provider_option_type type;
};

/* Where the flow puts berth-host. */
#define PROVIDER_HOST_PROGRAM "/tmp/berth-host"

struct provider {
    const char *name;  /* As a launcher: "e2b". */
    const char *title; /* In messages: "E2B". */
    const char *summary;
    const char *const *credentials; /* The variables that must be set, ending in NULL; or NULL. */
    /* The class's `provider` may hold these, which end in a NULL name; or NULL. The flow itself
     * adds openNetwork, lifetimeSeconds and reconnectSeconds. */
    const struct provider_option *options;
    bool takes_image;
    bool fixed_resources; /* It ignores the plan's cpu and memory. */
    bool narrows_network; /* If not, a class must say `openNetwork: true`. */
    int64_t lifetime_s;   /* What to ask for, unless the class says less. 0 if there is no cap. */
    int64_t token_lifetime_s; /* 0 for the sandbox's lifetime and an hour. */
    int64_t keep_alive_s;     /* How often to call `keep_alive`. */

    /* Optional. Refuses, as ClassRefused, what the table of options cannot. Pure. */
    int (*check)(const struct sandbox_class *class, const json_t *options, struct berth_error *err);
    /* Optional. Whatever comes first and costs nothing to leave behind: a login, an image. */
    int (*prepare)(struct provider_call *call, const struct provider_plan *plan,
                   struct provider_sandbox *sandbox, struct berth_error *err);
    /* Returns once the sandbox takes commands. After a failure the flow calls `terminate`. */
    int (*provision)(struct provider_call *call, const struct provider_plan *plan,
                     struct provider_sandbox *sandbox, struct berth_error *err);
    /* Writes a file of some megabytes, in a directory that exists. The flow sets its mode. NULL
     * for a provider whose `start` makes berth-host the image's entrypoint. */
    int (*put)(struct provider_call *call, struct provider_sandbox *sandbox, const char *path,
               const struct buf *content, struct berth_error *err);
    /* Runs a short command to its end, as root if there is a choice. Any status is a success. NULL
     * will do beside `start`. */
    int (*exec)(struct provider_call *call, struct provider_sandbox *sandbox,
                const struct provider_command *command, struct provider_result *result,
                struct berth_error *err);
    /* Optional, in place of `exec` for the command that leaves berth-host running in a session of
     * its own: for a provider that would end that along with the call. */
    int (*start)(struct provider_call *call, struct provider_sandbox *sandbox,
                 const struct provider_command *command, struct provider_result *result,
                 struct berth_error *err);
    /* Optional. Puts off an idle stop. NotFound says that the sandbox is gone. */
    int (*keep_alive)(struct provider_call *call, struct provider_sandbox *sandbox,
                      struct berth_error *err);
    /* Succeeds if it is gone, or never was. Without an id, it goes by the name. */
    int (*terminate)(struct provider_call *call, struct provider_sandbox *sandbox,
                     struct berth_error *err);
};

/* The providers in this build, ending in NULL. Whatever refers to them loads libcurl. */
extern const struct provider *const provider_registry[];
const struct provider *provider_find(const char *name); /* Or NULL. */

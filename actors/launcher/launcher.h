/* What a launcher implements. Callers ask about its capabilities, never its name.
 *
 * One actor drives all of a service's launchers. It calls them on its own thread, and
 * never has two sandboxes of one claim at a time. No call blocks unless it says so. */
#pragma once

#include "actors/launcher/egress.h"
#include "proto/resource/address.h"
#include "proto/resource/class.h"
#include "proto/resource/condition.h"
#include "proto/resource/overrides.h"
#include "runtime/actor/actor.h"

enum launcher_cap {
    LAUNCHER_CAP_CONFINES_NETWORK = 1 << 0,
    LAUNCHER_CAP_LIMITS_RESOURCES = 1 << 1,
    LAUNCHER_CAP_FORWARDS_PORTS = 1 << 2, /* It gives a channel: `berth run`, `forward`. */
    LAUNCHER_CAP_BOOTSTRAPS = 1 << 3,     /* A sandbox can be set up from the command line. */
    LAUNCHER_CAP_RESUMES = 1 << 4,        /* A sandbox can start again on the same files. */
    LAUNCHER_CAP_HOST_PATHS = 1 << 5,     /* --dir and --ro */
    LAUNCHER_CAP_LOGS = 1 << 6,
    LAUNCHER_CAP_PROXIES = 1 << 7, /* It can make a claim's proxy the only way out. */
    /* It can start a sandbox that has no claim yet, and is the same whichever claim adopts it. */
    LAUNCHER_CAP_KEEPS_WARM = 1 << 8,
    /* The kernel sees to it that no process, and so no way into its workspace, outlasts a sandbox.
     */
    LAUNCHER_CAP_LETS_GO = 1 << 9,
};

/* The service that a launcher works for. Paths are absolute. */
struct launcher_env {
    const char *state_dir;
    const char *program_dir; /* Holds berth-codegen and the other programs. */
    void *context;           /* The embedding program's own. */
    struct fleet *fleet;     /* For the launchers of actors/host/fleet.h, if there are any. */
    bool allow_unconfined;
};

/* More of a claim, for a launcher whose sandboxes are kept elsewhere. */
struct launcher_tenancy {
    char *uid, *lineage, *runtime, *session, *handle;
    char *directory; /* Its workspace, relative to the content root... */
    char *volume;    /* ...which is its Workspace's contentClaimName, or NULL. */
    bool mounted;    /* That directory is lent, and others may write around it. */
    bool bound;      /* An earlier service found it ready, and callers still believe so. */
    bool resumes;    /* It ran under an earlier service, and ended with that. */
    /* It is warm, and admits nobody. It has no claim, uid, runtime, session or handle. Its lineage
     * is its own name, and stays that when it is adopted. */
    bool warm;
};

/* One start of one claim's sandbox. The launcher reads it, and keeps its own data in `data`. */
struct launcher_sandbox {
    const char *namespace, *claim;
    const struct sandbox_class *class;
    const struct overrides *overrides;
    const char *workspace; /* Absolute: the claim's directory, or overrides->dir. */
    const struct launcher_tenancy *tenancy;
    const struct sandbox_egress *egress; /* NULL unless the claim has Connections. */
    const struct launcher *launcher;
    void *data;
};

enum launcher_check_result {
    LAUNCHER_CHECK_OK,
    LAUNCHER_CHECK_WARNING,
    LAUNCHER_CHECK_FAILED
};

/* Takes one line of `berth doctor`. `detail` says what was found, and what to do if it is bad. */
typedef void launcher_check_fn(void *context, enum launcher_check_result result,
                               const char *subject, const char *detail);

struct launcher {
    const char *name;
    const char *summary;
    const char *tested; /* How, in a phrase. */
    unsigned caps;
    const char
        *runtime_class; /* Optional. It is chosen by a class that names this and no launcher. */

    /* Refuses, as ClassRefused, a class that it cannot honour, and adds a condition for each part
     * that it ignores. Pure, and called on any thread. */
    int (*check)(const struct sandbox_class *class, struct conditions *notes,
                 struct berth_error *err);
    /* In its place, for launchers that share their operations. */
    int (*check_as)(const struct launcher *launcher, const struct sandbox_class *class,
                    struct conditions *notes, struct berth_error *err);
    /* Optional. Reports whether it works on this machine. Blocks; needs no service. */
    void (*diagnose)(const struct launcher_env *env, launcher_check_fn *report, void *context);
    /* Optional. Returns once nothing is left of the sandboxes of an earlier service. Blocks, on a
     * worker thread, before `open`. */
    void (*recover)(const struct launcher_env *env);

    /* Optional. `open` returns the state that the calls below are given. `close` ends or
     * leaves every sandbox, and reports on none. */
    void *(*open)(struct actor *self, const struct launcher_env *env);
    void (*close)(void *state);

    /* Starts it. The launcher then calls launcher_sandbox_ready if it gets so far, and
     * launcher_sandbox_ended exactly once; either may come before this returns. */
    void (*launch)(void *state, struct launcher_sandbox *sandbox);
    /* Ends it, ready or not. Called at most once, before launcher_sandbox_ended. */
    void (*destroy)(void *state, struct launcher_sandbox *sandbox);
    /* Optional. A warm sandbox has been adopted: `sandbox` now describes its claim, and all that it
     * pointed to is gone. The launcher lets that claim in, and says again that it is ready. Without
     * this, the claim is told what the launcher said last. */
    void (*adopt)(void *state, struct launcher_sandbox *sandbox);
    /* Optional, for a log that is kept elsewhere. Leads to one launcher_sandbox_answer_logs, before
     * launcher_sandbox_ended. */
    void (*read_log)(void *state, struct launcher_sandbox *sandbox, struct reply_to to);
    /* For a sandbox that works on a copy of the workspace: brings that back, and then answers, with
     * nothing or as SyncFailed. Such a launcher does the same in `destroy`. */
    void (*fetch)(void *state, struct launcher_sandbox *sandbox, struct reply_to to);

    /* Both or neither, for sandboxes that outlive the service; `launch` then adopts one that is
     * there. `leave` comes in place of `destroy`, and lets it run on. */
    void (*leave)(void *state, struct launcher_sandbox *sandbox);
    /* Returns true if nothing of that lineage runs. Otherwise it ends what does, and then calls
     * launcher_lineage_cleared. */
    bool (*clear)(void *state, const char *namespace, const char *lineage);
};

/* Every port of the class answers. `channel` and `notes` may be NULL. All are copied. It may be
 * said again when they change. */
void launcher_sandbox_ready(struct launcher_sandbox *sandbox, const struct addresses *addresses,
                            const char *channel, const struct conditions *notes);
/* For a launcher that starts a sandbox again by itself: it is not ready, or no longer. The reason
 * is NotReady while it waits and SandboxExited for each death; any other is final, and `destroy`
 * follows. */
void launcher_sandbox_unready(struct launcher_sandbox *sandbox, const struct berth_error *cause);
/* No process of it is left, and `sandbox` is no longer the launcher's to use. `cause` is NULL
 * after `destroy`. SandboxExited means that another start may work; any other reason is final. */
void launcher_sandbox_ended(struct launcher_sandbox *sandbox, const struct berth_error *cause);
/* `destroy` could not bring its work back. The next sync fails with `loss`, so that callers know.
 */
void launcher_sandbox_lost_work(struct launcher_sandbox *sandbox, const struct berth_error *loss);
/* `destroy` has failed to bring its work back, and goes on trying. The claim says so meanwhile. */
void launcher_sandbox_stuck(struct launcher_sandbox *sandbox, const struct berth_error *cause);
/* What its server printed. The latest part is kept for `berth logs`. */
void launcher_sandbox_log(struct launcher_sandbox *sandbox, const char *bytes, size_t length);
/* Answers with that, followed by `bytes`. */
void launcher_sandbox_answer_logs(struct launcher_sandbox *sandbox, struct reply_to to,
                                  const char *bytes, size_t length);
/* `self` is the actor that `open` was given. */
void launcher_lineage_cleared(struct actor *self, const char *lineage);

/* The launchers in this build, ending in NULL. The first is embedded mode's default. */
extern const struct launcher *const launcher_registry[];

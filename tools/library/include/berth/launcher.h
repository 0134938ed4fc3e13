/* A launcher of your own: what starts and ends the sandboxes of the classes that name it.
 *
 * Each sandbox goes through the same steps, whatever happens to it:
 *
 *     launch -> [berth_sandbox_ready] -> [berth_sandbox_failed] -> destroy
 *            -> berth_sandbox_destroyed
 *
 * Until the last, the claim keeps its slot, and no other sandbox gets its workspace. The service
 * confines nothing that you launch: that is your launcher's work. */
#ifndef BERTH_LAUNCHER_H
#define BERTH_LAUNCHER_H

#include <berth/service.h>

/* One start of one claim's sandbox. The service owns it. It and all that is borrowed from it are
 * valid from `launch` until berth_sandbox_destroyed. */
struct berth_sandbox;

/* What a launcher promises. Whatever it promises, its claims can have no Connections, no paths of
 * this machine and no `berth run`: each is refused, with the reason. */
enum berth_capability {
    /* A sandbox reaches only what its class allows. Otherwise its claim's conditions say so. */
    BERTH_CONFINES_NETWORK = 1 << 0,
    /* It limits CPU, memory and processes. Otherwise its claim's conditions say so. */
    BERTH_LIMITS_RESOURCES = 1 << 1,
    /* A sandbox can start again on the same files, after it or the service has ended. Otherwise its
     * claim fails then, and the next acquire replaces that. */
    BERTH_RESUMES = 1 << 2,
    /* It calls berth_sandbox_log. Otherwise `berth logs` is refused as Unsupported. */
    BERTH_KEEPS_LOGS = 1 << 3
};

struct berth_launcher {
    size_t struct_size;
    const char *name; /* A DNS label that no other launcher has. */
    uint64_t capabilities;
    void *context; /* Kept until the service is closed, and given to each of these. */

    /* Begins to start it, and returns anything that `destroy` will need. The service makes this
     * call and the next on one thread. */
    void *(*launch)(void *context, struct berth_sandbox *sandbox);
    /* Begins to end it. It comes exactly once for each launch: after a release, a failure or a
     * timeout, or when the service closes. */
    void (*destroy)(void *context, struct berth_sandbox *sandbox, void *launched);

    /* Both are optional, may block, and return before the first launch. */

    /* Ends whatever a service that was killed left running. No work is synced back meanwhile. */
    void (*recover)(void *context);
    /* The place to spawn actors that it needs. It runs last in berth_service_open, on that call's
     * thread, and perhaps at the same time as `recover`. */
    void (*open)(void *context, struct berth_service *service);
};

/* What to start. */

/* The claim that it is for.
 * Threads: any. */
BERTH_PUBLIC const struct berth_claim *berth_sandbox_claim(const struct berth_sandbox *sandbox);

/* The absolute path of the directory whose files are the claim's work.
 * Threads: any. */
BERTH_PUBLIC const char *berth_sandbox_workspace(const struct berth_sandbox *sandbox);

/* The class's command and args, ending in NULL. Without a command, the first is "berth-codegen".
 * Threads: any. */
BERTH_PUBLIC const char *const *berth_sandbox_command(const struct berth_sandbox *sandbox);

/* NAME=VALUE, ending in NULL: the class's and then the caller's. Of two with one name the later
 * counts.
 * Threads: any. */
BERTH_PUBLIC const char *const *berth_sandbox_environment(const struct berth_sandbox *sandbox);

/* The name of the class's port at `index`, or NULL past the last. `number` may be NULL.
 * Threads: any. */
BERTH_PUBLIC const char *berth_sandbox_port(const struct berth_sandbox *sandbox, size_t index,
                                            uint16_t *number);

enum berth_limit {
    BERTH_LIMIT_CPU_MILLIS = 0,
    BERTH_LIMIT_MEMORY_BYTES = 1,
    BERTH_LIMIT_PROCESSES = 2
};

/* One of the class's limits: 0 if it sets none, or -1 if this release does not know `limit`.
 * Threads: any. */
BERTH_PUBLIC int64_t berth_sandbox_limit(const struct berth_sandbox *sandbox,
                                         enum berth_limit limit);

/* The whole class as JSON, with its defaults filled in, for whatever else you need of it.
 * Threads: any. */
BERTH_PUBLIC const char *berth_sandbox_class(const struct berth_sandbox *sandbox);

/* What became of it. None of these blocks or calls back, and each may be made inside `launch` or
 * `destroy`. After `destroy` or a failure, a report of readiness or failure is ignored. */

/* Every port answers. `addresses` has unix:PATH or HOST:PORT for each in turn, and then NULL.
 * Threads: any.
 * Errors: BadRequest if one is missing, surplus or ill-formed. The sandbox has then failed. */
BERTH_PUBLIC int berth_sandbox_ready(struct berth_sandbox *sandbox, const char *const *addresses,
                                     struct berth_error **err);

/* It cannot start, and its claim fails as LaunchFailed; or it was ready and has died, and starts
 * again if the launcher resumes. `why` goes into the claim's status. `destroy` follows.
 * Threads: any. */
BERTH_PUBLIC void berth_sandbox_failed(struct berth_sandbox *sandbox, const char *why);

/* What it printed. The latest 64 KiB at least are kept for `berth logs`.
 * Threads: any.
 * Errors: Overloaded if the service is behind; Unsupported without BERTH_KEEPS_LOGS. */
BERTH_PUBLIC int berth_sandbox_log(struct berth_sandbox *sandbox, const char *bytes, size_t length,
                                   struct berth_error **err);

/* The answer to `destroy`: no process of it is left. This is the last call on `sandbox`, which
 * no other thread may use from now on.
 * Threads: any; but berth_service_close waits for it, so not later on the thread that closes. */
BERTH_PUBLIC void berth_sandbox_destroyed(struct berth_sandbox *sandbox);

#endif

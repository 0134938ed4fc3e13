/* A service: all that `berth serve` runs, inside your program. It serves the HTTP API and the debug
 * socket in its state directory, so berth's commands work against it, but for `berth stop`.
 *
 * It installs no signal handler, and never exits or executes your program. It does start helper
 * programs, so leave SIGCHLD unignored, and wait only for children of your own. */
#ifndef BERTH_SERVICE_H
#define BERTH_SERVICE_H

#include <berth/system.h>

struct berth_service;
struct berth_launcher;

/* Claims. A callback is lent one, which says what was known at that moment. Copy any of its strings
 * that you need afterwards. */

struct berth_claim;

/* What it is called, and the request that made it. None is NULL.
 * Threads: any. */
BERTH_PUBLIC const char *berth_claim_name(const struct berth_claim *claim);
BERTH_PUBLIC const char *berth_claim_namespace(const struct berth_claim *claim);
BERTH_PUBLIC const char *berth_claim_runtime(const struct berth_claim *claim);
BERTH_PUBLIC const char *berth_claim_session(const struct berth_claim *claim);
BERTH_PUBLIC const char *berth_claim_handle(const struct berth_claim *claim);

/* After an acquire or a renewal: "Queued", "Provisioning", "Bound" or "Reaping". Otherwise NULL.
 * Threads: any. */
BERTH_PUBLIC const char *berth_claim_phase(const struct berth_claim *claim);

/* While it is Queued: its place, from 1. Otherwise 0.
 * Threads: any. */
BERTH_PUBLIC size_t berth_claim_position(const struct berth_claim *claim);

/* While it is Bound: where that port of its class answers, as unix:PATH or HOST:PORT. Otherwise, or
 * if there is no such port, NULL.
 * Threads: any. */
BERTH_PUBLIC const char *berth_claim_address(const struct berth_claim *claim, const char *port);

/* After a promotion or a release: where its work is, relative to STATE_DIR/content. NULL if it had
 * none.
 * Threads: any. */
BERTH_PUBLIC const char *berth_claim_synced_to(const struct berth_claim *claim);

/* How many entries of the workspace that copy left out, such as sockets and devices.
 * Threads: any. */
BERTH_PUBLIC size_t berth_claim_skipped(const struct berth_claim *claim);

/* Opening and closing. */

struct berth_service_options {
    size_t struct_size;
    const char *state_dir; /* Made, with mode 0700, if it is missing. The rest is optional. */
    /* Holds berth-service and the other helpers. NULL finds those installed with the library. */
    const char *program_dir;
    size_t threads; /* As in berth_system_options. */
    /* Yours, beside the built-in ones, ending in NULL. A class chooses one by `launcher: NAME`. */
    const struct berth_launcher *const *launchers;
    /* The order of admission: a free slot goes to the queued claim with the highest priority, and
     * among equals to the earliest. It is asked once for each new claim, whoever acquires it, and
     * the answer is stored with the claim, so a restart keeps the order. NULL gives each 0. Several
     * threads may call it at once, and before berth_service_open has returned. */
    int32_t (*priority)(void *context, const struct berth_claim *claim);
    berth_log_fn *log; /* NULL writes to stderr. */
    void *context;     /* For `priority` and `log`. */
};

/* Returns once the stored resources are in force. Stored claims carry on. The caller closes it.
 * Threads: any. It blocks, and holds the calling thread's signals back meanwhile.
 * Errors: BadRequest, Unsupported; Conflict if a service runs in that directory; NotFound without
 * the helper programs; StoreFailed or Internal if the directory cannot be used. */
BERTH_PUBLIC struct berth_service *berth_service_open(const struct berth_service_options *options,
                                                      struct berth_error **err);

/* Completes open calls as Gone, though each may have taken effect. Then it ends the sandboxes and
 * waits for that, stops every actor, and frees the service. Claims and their files stay, for the
 * next. NULL is fine.
 * Threads: any but its own. It blocks. No other thread's call on it may be under way or follow.
 * Errors: BadRequest on one of its own threads. It then stays open. */
BERTH_PUBLIC int berth_service_close(struct berth_service *service, struct berth_error **err);

/* The system that it runs in, where your own actors may live too. Their names never clash with the
 * service's: logs and `berth actors` show their kinds as own.KIND. It closes with the service.
 * Threads: any. */
BERTH_PUBLIC struct berth_system *berth_service_system(struct berth_service *service);

/* Calls. Each is the HTTP route of its name, as the service's owner, and has that route's errors.
 *
 * With `done`, a call never blocks. If it returns 0, `done` is called exactly once with the
 * outcome, perhaps before the call has returned. If it returns -1, nothing was begun, and `done` is
 * not called: the reason is BadRequest, Unsupported, TooLarge, or Gone once the service is closing.
 *
 * With NULL for `done`, it waits, and returns whether it succeeded, but shows no claim. On the
 * service's own threads that is refused as BadRequest. */

/* Is lent either `err` or `claim`, which is NULL after an apply. It may make further calls. */
typedef void berth_done_fn(void *context, const struct berth_claim *claim,
                           const struct berth_error *err);

/* Applies all the resources in a YAML or JSON text, or none, and is done once they are in force.
 * Threads: any.
 * Errors: BadRequest, with the line and the field; TooLarge; StoreFailed; Timeout; Overloaded;
 * Gone. */
BERTH_PUBLIC int berth_service_apply(struct berth_service *service, const char *resources,
                                     berth_done_fn *done, void *context, struct berth_error **err);

struct berth_request {
    size_t struct_size;
    const char *session;
    const char *handle;         /* SANDBOX/INSTANCE */
    const char *runtime;        /* NULL means "default". */
    const char *namespace_name; /* The same. */
};

/* Makes the handle's claim if it has none. It is done when that is Bound, or else after `wait_ms`,
 * when the claim stays in line: look at its phase. Without `done` that is a Timeout, unless
 * `wait_ms` is 0, which only joins the line.
 * Threads: any.
 * Errors: BadRequest, UnknownRuntime, UnknownSandbox, SandboxesDisabled, MaxPerSession,
 * MaxInstances, ConnectionsNotGranted, ClaimFailed, Timeout, Overloaded, Gone. */
BERTH_PUBLIC int berth_service_acquire(struct berth_service *service,
                                       const struct berth_request *request, uint32_t wait_ms,
                                       berth_done_fn *done, void *context,
                                       struct berth_error **err);

/* Counts as a use, which puts off the runtime's idle timeout. It never makes a claim.
 * Threads: any.
 * Errors: BadRequest, UnknownRuntime, UnknownClaim, ClaimFailed, Overloaded, Gone. */
BERTH_PUBLIC int berth_service_renew(struct berth_service *service,
                                     const struct berth_request *request, berth_done_fn *done,
                                     void *context, struct berth_error **err);

/* Publishes the workspace as it is now. The sandbox runs on.
 * Threads: any.
 * Errors: BadRequest, UnknownRuntime, UnknownClaim, SyncFailed, Overloaded, Gone. */
BERTH_PUBLIC int berth_service_promote(struct berth_service *service,
                                       const struct berth_request *request, berth_done_fn *done,
                                       void *context, struct berth_error **err);

/* Ends the sandbox and publishes the workspace. It is done when the claim is gone.
 * Threads: any.
 * Errors: as for berth_service_promote. */
BERTH_PUBLIC int berth_service_release(struct berth_service *service,
                                       const struct berth_request *request, berth_done_fn *done,
                                       void *context, struct berth_error **err);

#endif

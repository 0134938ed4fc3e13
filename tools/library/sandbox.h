/* A sandbox of one of a program's launchers.
 *
 * The program reads it and reports on it from any thread. Its reports go to the warden, an actor on
 * the thread of the launchers' driver, which alone changes it and calls the program's launcher. */
#pragma once

#include "tools/library/claim.h"
#include "tools/library/service.h"

struct berth_sandbox {
    /* Fixed before the program sees it. */
    const struct adapter *adapter;
    struct berth_claim claim;
    const struct sandbox_class *class;
    char *name, *workspace, *class_json;
    struct strlist command, environment;

    /* The warden's. */
    struct list_node link;
    struct launcher_sandbox *inner;
    enum {
        SANDBOX_HELD, /* Until the service is open. */
        SANDBOX_STARTING,
        SANDBOX_READY,
        SANDBOX_ENDING
    } phase;
    void *launched;
    bool unwanted;              /* The driver has asked for its end. */
    struct berth_error failure; /* Otherwise, why it ends; or nothing, if the service closes. */
};

static inline bool sandbox_can(const struct berth_sandbox *sandbox, enum berth_capability what)
{
    return (sandbox->adapter->given.capabilities & what) != 0;
}

struct sandbox_news {
    struct message head;
    struct berth_sandbox *sandbox;
    struct addresses addresses;
    struct buf text; /* Why it failed, or what it printed. */
};
extern const struct message_type sandbox_ready_type, sandbox_failed_type, sandbox_printed_type,
    sandbox_destroyed_type;

/* sandbox.c */
struct berth_sandbox *sandbox_new(struct launcher_sandbox *inner);
void sandbox_free(struct berth_sandbox *sandbox);

/* warden.c: the operations of every adapter. The first alone opens and closes. */
void *warden_open(struct actor *driver, const struct launcher_env *env);
void warden_close(void *state);
void warden_launch(void *state, struct launcher_sandbox *inner);
void warden_destroy(void *state, struct launcher_sandbox *inner);

/* After a change of stage. Starts the sandboxes that were held; or ends them all, and waits. */
void warden_catch_up(struct berth_service *service);

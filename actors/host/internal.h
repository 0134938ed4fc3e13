/* What the files of the fleet and its hosts share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "actors/host/fleet.h"
#include "actors/launcher/providers/provider.h"
#include "proto/resource/host.h"
#include "runtime/base/map.h"

struct remote_launcher {
    struct launcher launcher;
    const struct provider *provider;
    struct fleet *fleet;
};

struct fleet {
    char *public_url, *public_ca;
    const struct launcher **launchers;
    struct remote_launcher *remotes;

    /* From `open` to `close`. */
    struct actor *driver;
    const struct launcher_env *env;
    struct actor_ref store;
    struct actor_timer reload;
    bool loaded;      /* Until then no host does anything. */
    struct map hosts; /* By lineage. */
};

struct host;

typedef int errand_work(struct host *host, struct berth_error *err);
typedef void errand_finish(struct host *host, const struct berth_error *err); /* NULL: success. */

/* Blocking work, on a thread of its own. The actor leaves alone what `work` uses. */
struct errand {
    struct host *host;
    errand_work *work;
    errand_finish *finish;
    struct provider_call *call; /* Either this is what cancels it... */
    int socket;                 /* ...or this is. The errand owns it. */
    int64_t deadline_ms;
    bool busy, threaded;
    pthread_t thread;
    atomic_bool over;
    struct berth_error err;
};

/* What a claim asked for. */
struct order {
    const struct provider *provider;
    const struct sandbox_class *class;
    char *repo;
    json_t *note; /* The job. */
};

enum host_phase {
    HOST_VACANT,
    HOST_NAMED,       /* The sandbox has a name, by which it can be terminated. */
    HOST_PROVISIONED, /* It exists, and has a token. */
    HOST_BOOTING,     /* berth-host was started; the work is not yet there. */
    HOST_RUNNING,
    HOST_DRAINING, /* The work is fetched for the last time. */
    HOST_PHASE_COUNT
};

enum host_state {
    HOST_STATE_UNKNOWN,
    HOST_STATE_READY,
    HOST_STATE_ENDED
};

/* The way between callers and berth-host. */
struct line {
    struct listener *door; /* Where the API passes tunnels in. */
    unsigned door_failures;
    int64_t door_retry_ms;
    struct tunnel *tunnel;
    int64_t down_since_ms;
    bool gone; /* The provider has said so, since the tunnel last came or went. */
    struct stream *log;
    struct list ports;
    bool told_job, told_run; /* In this tunnel. */
    enum host_state state;   /* As berth-host last gave it. */
    struct berth_error end;  /* Why it has ended. */
};

struct host {
    struct fleet *fleet;
    char *lineage;
    struct actor_system *system;
    struct actor_ref ref;
    struct actor *self; /* NULL until it has started. */
    struct actor_timer timer;
    int64_t wake_ms;

    /* What is wanted. */
    struct launcher_sandbox *sandbox; /* NULL while no claim holds it. */
    bool taken;                       /* `order` is that one's. */
    bool destroying, clearing;
    struct berth_error failure; /* It cannot go on, and will say so once it is vacant. */
    struct reply_to fetcher;
    struct order order;

    /* What is known. */
    struct host_record record;
    enum host_phase phase;
    bool recorded; /* The store should hold the record. */
    bool asking;   /* A request to the store is under way. */
    uint64_t edits, stored_edits, writing_edits;
    int64_t ask_at_ms, claim_read_ms;
    bool claim_stands, claim_over;
    bool preparing;
    bool announced; /* Its claim has been told that it is ready. */
    int64_t began_ms, keep_alive_ms;

    struct errand operation;
    const struct provider *provider; /* Of the operation. */
    struct provider_sandbox remote;
    char *token;
    size_t swept; /* Leftovers that this round has tried. */
    int64_t sweep_ms, doubt_ends_ms;
    unsigned sweeps;

    struct line line;
    struct errand transfer;
    struct {
        char *directory;
        int64_t size_limit;
        bool last, keeps_old;
        struct reply_to fetcher;
    } cargo; /* Of the transfer. */
    unsigned transfer_failures;
    int64_t transfer_ms;
};

/* host.c */
struct host *host_spawn(struct fleet *fleet, const char *lineage);
void host_load(struct host *host, const struct object *object);
void host_wake(const struct host *host); /* From any thread. */
void host_advance(struct host *host);
/* Whether that time has come. If not, the host will be woken then. */
bool host_is_due(struct host *host, int64_t at_ms);

/* life.c */
bool life_step(struct host *host); /* Returns whether there may be more to do now. */
bool life_is_wanted(const struct host *host);
/* Gives the sandbox up, with whatever is in it. */
void life_abandon(struct host *host);
/* The same for good, unless no claim is waiting. */
void life_fail(struct host *host, const struct berth_error *cause);

/* errand.c */
void errand_start(struct host *host, struct errand *errand, int64_t patience_ms);
/* In place of that: it ends at once as Overloaded, for want of what `lacking` names. */
void errand_refuse(struct host *host, struct errand *errand, const char *lacking, int error);
/* Starts the host's `operation`: work that calls its provider. */
void errand_operate(struct host *host, errand_work *work, errand_finish *finish,
                    int64_t patience_ms);
void errand_cancel(struct errand *errand);
void errand_collect(struct errand *errand); /* Finishes it if it is over; cancels it if late. */
void errand_drop(struct errand *errand);    /* Blocks until it is over, and does not finish it. */

/* order.c */
int order_check(const struct launcher *launcher, const struct sandbox_class *class,
                struct conditions *notes, struct berth_error *err);
const struct provider *order_provider(const struct launcher_sandbox *sandbox);
void order_take(struct host *host);
void order_free(struct order *order);
/* `allowed` has room for two, which the caller frees. */
struct provider_plan order_plan(const struct order *order, const char *url,
                                struct endpoint *allowed);
int64_t order_lifetime_s(const struct order *order); /* 0 for no limit. */

/* launch.c */
void launch_prepare(struct host *host);
void launch_provision(struct host *host);
void launch_start(struct host *host);

/* upkeep.c */
/* Makes the operation one on that sandbox. Its memo is empty. */
void upkeep_aim(struct host *host, const struct host_sandbox *sandbox);
void upkeep_forget(struct host *host);
/* Each starts an operation, if one is due, and returns whether it did. */
bool upkeep_sweep(struct host *host);
bool upkeep_keep_alive(struct host *host);

/* line.c */
char *line_directory(const struct launcher_env *env);
int line_open_door(struct host *host, struct berth_error *err);
/* For an earlier service's sandbox: opens the door if it is shut, trying until that works. */
void line_reopen_door(struct host *host);
int line_open_ports(struct host *host, struct berth_error *err);
void line_greet(struct host *host);
void line_announce(struct host *host);
void line_close_ports(struct host *host);
void line_close(struct host *host);
/* Whether the tunnel is down for good, or has been for too long while the door was open. */
bool line_is_lost(struct host *host);

/* transfer.c */
void transfer_put(struct host *host);
void transfer_get(struct host *host);
/* Tells whoever is waiting for the work that what has not come is lost. */
void transfer_lose(struct host *host, const char *why);

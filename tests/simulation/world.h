/* One simulated history: the real control plane and SQLite store, between callers, sandboxes and a
 * disk that are models. The world outlives the crashes of the service in it. */
#pragma once

#include "actors/agent/call.h"
#include "actors/reconciler/reconciler.h"
#include "actors/store/sqlite.h"
#include "runtime/actor/sim.h"
#include "runtime/base/map.h"
#include "runtime/base/random.h"

/* The second runtime is deleted now and then, which ends its claims with no sync-back. */
#define STEADY_RUNTIME "steady"
#define PASSING_RUNTIME "passing"

enum {
    FILE_LIMIT = 64
};

/* A set of files. Each is written once in a history. */
typedef uint64_t files;

/* What the history has seen of one claim. */
struct known {
    struct claim_record stored; /* As last committed. */
    bool gone, failed;
    int64_t failed_ms;
    int64_t acknowledged_use_ms;
    files written;
};

struct fake_sandbox {
    struct list_node link;
    struct launcher_sandbox *sandbox;
    struct actor_timer timer;
    const struct berth_error *fate;
    bool ready;
};

/* How often the interesting things happened, so that a run can show that it reached them. */
struct tally {
    unsigned long bound, queued, refused, replaced, reaped, released, crashes, files, sync_failures;
    unsigned long adopted;
};

struct world {
    uint64_t digest; /* Of the systems that have crashed. */
    struct rng rng;
    bool verbose, calm; /* A calm world has no faults. */
    char *violation;    /* The first. */
    struct tally *tally;

    int64_t max_concurrent, max_per_session, max_instances, idle_ms;
    uint32_t sessions, warm;
    unsigned bad_launches; /* Percent. */
    bool edits_class;      /* Which allows further replacements, so only some histories do it. */

    struct sqlite_store *store;
    struct actor_system *system;
    struct actor_ref reconciler;
    struct plane plane;
    struct actor *caller, *driver;
    struct list calls;
    struct list sandboxes;

    struct map claims;      /* By uid, to `struct known`; it keeps those that are gone. */
    struct map directories; /* To `struct directory`. */
    struct map results;     /* The same. */
    files set_aside, written, written_in_passing;
    unsigned file_count;
};

struct directory {
    files files;
    struct actor_ref owner;
};

/* history.c. Returns what went wrong, for the caller to free, or NULL. */
char *history_run(uint64_t seed, bool verbose, struct tally *tally, uint64_t *digest);
bool world_chance(struct world *world, unsigned percent); /* Never, when it is calm. */
void world_say(const struct world *world, const char *format, ...) PRINTF(2, 3);
void world_require(struct world *world, bool holds, const char *format, ...) PRINTF(3, 4);

/* callers.c */
void callers_spawn(struct world *world);
void callers_ask(struct world *world, enum sandbox_verb verb, const struct sandbox_key *key,
                 int64_t wait_ms);

/* sandboxes.c */
extern const struct launcher fake_launcher;
const struct fake_sandbox *sandboxes_find(const struct world *world, const char *directory);
size_t sandboxes_count_warm(const struct world *world);
void sandboxes_kill_one(struct world *world);

/* disk.c */
struct actor_ref disk_spawn(struct world *world);
void disk_overfill_one(struct world *world);
files disk_files(const struct map *directories);

/* invariants.c. It sees each commit of the world that it was last given, and may make one fail. */
void invariants_watch(struct world *world);
void invariants_check_use(struct world *world, const struct known *claim);

/* berth-bench churn: how fast claims come and go, and what it costs to hold many. */
#include <sqlite3.h>
#include <stdlib.h>

#include "bench/command.h"
#include "bench/crowd.h"
#include "bench/subject.h"
#include "runtime/base/text.h"

enum {
    KIB = 1024,
    MICROSECONDS = 1000000,
    HOLLOW_FACTOR = 5, /* A turn with no sandboxes is this much longer, to last about as long. */
    FEWER_FACTOR = 10,
    MOST_RESTARTS = 3,
    RESTARTS_SECONDS = 60, /* After which no further one begins. */
    WAL_PAGES = 1000,      /* What SQLite's log grows to before it starts again from the top. */
};

/* A hollow service and the claims that it holds. */
struct holding {
    struct subject subject;
    size_t count;
    char **uids;
    char *label;
};

static void cycle_sandbox(void *group, struct caller *caller, size_t number)
{
    AUTO(claim_grant_free) struct claim_grant grant = caller_acquire(caller, group, number);
    caller_bash(caller, &grant, number);
    caller_release(caller, group, number);
}

static void cycle_claim(void *group, struct caller *caller, size_t number)
{
    struct claim_grant grant = caller_acquire(caller, group, number);
    claim_grant_free(&grant);
    caller_release(caller, group, number);
}

static void cycle_bwrap(void *context UNUSED, struct caller *caller UNUSED, size_t number UNUSED)
{
    command_time((char *[]){BARE_BWRAP, "true", NULL});
}

/* Cycles a second, in sessions that no other round has used. */
static double churn(const struct subject *subject, size_t round, size_t count, crowd_job_fn *cycle)
{
    AUTO(mem_free) char *group = mem_format("round-%zu", round);
    return crowd_run(subject->address, count, cycle, group);
}

void bench_sandbox_churn(struct bench *bench)
{
    const struct sizes *sizes = &bench->sizes;
    struct comparison rate = {
        .id = "sandbox-churn",
        .unit = "per second",
        .kind = TARGET_RATIO_AT_LEAST,
        .target = 0.4,
        .berth.name = "berth",
        .peers = {{.name = "bwrap"}},
    };
    struct subject subject = subject_start_real(bench);
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Churning sandboxes: round %zu of %zu", round, sizes->rounds);
        series_add(&rate.berth, churn(&subject, round, sizes->count, cycle_sandbox));
        bench_pause();
        series_add(&rate.peers[0], crowd_run(NULL, sizes->count, cycle_bwrap, NULL));
        bench_pause();
    }
    subject_stop(&subject);
    report_add(&bench->report, &rate,
               "Acquire, Bash call and release of real sandboxes, %d callers", CROWD_SIZE);
}

/* The floor for the control plane: a table, and the statement that commits one row about the size
 * of a claim. It stays open between rounds, as the service's store does. */
struct floor {
    sqlite3 *db;
    sqlite3_stmt *insert;
};

static struct floor floor_open(void)
{
    static const char setup[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                                "CREATE TABLE rows (id INTEGER PRIMARY KEY, body)";
    struct floor floor;
    if (sqlite3_open("floor.db", &floor.db) != SQLITE_OK ||
        sqlite3_exec(floor.db, setup, NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(floor.db, "INSERT INTO rows (body) VALUES (zeroblob(512))", -1,
                           &floor.insert, NULL) != SQLITE_OK)
        bench_fail("SQLite: %s", sqlite3_errmsg(floor.db));
    return floor;
}

static void floor_close(struct floor *floor)
{
    sqlite3_finalize(floor->insert);
    sqlite3_close(floor->db);
}

/* Commits a second. */
static double commit_rows(const struct floor *floor, size_t count)
{
    double began = bench_seconds();
    for (size_t i = 0; i < count; i++) {
        if (sqlite3_step(floor->insert) != SQLITE_DONE || sqlite3_changes(floor->db) != 1)
            bench_fail("SQLite: %s", sqlite3_errmsg(floor->db));
        sqlite3_reset(floor->insert);
    }
    return (double)count / (bench_seconds() - began);
}

void bench_control_plane_churn(struct bench *bench)
{
    size_t count = bench->sizes.count * HOLLOW_FACTOR;
    struct comparison rate = {
        .id = "control-plane-churn",
        .unit = "per second",
        .kind = TARGET_RATIO_AT_LEAST,
        .target = 1,
        .berth.name = "berth",
        .peers = {{.name = "SQLite commits"}},
    };
    struct subject subject = subject_start_hollow("hollow");
    AUTO(floor_close) struct floor floor = floor_open();
    /* Neither is timed while its log still grows, which makes each flush dearer. */
    size_t warm_up = count < WAL_PAGES ? count : WAL_PAGES;
    churn(&subject, 0, warm_up, cycle_claim);
    commit_rows(&floor, warm_up);
    for (size_t round = 1; round <= bench->sizes.rounds; round++) {
        bench_progress("Churning claims: round %zu of %zu", round, bench->sizes.rounds);
        series_add(&rate.berth, churn(&subject, round, count, cycle_claim));
        bench_pause();
        series_add(&rate.peers[0], commit_rows(&floor, count));
    }
    subject_stop(&subject);
    report_add(&bench->report, &rate, "Acquire and release, control plane alone, %d callers",
               CROWD_SIZE);
}

/* Makes a claim, or checks that it is still the one that was made. */
static void hold_claim(void *context, struct caller *caller, size_t number)
{
    struct holding *holding = context;
    AUTO(claim_grant_free) struct claim_grant grant = caller_acquire(caller, "held", number);
    if (holding->uids[number] == NULL)
        holding->uids[number] = mem_take(&grant.uid);
    else if (!text_equal(holding->uids[number], grant.uid))
        bench_fail("the claim %s did not survive a restart", grant.claim);
}

/* Adds what a claim weighs to `memory`. */
static void holding_start(struct holding *holding, const char *name, size_t count,
                          struct series *memory)
{
    bench_progress("Making %zu claims", count);
    *holding = (struct holding){subject_start_hollow(name), count, mem_array(count, sizeof(char *)),
                                mem_format("%zu held", count)};
    double before = subject_memory(&holding->subject).bytes;
    crowd_run(holding->subject.address, count, hold_claim, holding);
    memory->name = holding->label;
    series_add(memory, (subject_memory(&holding->subject).bytes - before) / (double)count / KIB);
}

static void holding_stop(struct holding *holding)
{
    if (holding->uids == NULL)
        return;
    subject_stop(&holding->subject);
    for (size_t i = 0; i < holding->count; i++)
        free(holding->uids[i]);
    free(holding->uids);
    free(holding->label);
}

/* Microseconds for each claim, from the new process's start until the newest claim is Bound. */
static double time_restart(struct holding *holding)
{
    subject_kill(&holding->subject);
    double began = bench_seconds();
    subject_revive(&holding->subject);
    AUTO(caller_close) struct caller *caller = caller_open(holding->subject.address);
    hold_claim(holding, caller, holding->count - 1);
    double seconds = bench_seconds() - began;

    crowd_run(holding->subject.address, holding->count, hold_claim, holding);
    return seconds * MICROSECONDS / (double)holding->count;
}

static struct comparison compare_holdings(const char *id, const struct holding *many,
                                          const struct holding *few)
{
    return (struct comparison){.id = id,
                               .unit = "microseconds",
                               .kind = TARGET_RATIO_AT_MOST,
                               .target = 1.5,
                               .berth.name = many->label,
                               .peers = {{.name = few->label}}};
}

static void measure_cost(struct bench *bench, const struct holding *many, const struct holding *few)
{
    const struct sizes *sizes = &bench->sizes;
    struct comparison cost = compare_holdings("held-cost", many, few);
    size_t count = sizes->count * HOLLOW_FACTOR;
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Churning beside held claims: round %zu of %zu", round, sizes->rounds);
        series_add(&cost.berth, MICROSECONDS / churn(&many->subject, round, count, cycle_claim));
        series_add(&cost.peers[0], MICROSECONDS / churn(&few->subject, round, count, cycle_claim));
    }
    report_add(&bench->report, &cost, "An acquire and a release, %s", many->label);
}

static void measure_restarts(struct bench *bench, struct holding *many, struct holding *few)
{
    struct comparison restart = compare_holdings("held-restart", many, few);
    double began = bench_seconds();
    for (size_t round = 1; round <= bench->sizes.rounds && round <= MOST_RESTARTS; round++) {
        bench_progress("Restarting: round %zu", round);
        series_add(&restart.berth, time_restart(many));
        series_add(&restart.peers[0], time_restart(few));
        if (bench_seconds() - began > RESTARTS_SECONDS)
            break;
    }
    report_add(&bench->report, &restart, "Restart after kill -9, for each claim, %s", many->label);
}

void bench_holdings(struct bench *bench)
{
    size_t alive = bench->sizes.alive;
    struct comparison memory = {
        .id = "held-memory",
        .unit = "KiB",
        .kind = TARGET_AT_MOST,
        .target = 4,
    };
    AUTO(holding_stop) struct holding many = {0};
    AUTO(holding_stop) struct holding few = {0};
    holding_start(&many, "many", alive, &memory.berth);
    holding_start(&few, "few", alive / FEWER_FACTOR, &memory.peers[0]);
    report_add(&bench->report, &memory, "The service's memory for each claim, %s", many.label);
    if (report_wants(&bench->report, "held-cost"))
        measure_cost(bench, &many, &few);
    if (report_wants(&bench->report, "held-restart"))
        measure_restarts(bench, &many, &few);
}

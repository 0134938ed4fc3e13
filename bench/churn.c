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

static void measure_sandboxes(struct bench *bench)
{
    const struct sizes *sizes = &bench->sizes;
    struct comparison rate = {"sandbox-churn",       "per second",
                              TARGET_RATIO_AT_LEAST, 0.4,
                              .berth.name = "berth", .peers = {{.name = "bwrap"}}};
    struct subject subject = subject_start_real(bench);
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Churning sandboxes: round %zu of %zu", round, sizes->rounds);
        series_add(&rate.berth, churn(&subject, round, sizes->count, cycle_sandbox));
        series_add(&rate.peers[0], crowd_run(NULL, sizes->count, cycle_bwrap, NULL));
    }
    subject_stop(&subject);
    report_add(&bench->report, &rate,
               "Acquire, Bash call and release of real sandboxes, %d callers", CROWD_SIZE);
}

/* Commits a second, each of one row about the size of a claim. */
static double commit_rows(size_t count)
{
    static const char setup[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                                "CREATE TABLE IF NOT EXISTS rows (id INTEGER PRIMARY KEY, body)";
    sqlite3 *db;
    sqlite3_stmt *insert;
    if (sqlite3_open("floor.db", &db) != SQLITE_OK ||
        sqlite3_exec(db, setup, NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(db, "INSERT INTO rows (body) VALUES (zeroblob(512))", -1, &insert,
                           NULL) != SQLITE_OK)
        bench_fail("SQLite: %s", sqlite3_errmsg(db));

    double began = bench_seconds();
    for (size_t i = 0; i < count; i++) {
        if (sqlite3_step(insert) != SQLITE_DONE || sqlite3_changes(db) != 1)
            bench_fail("SQLite: %s", sqlite3_errmsg(db));
        sqlite3_reset(insert);
    }
    double seconds = bench_seconds() - began;
    sqlite3_finalize(insert);
    sqlite3_close(db);
    return (double)count / seconds;
}

static void measure_control_plane(struct bench *bench)
{
    size_t count = bench->sizes.count * HOLLOW_FACTOR;
    struct comparison rate = {"control-plane-churn", "per second",
                              TARGET_RATIO_AT_LEAST, 1,
                              .berth.name = "berth", .peers = {{.name = "SQLite commits"}}};
    struct subject subject = subject_start_hollow("hollow");
    for (size_t round = 1; round <= bench->sizes.rounds; round++) {
        bench_progress("Churning claims: round %zu of %zu", round, bench->sizes.rounds);
        series_add(&rate.berth, churn(&subject, round, count, cycle_claim));
        series_add(&rate.peers[0], commit_rows(count));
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

static void measure_holdings(struct bench *bench)
{
    const struct sizes *sizes = &bench->sizes;
    struct comparison memory = {"held-memory", "KiB", TARGET_AT_MOST, .target = 4};
    AUTO(holding_stop) struct holding many = {0};
    AUTO(holding_stop) struct holding few = {0};
    holding_start(&many, "many", sizes->alive, &memory.berth);
    holding_start(&few, "few", sizes->alive / FEWER_FACTOR, &memory.peers[0]);
    report_add(&bench->report, &memory, "The service's memory for each claim held");

    struct comparison cost = {
        "held-cost", "microseconds",           TARGET_RATIO_AT_MOST,
        1.5,         .berth.name = many.label, .peers = {{.name = few.label}}};
    struct comparison restart = cost;
    restart.id = "held-restart";
    size_t count = sizes->count * HOLLOW_FACTOR;
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Churning beside held claims: round %zu of %zu", round, sizes->rounds);
        series_add(&cost.berth, MICROSECONDS / churn(&many.subject, round, count, cycle_claim));
        series_add(&cost.peers[0], MICROSECONDS / churn(&few.subject, round, count, cycle_claim));
    }
    report_add(&bench->report, &cost, "Cost of an acquire and release while other claims are held");

    for (size_t round = 1; round <= sizes->rounds && round <= MOST_RESTARTS; round++) {
        bench_progress("Restarting: round %zu", round);
        series_add(&restart.berth, time_restart(&many));
        series_add(&restart.peers[0], time_restart(&few));
    }
    report_add(&bench->report, &restart, "Restart after kill -9, for each claim held");
}

void bench_churn(struct bench *bench)
{
    measure_sandboxes(bench);
    measure_control_plane(bench);
    measure_holdings(bench);
}

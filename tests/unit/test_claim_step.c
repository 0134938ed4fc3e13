/* The claim's lifecycle, as scripts of events and the effects that each must have. */
#include "tests/support/test.h"

#include "actors/claim/step.h"
#include "proto/reasons.h"

enum {
    IDLE_MS = 10000,
    STARTUP_MS = 30000
};

enum effect {
    WRITE = 1 << 0,
    PREPARE = 1 << 1,
    LAUNCH = 1 << 2,
    STOP = 1 << 3,
    SYNC = 1 << 4,
    DISCARD = 1 << 5,
    REMOVE = 1 << 6,
    IF_EMPTY = 1 << 7,
};

static const struct berth_error exited = {BERTH_REASON_SANDBOX_EXITED, "it exited with 1"};
static const struct berth_error broken = {BERTH_REASON_LAUNCH_FAILED, "no such command"};
static const struct berth_error waiting = {BERTH_REASON_NOT_READY, "no node has room"};

struct beat {
    int64_t at_ms;
    enum claim_msg msg;
    enum claim_phase phase; /* Afterwards. */
    unsigned effects;
    const struct berth_error *cause;
};

#define BEAT(at, msg, phase, effects)                                                              \
    {                                                                                              \
        at, CLAIM_MSG_##msg, CLAIM_##phase, effects, NULL                                          \
    }
#define FAULT(at, msg, phase, effects, cause)                                                      \
    {                                                                                              \
        at, CLAIM_MSG_##msg, CLAIM_##phase, effects, &(cause)                                      \
    }
#define STARTING                                                                                   \
    BEAT(1, CREATED, QUEUED, WRITE), BEAT(1, ADMITTED, PROVISIONING, WRITE),                       \
        BEAT(1, STORED, PROVISIONING, PREPARE), BEAT(1, PREPARED, PROVISIONING, LAUNCH)
#define BOUND STARTING, BEAT(1, READY, BOUND, WRITE), BEAT(1, STORED, BOUND, 0)
#define BROKEN STARTING, FAULT(1, ENDED, FAILED, WRITE, broken), BEAT(1, STORED, FAILED, 0)
#define DEFERRED                                                                                   \
    BEAT(1, CREATED, QUEUED, WRITE), BEAT(1, ADMITTED, PROVISIONING, PREPARE),                     \
        BEAT(1, PREPARED, PROVISIONING, LAUNCH)
#define BOUND_AT_ONCE DEFERRED, BEAT(1, READY, BOUND, WRITE), BEAT(1, STORED, BOUND, 0)

static const struct script {
    const char *name;
    struct beat beats[20];
    const char *reason; /* At the end. */
    bool session, replacement, mounted, outlives, defers;
} scripts[] = {
    {"a release syncs only once the sandbox is gone and Reaping is stored",
     {BOUND, BEAT(2, RELEASE, REAPING, WRITE | STOP), BEAT(2, ENDED, REAPING, WRITE),
      BEAT(2, STORED, REAPING, SYNC | DISCARD), BEAT(2, RELEASE, REAPING, 0),
      BEAT(2, SYNCED, REAPING, REMOVE)},
     .reason = CLAIM_REASON_RELEASED},
    {"renewals are stored once in half the idle timeout",
     {BOUND, BEAT(5001, RENEW, BOUND, 0), BEAT(5002, RENEW, BOUND, WRITE),
      BEAT(5002, STORED, BOUND, 0), BEAT(10002, RENEW, BOUND, 0)},
     .reason = NULL},
    {"a renewal that needed no write still counts",
     {BOUND, BEAT(4000, RENEW, BOUND, 0), BEAT(13999, IDLE_CHECK, BOUND, 0),
      BEAT(14000, IDLE_CHECK, REAPING, WRITE | STOP)},
     .reason = CLAIM_REASON_IDLE},
    {"after a restart the latest possible use is assumed",
     {BOUND, BEAT(15000, LOADED, PROVISIONING, WRITE | PREPARE)},
     .reason = CLAIM_REASON_RESTARTED},
    {"a claim that fell due while the service was down starts no sandbox",
     {BOUND, BEAT(15001, LOADED, REAPING, WRITE | STOP)},
     .reason = CLAIM_REASON_IDLE},
    {"a reap keeps a session's directory",
     {BOUND, BEAT(10001, IDLE_CHECK, REAPING, WRITE | STOP), BEAT(10001, STORED, REAPING, 0),
      BEAT(10001, ENDED, REAPING, SYNC)},
     .reason = CLAIM_REASON_IDLE,
     .session = true},
    {"a queued claim waits ten minutes unasked",
     {BEAT(1, CREATED, QUEUED, WRITE), BEAT(1, STORED, QUEUED, 0),
      BEAT(600000, IDLE_CHECK, QUEUED, 0), BEAT(600001, IDLE_CHECK, REAPING, WRITE),
      BEAT(600001, STORED, REAPING, REMOVE)},
     .reason = CLAIM_REASON_IDLE},
    {"provisioning fails at its deadline and not before",
     {STARTING, BEAT(30000, TIMER, PROVISIONING, 0), BEAT(30001, TIMER, FAILED, WRITE | STOP),
      BEAT(30002, READY, FAILED, WRITE)},
     .reason = BERTH_REASON_LAUNCH_TIMEOUT},
    {"a sandbox that dies starts again on its directory",
     {BOUND, FAULT(9, ENDED, PROVISIONING, WRITE | LAUNCH, exited), BEAT(9, READY, BOUND, WRITE)},
     .reason = NULL},
    {"one that keeps dying fails the claim",
     {STARTING, FAULT(1, ENDED, PROVISIONING, WRITE | LAUNCH, exited),
      FAULT(1, ENDED, PROVISIONING, WRITE, exited), BEAT(1000, TIMER, PROVISIONING, WRITE | LAUNCH),
      FAULT(1000, ENDED, PROVISIONING, WRITE, exited),
      BEAT(2000, TIMER, PROVISIONING, WRITE | LAUNCH),
      FAULT(2000, ENDED, PROVISIONING, WRITE, exited),
      BEAT(3000, TIMER, PROVISIONING, WRITE | LAUNCH), FAULT(3000, ENDED, FAILED, WRITE, exited)},
     .reason = BERTH_REASON_CRASH_LOOP},
    {"an acquire replaces a failed claim, and a renewal does not",
     {BROKEN, BEAT(2, RENEW, FAILED, 0), BEAT(2, ACQUIRE, REAPING, WRITE)},
     .reason = CLAIM_REASON_REPLACED},
    {"a failed replacement stands for a minute",
     {BROKEN, BEAT(60000, ACQUIRE, FAILED, WRITE), BEAT(60001, ACQUIRE, REAPING, WRITE)},
     .reason = CLAIM_REASON_REPLACED,
     .replacement = true},
    {"a failed sync keeps the claim and is tried again",
     {BROKEN, BEAT(2, RELEASE, REAPING, WRITE), BEAT(2, STORED, REAPING, SYNC | DISCARD),
      FAULT(2, SYNC_FAILED, REAPING, WRITE, broken), BEAT(2, STORED, REAPING, 0),
      BEAT(502, TIMER, REAPING, SYNC | DISCARD), BEAT(502, SYNCED, REAPING, WRITE),
      BEAT(502, STORED, REAPING, REMOVE)},
     .reason = CLAIM_REASON_RELEASED},
    {"a promote during a sync gets a sync of its own",
     {BOUND, BEAT(2, PROMOTE, BOUND, SYNC), BEAT(2, PROMOTE, BOUND, 0),
      BEAT(2, SYNCED, BOUND, SYNC), BEAT(2, SYNCED, BOUND, 0)},
     .reason = NULL},
    {"a mounted directory is neither prepared nor synced",
     {BEAT(1, CREATED, QUEUED, WRITE), BEAT(1, ADMITTED, PROVISIONING, WRITE),
      BEAT(1, STORED, PROVISIONING, LAUNCH), BEAT(1, RELEASE, REAPING, WRITE | STOP),
      BEAT(1, STORED, REAPING, 0), BEAT(1, ENDED, REAPING, REMOVE)},
     .reason = CLAIM_REASON_RELEASED,
     .mounted = true},
    {"a sandbox that outlived the service is adopted without a write",
     {BOUND, BEAT(2, LOADED, BOUND, PREPARE), BEAT(2, PREPARED, BOUND, LAUNCH),
      BEAT(2, READY, BOUND, 0), BEAT(3, READY, BOUND, 0)},
     .outlives = true},
    {"a sandbox that was lost while no service ran unbinds its claim",
     {BOUND, BEAT(2, LOADED, BOUND, PREPARE), BEAT(2, PREPARED, BOUND, LAUNCH),
      FAULT(2, UNREADY, PROVISIONING, WRITE, waiting), BEAT(2, STORED, PROVISIONING, 0),
      FAULT(2, UNREADY, PROVISIONING, 0, waiting), BEAT(3, READY, BOUND, WRITE)},
     .outlives = true},
    {"a sandbox that its launcher restarts is not launched again, and is stopped in the end",
     {BOUND, FAULT(2, UNREADY, PROVISIONING, WRITE, exited), BEAT(2, READY, BOUND, WRITE),
      FAULT(2, UNREADY, PROVISIONING, WRITE, exited),
      FAULT(2, UNREADY, PROVISIONING, WRITE, exited),
      FAULT(2, UNREADY, PROVISIONING, WRITE, exited),
      FAULT(2, UNREADY, FAILED, WRITE | STOP, exited)},
     .reason = BERTH_REASON_CRASH_LOOP},
    {"a sandbox that can never be ready fails its claim before it has ended",
     {STARTING, FAULT(1, UNREADY, FAILED, WRITE | STOP, broken), BEAT(1, READY, FAILED, WRITE)},
     .reason = BERTH_REASON_LAUNCH_FAILED},
    {"a claim with no work is written once and deleted once",
     {BOUND_AT_ONCE, BEAT(2, RELEASE, REAPING, STOP),
      BEAT(2, ENDED, REAPING, SYNC | DISCARD | IF_EMPTY), BEAT(2, SYNCED, REAPING, REMOVE)},
     .reason = CLAIM_REASON_RELEASED,
     .defers = true},
    {"work is not synced until a deferred release is stored",
     {BOUND_AT_ONCE, BEAT(2, RELEASE, REAPING, STOP),
      BEAT(2, ENDED, REAPING, SYNC | DISCARD | IF_EMPTY), BEAT(2, SYNC_DECLINED, REAPING, WRITE),
      BEAT(2, STORED, REAPING, SYNC | DISCARD)},
     .reason = CLAIM_REASON_RELEASED,
     .defers = true},
    {"a slow start is stored after a moment",
     {DEFERRED, BEAT(100, TIMER, PROVISIONING, 0), BEAT(101, TIMER, PROVISIONING, WRITE)},
     .defers = true},
    {"so is a slow stop",
     {BOUND_AT_ONCE, BEAT(2, RELEASE, REAPING, STOP), BEAT(102, TIMER, REAPING, WRITE),
      BEAT(103, ENDED, REAPING, WRITE)},
     .reason = CLAIM_REASON_RELEASED,
     .defers = true},
    {"a caller who will not wait ends a deferral",
     {DEFERRED, BEAT(2, ACQUIRE, PROVISIONING, WRITE)},
     .defers = true},
    {"a release is not deferred behind a write",
     {DEFERRED, BEAT(1, READY, BOUND, WRITE), BEAT(2, RELEASE, REAPING, WRITE | STOP)},
     .reason = CLAIM_REASON_RELEASED,
     .defers = true},
    {"a claim that the store refuses stops its sandbox and publishes nothing",
     {DEFERRED, BEAT(1, READY, BOUND, WRITE), BEAT(2, UNSTORED, REAPING, STOP),
      BEAT(9000, ENDED, REAPING, SYNC | DISCARD | IF_EMPTY),
      BEAT(9000, SYNC_DECLINED, REAPING, REMOVE)},
     .reason = CLAIM_REASON_UNSTORED,
     .defers = true},
};

static struct claim claim_for(const struct script *script)
{
    return (struct claim){
        .terms = {IDLE_MS, STARTUP_MS, .revision = "r1", .outlives = script->outlives,
                  .defers = script->defers},
        .record = {.namespace = mem_strdup("ns"),
                   .name = mem_strdup("c"),
                   .uid = mem_strdup(script->defers ? "uid" : NULL),
                   .spec = {.runtime = mem_strdup("r"),
                            .session = mem_strdup("s"),
                            .handle = mem_strdup("box/1"),
                            .workspace_ref = mem_strdup("w"),
                            .session_workspace = script->session,
                            .replaces = mem_strdup(script->replacement ? "earlier" : NULL),
                            .overrides.dir = mem_strdup(script->mounted ? "/project" : NULL)}},
    };
}

static unsigned play(struct claim *claim, const struct beat *beat)
{
    if (beat->msg == CLAIM_MSG_LOADED)
        *claim = (struct claim){claim->record, .terms = claim->terms};
    if (beat->msg == CLAIM_MSG_STORED) {
        mem_set(&claim->record.uid, "uid");
        mem_set(&claim->record.version, "1");
    }
    struct claim_event event = {beat->msg,
                                beat->at_ms,
                                .edits = claim->edits,
                                .launch = claim->launch,
                                .addresses = &(struct addresses){0},
                                .notes = &(struct conditions){0},
                                .cause = beat->cause};
    struct claim_effects e = claim_step(claim, &event);
    const bool set[] = {e.write, e.prepare, e.launch, e.stop,
                        e.sync,  e.discard, e.remove, e.if_empty};
    unsigned effects = 0;
    for (size_t i = 0; i < COUNT(set); i++)
        effects |= (unsigned)set[i] << i;
    return effects;
}

static void test_script(void **state)
{
    const struct script *script = *state;
    struct claim claim = claim_for(script);
    for (const struct beat *beat = script->beats; beat->at_ms != 0; beat++) {
        unsigned effects = play(&claim, beat);
        if (effects != beat->effects || claim.record.status.phase != beat->phase)
            fail_msg("event %td left it %s with the effects %#x", beat - script->beats,
                     claim_phase_name(claim.record.status.phase), effects);
    }
    const char *reason = claim.record.status.reason;
    assert_string_equal(reason != NULL ? reason : "", script->reason != NULL ? script->reason : "");
    claim_record_free(&claim.record);
}

static void test_a_queued_claim_waits_for_an_idle_timeout_that_is_longer(void **state UNUSED)
{
    const struct claim claim = {.terms.idle_timeout_ms = 3600 * 1000L,
                                .record.status.phase = CLAIM_QUEUED};
    assert_int_equal(claim_idle_at(&claim), claim.terms.idle_timeout_ms);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_queued_claim_waits_for_an_idle_timeout_that_is_longer)};
    return run_table(scripts, test_script) + cmocka_run_group_tests(tests, NULL, NULL);
}

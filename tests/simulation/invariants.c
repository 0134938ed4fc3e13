/* What must hold of the store after every commit. The linker routes the store's calls here. */
#include <inttypes.h>

#include "actors/claim/step.h"
#include "actors/store/sqlite/table.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tests/simulation/world.h"

typedef int table_change(struct sqlite_store *store, const struct object *object,
                         struct berth_error *err);
typedef int table_step(struct sqlite_store *store, struct berth_error *err);
typedef int table_update(struct sqlite_store *store, const struct object *like, const char *version,
                         struct berth_error *err);
table_update __real_table_set_status, __wrap_table_set_status;
table_change __real_table_put, __wrap_table_put, __real_table_delete, __wrap_table_delete;
table_step __real_table_begin, __wrap_table_begin, __real_table_commit, __wrap_table_commit;

static struct world *watched;
static struct change {
    const struct object *object;
    bool deleted;
} changes[4096];
static size_t change_count;

static void drop_changes(void)
{
    while (change_count > 0)
        object_drop(&changes[--change_count].object);
}

void invariants_watch(struct world *world)
{
    drop_changes();
    watched = world;
}

static bool same_session(const struct claim_spec *a, const struct claim_spec *b)
{
    return text_equal(a->runtime, b->runtime) && text_equal(a->session, b->session);
}

static bool is_active(const struct claim_record *claim)
{
    return claim->status.phase == CLAIM_PROVISIONING || claim->status.phase == CLAIM_BOUND;
}

static void check_session(struct world *world, const struct claim_record *claim)
{
    int64_t of_handle = 0, of_sandbox = 0, of_session = 0;
    map_each(entry, &world->claims) {
        const struct known *other = entry->value;
        const struct claim_spec *spec = &other->stored.spec;
        if (other->gone || !same_session(spec, &claim->spec))
            continue;
        bool counts = other->stored.status.phase != CLAIM_REAPING;
        of_handle += text_equal(spec->handle, claim->spec.handle);
        of_sandbox += counts && spec->handle[0] == claim->spec.handle[0];
        of_session += counts;
    }
    world_require(world, of_handle == 1, "%s shares its handle", claim->name);
    world_require(world, of_sandbox <= world->max_instances, "%s passes maxInstances", claim->name);
    world_require(world, of_session <= world->max_per_session, "%s passes maxPerSession",
                  claim->name);
}

/* Every claim that arrived before an active one was given a slot first, stored yet or not. */
static void check_slots(struct world *world, const struct claim_record *claim)
{
    int64_t active = 0, passed_over = 0;
    map_each(entry, &world->claims) {
        const struct known *known = entry->value;
        const struct claim_record *other = &known->stored;
        if (known->gone || !text_equal(other->spec.runtime, claim->spec.runtime))
            continue;
        active += is_active(other);
        passed_over +=
            other->status.phase == CLAIM_QUEUED && other->spec.arrival < claim->spec.arrival;
    }
    world_require(world, active <= world->max_concurrent, "%s passes maxConcurrent", claim->name);
    world_require(world, active + passed_over <= world->max_concurrent, "%s jumped the queue",
                  claim->name);
}

static void check_replacement(struct world *world, const struct claim_record *claim)
{
    const struct known *before = NULL;
    map_each(entry, &world->claims) {
        const struct known *other = entry->value;
        if (text_equal(other->stored.name, claim->spec.replaces))
            before = other;
    }
    world->tally->replaced++;
    world_require(world,
                  before != NULL && claim_ends_as(&(struct claim){.record = before->stored},
                                                  CLAIM_REASON_REPLACED),
                  "%s replaces a claim that was not given up", claim->name);
    if (before == NULL || before->stored.spec.replaces == NULL || !before->failed)
        return;
    world_require(world,
                  world->edits_class ||
                      claim->status.since_ms >= before->failed_ms + CLAIM_RETRY_AFTER_MS,
                  "%s is a second replacement within a minute", claim->name);
}

void invariants_check_use(struct world *world, const struct known *claim)
{
    const struct claim_status *status = &claim->stored.status;
    if (text_equal(status->reason, CLAIM_REASON_IDLE))
        world_require(world, status->since_ms >= claim->acknowledged_use_ms + world->idle_ms,
                      "%s was reaped %" PRId64 " ms after a use", claim->stored.name,
                      status->since_ms - claim->acknowledged_use_ms);
}

static void check_adoption(struct world *world, const struct claim_record *claim)
{
    size_t owners = 0;
    map_each(entry, &world->claims)
        owners += text_equal(((struct known *)entry->value)->stored.status.sandbox,
                             claim->status.sandbox);
    world_require(world, owners == 1, "%s shares its warm sandbox", claim->name);
}

/* Unless it was released, the session's next claim finds its files. */
static void check_legacy(struct world *world, const struct known *claim)
{
    const struct claim_record *record = &claim->stored;
    AUTO(mem_free) char *path = claim_own_directory(record);
    const struct directory *directory = map_get(&world->directories, path);
    bool resumable = text_equal(record->status.reason, CLAIM_REASON_IDLE) ||
                     text_equal(record->status.reason, CLAIM_REASON_REPLACED);
    if (record->spec.session_workspace && resumable)
        world_require(world, (claim->written & ~(directory != NULL ? directory->files : 0)) == 0,
                      "%s left its session without its files", record->name);
}

static void note_removal(struct world *world, struct known *claim)
{
    const struct claim_record *record = &claim->stored;
    claim->gone = true;
    world->tally->reaped += text_equal(record->status.reason, CLAIM_REASON_IDLE);
    world->tally->adopted += record->status.sandbox != NULL;
    if (text_equal(record->spec.runtime, PASSING_RUNTIME))
        return;
    check_legacy(world, claim);
    AUTO(mem_free) char *destination = claim_destination(record);
    const struct directory *result = map_get(&world->results, destination);
    world_require(world, (claim->written & ~(result != NULL ? result->files : 0)) == 0,
                  "%s went before its work was published", record->name);
}

static void note_version(struct world *world, const struct object *object)
{
    struct known *claim = map_get(&world->claims, object->uid);
    struct claim_record record;
    world_require(world, claim_decode(object, &record, NULL) == 0, "a claim cannot be read back");
    world_say(world, "stored %s: %s %s", record.name, claim_phase_name(record.status.phase),
              record.status.reason != NULL ? record.status.reason : "");
    if (claim == NULL) {
        if (record.spec.replaces != NULL)
            check_replacement(world, &record);
        claim = mem_zalloc(sizeof *claim);
        map_put(&world->claims, object->uid, claim);
    }
    claim_record_free(&claim->stored);
    claim->stored = record;
    if (record.status.phase == CLAIM_FAILED) {
        claim->failed = true;
        claim->failed_ms = record.status.since_ms;
    }

    check_session(world, &record);
    if (record.status.sandbox != NULL)
        check_adoption(world, &record);
    if (is_active(&record))
        check_slots(world, &record);
    invariants_check_use(world, claim);
}

int __wrap_table_begin(struct sqlite_store *store, struct berth_error *err)
{
    drop_changes();
    return __real_table_begin(store, err);
}

int __wrap_table_put(struct sqlite_store *store, const struct object *object,
                     struct berth_error *err)
{
    changes[change_count++] = (struct change){object_hold(object), false};
    return __real_table_put(store, object, err);
}

int __wrap_table_set_status(struct sqlite_store *store, const struct object *like,
                            const char *version, struct berth_error *err)
{
    json_t *whole;
    int done = __real_table_set_status(store, like, version, err);
    if (done > 0 && table_get(store, like, &whole, err) == 0)
        changes[change_count++] = (struct change){object_new(whole, NULL), false};
    return done;
}

int __wrap_table_delete(struct sqlite_store *store, const struct object *object,
                        struct berth_error *err)
{
    int done = __real_table_delete(store, object, err);
    if (done > 0)
        changes[change_count++] = (struct change){object_hold(object), true};
    return done;
}

int __wrap_table_commit(struct sqlite_store *store, struct berth_error *err)
{
    if (world_chance(watched, 1))
        return berth_fail(err, BERTH_REASON_STORE_FAILED, "the disk is full");
    for (size_t i = 0; i < change_count; i++) {
        const struct object *object = changes[i].object;
        if (object->kind == KIND_CLAIM && changes[i].deleted)
            note_removal(watched, map_get(&watched->claims, object->uid));
        else if (object->kind == KIND_CLAIM)
            note_version(watched, object);
    }
    drop_changes();
    return __real_table_commit(store, err);
}

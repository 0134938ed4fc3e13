/* A random history: calls, faults and crashes; then calm, in which everything must come to rest. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "actors/reaper/reaper.h"
#include "actors/store/store.h"
#include "proto/resource/admit.h"
#include "tests/simulation/world.h"

enum {
    MOVES = 60,
    HOUR_MS = 60 * 60 * 1000
};
#define EPOCH_MS INT64_C(1700000000000)

bool world_chance(struct world *world, unsigned percent)
{
    return !world->calm && rng_below(&world->rng, 100) < percent;
}

void world_say(const struct world *world, const char *format, ...)
{
    if (!world->verbose)
        return;
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *line = mem_vformat(format, args);
    va_end(args);
    printf("%9" PRId64 " ms  %s\n", actor_sim_now(world->system) - EPOCH_MS, line);
}

void world_require(struct world *world, bool holds, const char *format, ...)
{
    if (holds || world->violation != NULL)
        return;
    va_list args;
    va_start(args, format);
    world->violation = mem_vformat(format, args);
    va_end(args);
    world_say(world, "VIOLATION: %s", world->violation);
}

static uint32_t pick(struct world *world, uint32_t bound)
{
    return rng_below(&world->rng, bound);
}

/* Reading the schemas would take half of each history's time, so its results are kept. */
static json_t *built_ins, *admitted;

/* Takes `resource`, and returns a copy of it as admitted. */
static json_t *admit(struct world *world, json_t *resource)
{
    AUTO(mem_free) char *text = json_dumps(resource, JSON_COMPACT);
    if (json_object_get(admitted, text) == NULL) {
        AUTO(berth_error_clear) struct berth_error err = {0};
        int result = resource_admit(resource, NULL, &err);
        world_require(world, result == 0, "%s was refused: %s", text, err.message);
        json_object_set(admitted, text, resource);
    }
    json_decref(resource);
    return json_deep_copy(json_object_get(admitted, text));
}

/* Takes `spec`. */
static void apply(struct world *world, enum kind kind, const char *name, json_t *spec)
{
    json_t *resource = object_skeleton(kind, BERTH_DEFAULT_NAME, name);
    json_object_set_new(resource, "spec", spec);
    actor_system_send(world->system, world->plane.store,
                      store_write_add(store_write(), STORE_APPLY, admit(world, resource)));
}

static void apply_class(struct world *world)
{
    AUTO(mem_free) char *timeout = mem_format("%us", 2 + pick(world, 20));
    apply(world, KIND_CLASS, "box",
          json_pack("{s:b, s:s, s:i}", "trusted", true, "startupTimeout", timeout, "warm",
                    (int)world->warm));
}

static void apply_runtime(struct world *world, const char *name)
{
    AUTO(mem_free) char *idle = mem_format("%" PRId64 "s", world->idle_ms / 1000);
    apply(world, KIND_RUNTIME, name,
          json_pack("{s:{s:s}, s:{s:s}, s:{s:I, s:I, s:s}}", "toolRegistryRef", "name", "boxes",
                    "workspaceRef", "name", name, "sandbox", "maxConcurrent",
                    (json_int_t)world->max_concurrent, "maxPerSession",
                    (json_int_t)world->max_per_session, "idleTimeout", idle));
}

static json_t *declaration(const struct world *world, const char *workspace)
{
    return json_pack("{s:s, s:{s:s}, s:s, s:I}", "name", workspace, "class", "name", "box",
                     "workspace", workspace, "maxInstances", (json_int_t)world->max_instances);
}

static void configure(struct world *world)
{
    apply_class(world);
    apply(world, KIND_REGISTRY, "boxes",
          json_pack("{s:[o, o]}", "sandboxes", declaration(world, "claim"),
                    declaration(world, "session")));
    apply(world, KIND_WORKSPACE, STEADY_RUNTIME, json_object());
    apply(world, KIND_WORKSPACE, PASSING_RUNTIME, json_object());
    apply_runtime(world, STEADY_RUNTIME);
    apply_runtime(world, PASSING_RUNTIME);
}

static void on_log(void *world, const char *line)
{
    world_say(world, "%s", line);
}

static void boot(struct world *world, int64_t now_ms)
{
    static const struct launcher *const launchers[] = {&fake_launcher, NULL};
    struct actor_system_options options = {.log = on_log, .log_context = world};
    world->system = actor_sim_new(&options, rng_next(&world->rng), now_ms);
    callers_spawn(world);
    world->plane = (struct plane){.store = sqlite_store_spawn(world->store, world->system),
                                  .launchers = launchers,
                                  .env.context = world,
                                  .built_ins = built_ins};
    world->plane.content = disk_spawn(world);
    reaper_spawn(world->system, &(struct reaper_options){.store = world->plane.store,
                                                         .content = world->plane.content});
    world->reconciler = plane_spawn(world->system, &world->plane);
}

static void stir(struct world *world)
{
    struct actor_faults faults = {.longest_delay_ms = 1 << (4 + pick(world, 11))};
    faults.stall = pick(world, 100);
    faults.repeat = pick(world, 300);
    faults.lose = pick(world, 2) * pick(world, 20);
    actor_sim_set_faults(world->system, &faults);
}

static void crash(struct world *world)
{
    world_say(world, "crash");
    world->tally->crashes++;
    world->digest ^= actor_sim_digest(world->system);
    int64_t now_ms = actor_sim_now(world->system) + (1 << pick(world, 14));
    actor_system_free(world->system);
    boot(world, now_ms);
    stir(world);
}

static void kill_actor(struct world *world)
{
    static const char *const victims[][2] = {
        {"agent", "default/" STEADY_RUNTIME},
        {"agent", "default/" PASSING_RUNTIME},
        {"reconciler", "main"},
        {"reaper", "main"},
        {"registry", "default/boxes"},
        {"class", "default/box"},
        {"policy", "main"},
    };
    const char *const *victim = victims[pick(world, COUNT(victims))];
    actor_system_kill(world->system, actor_find(world->system, victim[0], victim[1]));
}

static void recreate_runtime(struct world *world)
{
    world_say(world, "delete and apply the runtime " PASSING_RUNTIME);
    json_t *runtime = object_skeleton(KIND_RUNTIME, BERTH_DEFAULT_NAME, PASSING_RUNTIME);
    actor_system_send(world->system, world->plane.store,
                      store_write_add(store_write(), STORE_DELETE, runtime));
    actor_sim_run(world->system, pick(world, 2) * 100);
    apply_runtime(world, PASSING_RUNTIME);
}

static void call(struct world *world, enum sandbox_verb verb)
{
    static char *const sessions[] = {"a", "b", "c"};
    static char *const handles[] = {"claim/1",   "claim/1",   "claim/2",
                                    "session/1", "session/1", "session/2"};
    struct sandbox_key key = {.namespace = BERTH_DEFAULT_NAME};
    key.runtime = pick(world, 5) > 0 ? STEADY_RUNTIME : PASSING_RUNTIME;
    key.session = sessions[pick(world, world->sessions)];
    key.handle = handles[pick(world, COUNT(handles))];
    callers_ask(world, verb, &key, pick(world, 3) > 0 ? 1 << pick(world, 16) : 0);
}

static void act(struct world *world)
{
    uint32_t roll = pick(world, 100);
    if (roll < 45)
        call(world, SANDBOX_ACQUIRE);
    else if (roll < 62)
        call(world, SANDBOX_RENEW);
    else if (roll < 68)
        call(world, SANDBOX_PROMOTE);
    else if (roll < 80)
        call(world, SANDBOX_RELEASE);
    else if (roll < 88)
        sandboxes_kill_one(world);
    else if (roll < 90)
        disk_overfill_one(world);
    else if (roll < 94)
        crash(world);
    else if (roll < 97)
        kill_actor(world);
    else if (roll < 98)
        recreate_runtime(world);
    else if (world->edits_class)
        apply_class(world);
}

/* A few steps leave things half done for the next move; a while lets deadlines pass. */
static void pass_time(struct world *world)
{
    if (pick(world, 2) == 0) {
        int64_t until_ms = actor_sim_now(world->system) + 50;
        for (uint32_t steps = pick(world, 40); steps > 0; steps--)
            actor_sim_step(world->system, until_ms);
    } else {
        actor_sim_run(world->system, pick(world, (uint32_t)world->idle_ms) >> pick(world, 6));
    }
    files on_disk =
        disk_files(&world->directories) | disk_files(&world->results) | world->set_aside;
    world_require(world, on_disk == world->written, "a file was lost");
}

static void come_to_rest(struct world *world)
{
    world->calm = true;
    actor_sim_set_faults(world->system, &(struct actor_faults){0});
    actor_sim_run(world->system, 3 * HOUR_MS);

    world_require(world, world->calls.count == 0, "a call was never answered");
    world_require(world, sandboxes_count_warm(world) == world->warm, "the pool is not full");
    world_require(world, world->sandboxes.count == world->warm, "a sandbox was left running");
    map_each(entry, &world->claims) {
        const struct known *claim = entry->value;
        world_require(world, claim->gone, "%s was never reaped", claim->stored.name);
    }
    files owed = world->written & ~world->written_in_passing;
    world_require(world, (owed & ~disk_files(&world->results)) == 0, "a file was never published");

    /* No slot has leaked. */
    unsigned long bound = world->tally->bound;
    for (char session[] = "0"; session[0] < '0' + world->max_concurrent; session[0]++)
        callers_ask(world, SANDBOX_ACQUIRE,
                    &(struct sandbox_key){BERTH_DEFAULT_NAME, STEADY_RUNTIME, session, "claim/1"},
                    500);
    actor_sim_run(world->system, 600);
    world_require(world, world->tally->bound == bound + (unsigned long)world->max_concurrent,
                  "a slot has leaked");
}

static void free_values(struct map *map)
{
    map_each(entry, map)
        free(entry->value);
    map_free(map);
}

static void world_free(struct world *world)
{
    actor_system_free(world->system);
    invariants_watch(NULL);
    sqlite_store_close(world->store);
    map_each(entry, &world->claims)
        claim_record_free(&((struct known *)entry->value)->stored);
    free_values(&world->claims);
    free_values(&world->directories);
    free_values(&world->results);
}

char *history_run(uint64_t seed, bool verbose, struct tally *tally, uint64_t *digest)
{
    static const int64_t idle_times_ms[] = {1000, 4000, 30000, 600000};
    struct world world = {.rng = {seed}, .verbose = verbose, .calm = true, .tally = tally};
    world.max_concurrent = 1 + pick(&world, 4);
    world.max_per_session = 1 + pick(&world, 4);
    world.max_instances = 1 + pick(&world, 2);
    world.idle_ms = idle_times_ms[pick(&world, COUNT(idle_times_ms))];
    world.sessions = 1 + pick(&world, 3);
    world.bad_launches = 4U << pick(&world, 5);
    world.edits_class = pick(&world, 4) == 0;
    world.warm = pick(&world, 3) == 0 ? 1 + pick(&world, 4) : 0;
    world.store = sqlite_store_open(":memory:", NULL);
    invariants_watch(&world);
    if (built_ins == NULL) {
        built_ins = resource_built_ins();
        admitted = json_object();
    }

    boot(&world, EPOCH_MS);
    configure(&world);
    actor_sim_run(world.system, 100);
    world.calm = false;
    stir(&world);
    for (int move = 0; move < MOVES && world.violation == NULL; move++) {
        act(&world);
        pass_time(&world);
    }
    if (world.violation == NULL)
        come_to_rest(&world);

    *digest = world.digest ^ actor_sim_digest(world.system);
    world_free(&world);
    return world.violation;
}

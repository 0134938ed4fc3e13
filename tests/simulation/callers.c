/* The callers: they ask as the API does, write a file in each sandbox that they are granted, and
 * hold the service to what it acknowledges. */
#include <stdlib.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tests/simulation/world.h"

struct call {
    struct list_node link;
    struct world *world;
    struct sandbox_call *open;
    enum sandbox_verb verb;
    int64_t asked_ms;
    files earlier; /* All that had been written by then. */
};

static void write_file(struct world *world, struct known *claim, const char *path)
{
    const struct fake_sandbox *sandbox = sandboxes_find(world, path);
    struct directory *directory = map_get(&world->directories, path);
    if (claim->gone || sandbox == NULL || !sandbox->ready || directory == NULL ||
        world->file_count == FILE_LIMIT)
        return;
    files file = (files)1 << world->file_count++;
    directory->files |= file;
    claim->written |= file;
    world->written |= file;
    world->tally->files++;
    if (text_equal(claim->stored.spec.runtime, PASSING_RUNTIME))
        world->written_in_passing |= file;
}

static void on_grant(const struct call *call, const struct claim_grant *grant)
{
    struct world *world = call->world;
    struct known *claim = map_get(&world->claims, grant->uid);
    world_require(world, claim != NULL, "%s was granted before it was stored", grant->claim);
    if (claim == NULL || grant->phase == CLAIM_REAPING)
        return;
    world->tally->queued += grant->phase == CLAIM_QUEUED;
    world->tally->bound += grant->phase == CLAIM_BOUND;
    world_require(world, grant->phase != CLAIM_QUEUED || grant->position >= 1,
                  "%s is queued at no position", grant->claim);
    if (call->asked_ms > claim->acknowledged_use_ms)
        claim->acknowledged_use_ms = call->asked_ms;
    invariants_check_use(world, claim);
    if (grant->phase == CLAIM_BOUND)
        write_file(world, claim, addresses_find(&grant->addresses, "mcp"));
}

static void on_sync(const struct call *call, const struct sandbox_synced *synced)
{
    struct world *world = call->world;
    world->tally->released += call->verb == SANDBOX_RELEASE;
    if (synced->synced_to == NULL)
        return;
    const struct directory *result = map_get(&world->results, synced->synced_to);
    world_require(world, result != NULL, "nothing is at %s", synced->synced_to);
    map_each(entry, &world->claims) {
        const struct known *claim = entry->value;
        AUTO(mem_free) char *destination = claim_destination(&claim->stored);
        if (result != NULL && text_equal(destination, synced->synced_to))
            world_require(world, (claim->written & call->earlier & ~result->files) == 0,
                          "%s lacks a file from before the call", destination);
    }
}

static void on_answer(struct actor *self UNUSED, void *context, void *reply,
                      const struct berth_error *err)
{
    AUTO(mem_free) struct call *call = context;
    struct world *world = call->world;
    list_remove(&world->calls, &call->link);
    if (err != NULL) {
        world_say(world, "refused: %s: %s", err->reason, err->message);
        world->tally->refused += berth_error_is(err, BERTH_REASON_MAX_PER_SESSION) ||
                                 berth_error_is(err, BERTH_REASON_MAX_INSTANCES);
    } else if (call->verb == SANDBOX_ACQUIRE || call->verb == SANDBOX_RENEW) {
        on_grant(call, &((struct sandbox_granted *)reply)->grant);
    } else {
        on_sync(call, reply);
    }
}

void callers_ask(struct world *world, enum sandbox_verb verb, const struct sandbox_key *key,
                 int64_t wait_ms)
{
    static const char *const verbs[] = {"acquire", "renew", "promote", "release"};
    world_say(world, "%s %s %s %s", verbs[verb], key->runtime, key->session, key->handle);
    struct call *call = mem_zalloc(sizeof *call);
    *call = (struct call){.world = world,
                          .verb = verb,
                          .asked_ms = actor_sim_now(world->system),
                          .earlier = world->written};
    list_append(&world->calls, &call->link);
    call->open =
        sandbox_call(world->caller, (struct actor_ref){0},
                     &(struct sandbox_query){verb, *key, .wait_ms = wait_ms}, on_answer, call);
}

static void start(struct actor *self, const void *args)
{
    struct world *world = *(struct world **)actor_state(self) = (struct world *)args;
    world->caller = self;
}

static void stop(struct actor *self)
{
    struct world *world = *(struct world **)actor_state(self);
    list_each(node, &world->calls) {
        sandbox_call_cancel(((struct call *)node)->open);
        free(node);
    }
    world->calls = (struct list){0};
}

static const struct actor_kind callers_kind = {"callers", sizeof(struct world *), .start = start,
                                               .stop = stop};

void callers_spawn(struct world *world)
{
    actor_system_spawn(world->system, &callers_kind, &(struct actor_options){.args = world});
    actor_sim_run(world->system, 0);
}

/* A launcher whose sandboxes are timers. They start late, fail, hang and die. */
#include <stdlib.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tests/simulation/world.h"

static const struct berth_error exited = {BERTH_REASON_SANDBOX_EXITED, "it exited"};
static const struct berth_error broken = {BERTH_REASON_LAUNCH_FAILED, "it cannot start"};

const struct fake_sandbox *sandboxes_find(const struct world *world, const char *directory)
{
    list_each(node, &world->sandboxes) {
        const struct fake_sandbox *fake = CONTAINER_OF(node, struct fake_sandbox, link);
        if (text_equal(fake->sandbox->workspace, directory))
            return fake;
    }
    return NULL;
}

static void on_ready(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct fake_sandbox *fake = CONTAINER_OF(timer, struct fake_sandbox, timer);
    AUTO(addresses_free) struct addresses addresses = {0};
    addresses_add(&addresses, "mcp", fake->sandbox->workspace);
    fake->ready = true;
    launcher_sandbox_ready(fake->sandbox, &addresses, NULL, NULL);
}

static void on_end(struct actor *self UNUSED, struct actor_timer *timer)
{
    AUTO(mem_free) struct fake_sandbox *fake = CONTAINER_OF(timer, struct fake_sandbox, timer);
    list_remove(&((struct world *)fake->sandbox->data)->sandboxes, &fake->link);
    launcher_sandbox_ended(fake->sandbox, fake->fate);
}

static void soon(struct world *world, struct fake_sandbox *fake, actor_timer_fn *fire)
{
    int64_t delay_ms = rng_below(&world->rng, world_chance(world, 10) ? 3000 : 30);
    actor_timer_start(world->driver, &fake->timer, actor_now(world->driver) + delay_ms, fire);
}

static bool is_steady(const struct launcher_sandbox *sandbox)
{
    return !sandbox->tenancy->warm && text_starts_with(sandbox->workspace, STEADY_RUNTIME "/");
}

size_t sandboxes_count_warm(const struct world *world)
{
    size_t count = 0;
    list_each(node, &world->sandboxes)
        count += CONTAINER_OF(node, struct fake_sandbox, link)->sandbox->tenancy->warm;
    return count;
}

static void check_start(struct world *world, const struct launcher_sandbox *sandbox)
{
    int64_t running = 1;
    list_each(node, &world->sandboxes)
        running += is_steady(CONTAINER_OF(node, struct fake_sandbox, link)->sandbox);
    world_require(world, !is_steady(sandbox) || running <= world->max_concurrent,
                  "%s runs past maxConcurrent", sandbox->claim);
    world_require(world, !sandbox->tenancy->warm || sandboxes_count_warm(world) < world->warm,
                  "%s is one warm sandbox too many", sandbox->workspace);
    world_require(world, sandboxes_find(world, sandbox->workspace) == NULL,
                  "two sandboxes write %s", sandbox->workspace);
}

static void launch(void *state, struct launcher_sandbox *sandbox)
{
    struct world *world = sandbox->data = state;
    check_start(world, sandbox);
    struct fake_sandbox *fake = mem_zalloc(sizeof *fake);
    fake->sandbox = sandbox;
    list_append(&world->sandboxes, &fake->link);

    if (world_chance(world, world->bad_launches)) {
        fake->fate = world_chance(world, 50) ? &exited : &broken;
        soon(world, fake, on_end);
    } else if (!world_chance(world, 3)) {
        soon(world, fake, on_ready);
    }
}

static void destroy(void *state, struct launcher_sandbox *sandbox)
{
    struct fake_sandbox *fake = (struct fake_sandbox *)sandboxes_find(state, sandbox->workspace);
    fake->fate = NULL;
    fake->ready = false;
    soon(state, fake, on_end);
}

void sandboxes_kill_one(struct world *world)
{
    struct list_node *node = world->sandboxes.first;
    for (uint32_t n = rng_below(&world->rng, (uint32_t)world->sandboxes.count); n > 0; n--)
        node = node->next;
    struct fake_sandbox *fake = (struct fake_sandbox *)node;
    if (fake == NULL || !fake->ready)
        return;
    world_say(world, "kill the sandbox in %s", fake->sandbox->workspace);
    fake->fate = &exited;
    fake->ready = false;
    soon(world, fake, on_end);
}

static void *open_launcher(struct actor *self, const struct launcher_env *env)
{
    ((struct world *)env->context)->driver = self;
    return env->context;
}

static void close_launcher(void *state)
{
    struct world *world = state;
    list_each(node, &world->sandboxes)
        free(node);
    world->sandboxes = (struct list){0};
}

const struct launcher fake_launcher = {
    .name = "fake",
    .caps = LAUNCHER_CAP_KEEPS_WARM,
    .open = open_launcher,
    .close = close_launcher,
    .launch = launch,
    .destroy = destroy,
};

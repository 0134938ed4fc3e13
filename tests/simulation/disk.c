/* A content actor whose directories are sets of files. */
#include <stdlib.h>

#include "actors/content/content.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tests/simulation/world.h"

static struct world *world_of(const struct actor *self)
{
    return *(struct world **)actor_state(self);
}

static struct directory *ensure(struct map *map, const char *path)
{
    if (map_get(map, path) == NULL)
        map_put(map, path, mem_zalloc(sizeof(struct directory)));
    return map_get(map, path);
}

files disk_files(const struct map *directories)
{
    files all = 0;
    map_each(entry, directories)
        all |= ((struct directory *)entry->value)->files;
    return all;
}

static void on_prepare(struct actor *self, void *message)
{
    struct world *world = world_of(self);
    const struct content_prepare *request = message;
    if (world_chance(world, 2)) {
        actor_refuse(self, request->head.reply_to, BERTH_REASON_WORKSPACE, "the disk is full");
        return;
    }
    struct content_prepared *prepared = message_new(&content_prepared_type);
    if (request->in_place_of != NULL && !request->fresh &&
        map_get(&world->directories, request->in_place_of) != NULL) {
        prepared->declined = true;
        actor_reply(self, request->head.reply_to, prepared);
        return;
    }
    struct directory *directory = ensure(&world->directories, request->directory);
    if (request->fresh) {
        world_require(world, (directory->files & ~world->written_in_passing) == 0,
                      "%s was emptied with work in it", request->directory);
        world->set_aside |= directory->files;
        directory->files = 0;
    }
    directory->owner = request->owner;
    prepared->path = mem_strdup(request->directory);
    actor_reply(self, request->head.reply_to, prepared);
}

static void on_discard(struct actor *self, void *message)
{
    struct world *world = world_of(self);
    const struct content_discard *request = message;
    const struct directory *directory = map_get(&world->directories, request->directory);
    if (directory != NULL && directory->owner.id == request->owner.id)
        free(map_remove(&world->directories, request->directory));
}

static void move_home(struct world *world, const struct content_sync *request)
{
    world_require(world, sandboxes_find(world, request->directory) == NULL,
                  "%s was moved under a sandbox", request->directory);
    AUTO(mem_free) struct directory *in_the_way = map_remove(&world->directories, request->home);
    world_require(world, in_the_way == NULL || in_the_way->files == 0, "%s has two directories",
                  request->home);
    map_put(&world->directories, request->home,
            map_remove(&world->directories, request->directory));
}

static void on_sync(struct actor *self, void *message)
{
    struct world *world = world_of(self);
    const struct content_sync *request = message;
    if (world_chance(world, 10)) {
        world->tally->sync_failures++;
        actor_refuse(self, request->head.reply_to, BERTH_REASON_SYNC_FAILED, "the disk is full");
        return;
    }
    const char *path = request->directory;
    if (request->discard && request->home != NULL && map_get(&world->directories, path) == NULL)
        path = request->home;
    const struct directory *directory = map_get(&world->directories, path);
    struct content_synced *synced = message_new(&content_synced_type);
    synced->found = directory != NULL;
    synced->declined =
        request->if_empty && synced->found && (directory->files != 0 || !request->discard);
    if (synced->declined) {
        actor_reply(self, request->head.reply_to, synced);
        return;
    }
    synced->published = synced->found ? directory->files != 0
                                      : map_get(&world->results, request->destination) != NULL;
    if (synced->found && synced->published)
        ensure(&world->results, request->destination)->files = directory->files;
    if (request->discard) {
        world_require(world,
                      sandboxes_find(world, path) == NULL ||
                          text_starts_with(path, PASSING_RUNTIME "/"),
                      "%s was removed under a sandbox", path);
        free(map_remove(&world->directories, path));
    } else if (request->home != NULL && synced->found) {
        move_home(world, request);
    }
    actor_reply(self, request->head.reply_to, synced);
}

static void on_sweep(struct actor *self, void *message)
{
    actor_reply(self, ((struct message *)message)->reply_to, message_new(&content_swept_type));
}

void disk_overfill_one(struct world *world)
{
    uint32_t left = rng_below(&world->rng, (uint32_t)world->directories.entries.count);
    map_each(entry, &world->directories)
        if (left-- == 0) {
            struct content_over_limit *notice = message_new(&content_over_limit_type);
            notice->directory = mem_strdup(entry->key);
            actor_system_send(world->system, ((struct directory *)entry->value)->owner, notice);
        }
}

static void start(struct actor *self, const void *args)
{
    *(const struct world **)actor_state(self) = args;
}

static const struct actor_handler handlers[] = {
    {&content_prepare_type, on_prepare},
    {&content_sync_type, on_sync},
    {&content_discard_type, on_discard},
    {&content_sweep_type, on_sweep},
    {0},
};

static const struct actor_kind disk_kind = {"disk", sizeof(struct world *), .handlers = handlers,
                                            .start = start};

struct actor_ref disk_spawn(struct world *world)
{
    return actor_system_spawn(world->system, &disk_kind, &(struct actor_options){.args = world});
}

#include "runtime/link/directory.h"

#include <inttypes.h>

#include "runtime/link/link.h"
#include "runtime/link/numbered.h"

struct entry {
    struct actor_ref actor;
    uint64_t number;
    bool theirs;
};

static struct map *side(struct directory *directory, const struct entry *entry)
{
    return entry->theirs ? &directory->theirs : &directory->ours;
}

static struct entry *add(struct directory *directory, struct entry value)
{
    struct entry *entry = mem_zalloc(sizeof *entry);
    *entry = value;
    map_put(&directory->by_actor, key_of(entry->actor.id).text, entry);
    map_put(side(directory, entry), key_of(entry->number).text, entry);
    return entry;
}

static void forget(struct directory *directory, struct entry *entry)
{
    map_remove(&directory->by_actor, key_of(entry->actor.id).text);
    map_remove(side(directory, entry), key_of(entry->number).text);
    free(entry);
}

static int64_t to_number(struct translator *translator, struct actor_ref actor)
{
    struct directory *directory = CONTAINER_OF(translator, struct directory, translator);
    const struct entry *entry = map_get(&directory->by_actor, key_of(actor.id).text);
    if (entry == NULL) {
        entry = add(directory, (struct entry){actor, ++directory->issued, .theirs = false});
        actor_monitor(directory->self, actor);
    }
    return entry->theirs ? -(int64_t)entry->number : (int64_t)entry->number;
}

static int to_actor(struct translator *translator, int64_t number, struct actor_ref *actor,
                    struct berth_error *err)
{
    struct directory *directory = CONTAINER_OF(translator, struct directory, translator);
    if (number < 0)
        return directory_our_actor(directory, -(uint64_t)number, actor, err);

    const struct entry *entry = map_get(&directory->theirs, key_of((uint64_t)number).text);
    if (entry == NULL && directory->theirs.entries.count >= directory->stand_in_limit)
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "the peer's actors are past the limit of %zu", directory->stand_in_limit);
    if (entry == NULL)
        entry = add(directory,
                    (struct entry){actor_alias(directory->self), (uint64_t)number, .theirs = true});
    *actor = entry->actor;
    return 0;
}

void directory_init(struct directory *directory, struct actor *self, size_t stand_in_limit)
{
    *directory = (struct directory){{to_number, to_actor}, self, .stand_in_limit = stand_in_limit};
}

void directory_free(struct directory *directory)
{
    map_each(entry, &directory->by_actor)
        free(entry->value);
    map_free(&directory->by_actor);
    map_free(&directory->ours);
    map_free(&directory->theirs);
}

int directory_our_actor(const struct directory *directory, uint64_t number, struct actor_ref *actor,
                        struct berth_error *err)
{
    if (number == 0 || number > directory->issued)
        return berth_fail(err, BERTH_REASON_FORBIDDEN,
                          "actor %" PRIu64 " was never given to the peer", number);
    const struct entry *entry = map_get(&directory->ours, key_of(number).text);
    *actor = entry != NULL ? entry->actor : (struct actor_ref){0};
    return 0;
}

uint64_t directory_their_number(const struct directory *directory, struct actor_ref stand_in)
{
    const struct entry *entry = map_get(&directory->by_actor, key_of(stand_in.id).text);
    return entry != NULL && entry->theirs ? entry->number : 0;
}

uint64_t directory_ours_down(struct directory *directory, struct actor_ref actor, bool restarting)
{
    struct entry *entry = map_get(&directory->by_actor, key_of(actor.id).text);
    uint64_t number = entry->number;
    if (restarting)
        actor_monitor(directory->self, actor);
    else
        forget(directory, entry);
    return number;
}

void directory_theirs_down(struct directory *directory, uint64_t number, bool restarting)
{
    struct entry *entry = map_get(&directory->theirs, key_of(number).text);
    if (entry == NULL) /* It was in a field that this version skips. */
        return;
    if (restarting) {
        actor_alias_restart(directory->self, entry->actor);
    } else {
        actor_alias_end(directory->self, entry->actor);
        forget(directory, entry);
    }
}

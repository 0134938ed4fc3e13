#include "actors/content/guard.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "actors/content/content.h"
#include "actors/content/tree.h"
#include "runtime/base/fd.h"

enum {
    TICK_MS = 500,
    LONGEST_REST_MS = 5000,
    REST_FACTOR = 3,        /* After a round it rests this many times as long as it worked... */
    TURN_REST_FACTOR = 200, /* ...and this many before more turns that nothing called for. */
    SUSPECTS_PER_ROUND = 4096,
    TURNS_PER_ROUND = 64,
    NS_PER_MS = 1000000,
};

struct owner {
    struct actor_ref actor;
    struct list watches;
};

struct watch {
    const char *directory;
    struct owner *owner;
    struct list_node sibling, turn;
    uint64_t serial; /* Tells it from an earlier watch, whose measurement may still be under way. */
    int64_t limit;   /* Not 0 while it is in `turns`. */
    int64_t due;     /* The odometer's reading from which it may be past its limit. */
    bool unlocking;  /* A round of its own is on the way. */
};

struct probe {
    char *directory;
    uint64_t serial;
    int64_t limit, size;
    bool is_turn, is_partial;
};

/* Measures some directories. One with a `directory` has that to itself, and so may unlock it. */
struct round {
    struct task task;
    struct guard *guard;
    int64_t odometer; /* When it began. */
    int64_t used;
    uint64_t cost_ns, turns_cost_ns;
    struct probe *probes;
    size_t count;
};

struct owner_key {
    char text[sizeof "ffffffffffffffff"];
};

static struct owner_key owner_key(struct actor_ref actor)
{
    struct owner_key key;
    snprintf(key.text, sizeof key.text, "%" PRIx64, actor.id);
    return key;
}

static int64_t space_used(int root)
{
    struct statvfs fs;
    if (fstatvfs(root, &fs) < 0)
        return 0;
    return (int64_t)((fs.f_blocks - fs.f_bfree) * fs.f_frsize +
                     (fs.f_files - fs.f_ffree) * TREE_ENTRY_SIZE);
}

static void measure(const struct task *task, struct probe *probe)
{
    enum tree_access access = task->directory != NULL ? TREE_UNLOCKED : TREE_AS_IT_IS;
    struct tree_usage usage = {0};
    AUTO(fd_close) int parent = layout_open_parent(&task->layout, probe->directory, LAYOUT_FIND);
    if (parent < 0 ||
        tree_measure(parent, layout_name(probe->directory), access, probe->limit, &usage, NULL) < 0)
        probe->is_partial = errno != ENOENT;
    probe->size = usage.size;
}

static int run_round(struct task *task)
{
    struct round *round = (struct round *)task;
    round->used = space_used(task->layout.root);
    for (size_t i = 0; i < round->count; i++) {
        uint64_t began_ns = uv_hrtime();
        measure(task, &round->probes[i]);
        uint64_t cost_ns = uv_hrtime() - began_ns;
        round->cost_ns += cost_ns;
        round->turns_cost_ns += round->probes[i].is_turn ? cost_ns : 0;
    }
    return 0;
}

static void clear_round(struct task *task)
{
    struct round *round = (struct round *)task;
    for (size_t i = 0; i < round->count; i++)
        free(round->probes[i].directory);
    free(round->probes);
}

static enum task_next finish_round(struct actor *self, struct task *task);

static struct round *round_new(struct guard *guard, size_t capacity)
{
    static const struct task_kind kind = {sizeof(struct round), run_round, finish_round,
                                          clear_round};
    struct round *round = task_new(&kind, LANE_GUARD, NULL);
    round->guard = guard;
    round->odometer = guard->odometer;
    round->probes = mem_array(capacity, sizeof *round->probes);
    return round;
}

static void round_add(struct round *round, const struct watch *watch, bool is_turn)
{
    round->probes[round->count++] = (struct probe){.directory = mem_strdup(watch->directory),
                                                   .serial = watch->serial,
                                                   .limit = watch->limit,
                                                   .is_turn = is_turn};
}

static void set_due(struct guard *guard, struct watch *watch, int64_t odometer, int64_t room)
{
    watch->due = room < INT64_MAX - odometer ? odometer + room : INT64_MAX;
    if (watch->due < guard->first_due)
        guard->first_due = watch->due;
}

static void add_suspects(struct guard *guard, struct round *round)
{
    guard->first_due = INT64_MAX;
    list_each(node, &guard->turns) {
        const struct watch *watch = CONTAINER_OF(node, struct watch, turn);
        if (watch->due <= guard->odometer && round->count < SUSPECTS_PER_ROUND)
            round_add(round, watch, false);
        else if (watch->due < guard->first_due)
            guard->first_due = watch->due;
    }
}

static void add_turns(const struct guard *guard, struct round *round)
{
    struct list_node *node = guard->turns.first;
    for (size_t i = 0; i < TURNS_PER_ROUND && node != NULL; i++, node = node->next) {
        const struct watch *watch = CONTAINER_OF(node, struct watch, turn);
        if (watch->due > guard->odometer)
            round_add(round, watch, true);
    }
}

static void begin_round(struct actor *self, struct actor_timer *timer)
{
    struct guard *guard = CONTAINER_OF(timer, struct guard, timer);
    bool suspects = guard->first_due <= guard->odometer;
    struct round *round = round_new(guard, (suspects ? SUSPECTS_PER_ROUND : 0) + TURNS_PER_ROUND);
    if (suspects)
        add_suspects(guard, round);
    if (actor_now(self) >= guard->next_turn_ms)
        add_turns(guard, round);
    guard->measuring = true;
    task_submit(self, guard->queue, &round->task);
}

static void schedule(struct actor *self, struct guard *guard, int64_t delay_ms)
{
    if (guard->turns.count > 0 && !guard->measuring && guard->timer.owner == NULL)
        actor_timer_start(self, &guard->timer, actor_now(self) + delay_ms, begin_round);
}

static void drop_limit(struct guard *guard, struct watch *watch)
{
    if (watch->limit > 0)
        list_remove(&guard->turns, &watch->turn);
    watch->limit = 0;
    if (guard->turns.count == 0)
        actor_timer_stop(&guard->timer);
}

static void measure_unlocked(struct actor *self, struct guard *guard, struct watch *watch)
{
    struct round *round = round_new(guard, 1);
    round_add(round, watch, false);
    round->task.directory = round->probes[0].directory;
    watch->unlocking = true;
    task_submit(self, guard->queue, &round->task);
}

static void judge(struct actor *self, const struct round *round, const struct probe *probe)
{
    struct guard *guard = round->guard;
    struct watch *watch = map_get(&guard->watches, probe->directory);
    if (watch == NULL || watch->serial != probe->serial || watch->limit == 0)
        return;
    if (probe->size > watch->limit) {
        struct content_over_limit *notice = message_new(&content_over_limit_type);
        notice->directory = mem_strdup(watch->directory);
        notice->size = probe->size;
        actor_send(self, watch->owner->actor, notice);
        drop_limit(guard, watch);
        return;
    }
    list_remove(&guard->turns, &watch->turn);
    list_append(&guard->turns, &watch->turn);
    set_due(guard, watch, round->odometer, watch->limit - probe->size + 1);
    if (round->task.directory != NULL)
        watch->unlocking = false;
    else if (probe->is_partial && !watch->unlocking)
        measure_unlocked(self, guard, watch);
}

static enum task_next finish_round(struct actor *self, struct task *task)
{
    const struct round *round = (struct round *)task;
    struct guard *guard = round->guard;
    for (size_t i = 0; i < round->count; i++)
        judge(self, round, &round->probes[i]);
    if (task->directory != NULL)
        return TASK_DONE;

    int64_t rest_ms = (int64_t)(round->cost_ns * REST_FACTOR / NS_PER_MS);
    bool has_backlog = guard->first_due <= guard->odometer;
    if (rest_ms < TICK_MS && !has_backlog)
        rest_ms = TICK_MS;
    if (round->turns_cost_ns > 0)
        guard->next_turn_ms =
            actor_now(self) + (int64_t)(round->turns_cost_ns * TURN_REST_FACTOR / NS_PER_MS);
    guard->odometer += imaxabs(round->used - guard->used);
    guard->used = round->used;
    guard->measuring = false;
    schedule(self, guard, rest_ms < LONGEST_REST_MS ? rest_ms : LONGEST_REST_MS);
    return TASK_DONE;
}

static struct owner *find_or_add_owner(struct actor *self, struct guard *guard,
                                       struct actor_ref actor)
{
    struct owner_key key = owner_key(actor);
    struct owner *owner = map_get(&guard->owners, key.text);
    if (owner == NULL) {
        owner = mem_zalloc(sizeof *owner);
        owner->actor = actor;
        map_put(&guard->owners, key.text, owner);
        actor_monitor(self, actor);
    }
    return owner;
}

void guard_watch(struct actor *self, struct guard *guard, const char *directory,
                 struct actor_ref owner, int64_t limit, bool is_empty)
{
    guard_forget(guard, directory);
    struct watch *watch = mem_zalloc(sizeof *watch);
    watch->directory = map_put(&guard->watches, directory, watch);
    watch->owner = find_or_add_owner(self, guard, owner);
    watch->serial = ++guard->serial;
    list_append(&watch->owner->watches, &watch->sibling);
    if (limit <= 0)
        return;
    watch->limit = limit;
    list_append(&guard->turns, &watch->turn);
    set_due(guard, watch, guard->odometer, is_empty ? limit : 0);
    schedule(self, guard, TICK_MS);
}

void guard_forget(struct guard *guard, const char *directory)
{
    struct watch *watch = map_remove(&guard->watches, directory);
    if (watch == NULL)
        return;
    drop_limit(guard, watch);
    list_remove(&watch->owner->watches, &watch->sibling);
    free(watch);
}

void guard_forget_owner(struct guard *guard, struct actor_ref actor)
{
    struct owner_key key = owner_key(actor);
    AUTO(mem_free) struct owner *owner = map_remove(&guard->owners, key.text);
    if (owner == NULL)
        return;
    list_each(node, &owner->watches)
        guard_forget(guard, CONTAINER_OF(node, struct watch, sibling)->directory);
}

bool guard_has(const struct guard *guard, const char *directory)
{
    return map_get(&guard->watches, directory) != NULL;
}

struct actor_ref guard_owner(const struct guard *guard, const char *directory)
{
    const struct watch *watch = map_get(&guard->watches, directory);
    return watch != NULL ? watch->owner->actor : (struct actor_ref){0};
}

int64_t guard_limit(const struct guard *guard, const char *directory)
{
    const struct watch *watch = map_get(&guard->watches, directory);
    return watch != NULL ? watch->limit : 0;
}

void guard_resume(struct actor *self, struct guard *guard)
{
    map_each(entry, &guard->owners)
        actor_monitor(self, ((struct owner *)entry->value)->actor);
    schedule(self, guard, TICK_MS);
}

void guard_free(struct guard *guard)
{
    map_each(entry, &guard->watches)
        free(entry->value);
    map_each(entry, &guard->owners)
        free(entry->value);
    map_free(&guard->watches);
    map_free(&guard->owners);
}

/* The SQLite store's actor. The first write opens a transaction and puts a flush at the back of
 * the mailbox, so every write that is already waiting shares one commit. Answers and events wait
 * for that commit, a read's too, so nobody learns of what a crash could take back. */
#include <stdlib.h>

#include "actors/store/revise.h"
#include "actors/store/sqlite/table.h"
#include "actors/store/watchers.h"
#include "proto/reasons.h"

/* Each claim may have a write waiting. */
enum {
    MAILBOX_LIMIT = 1 << 18,
    BATCH_LIMIT = 1024
};

/* An answer or an event that waits for the commit. */
struct held {
    struct reply_to to;
    struct store_objects *answer;
    const struct object *changed;
    bool deleted;
};

struct store {
    struct sqlite_store *file;
    struct watchers watchers;
    bool open; /* A transaction is. */
    struct held *held;
    size_t held_count, held_capacity;
};

static const struct message_type flush_type = {"store.flush", sizeof(struct message),
                                               .urgent = true};

static void hold(struct store *store, struct held item)
{
    if (store->held_count == store->held_capacity) {
        store->held_capacity = store->held_capacity * 2 + 16;
        store->held = mem_resize(store->held, store->held_capacity, sizeof *store->held);
    }
    store->held[store->held_count++] = item;
}

/* Ends the transaction, and lets go of what waited for it. `err` says why it failed, if it did. */
static void conclude(struct actor *self, const struct berth_error *err)
{
    struct store *store = actor_state(self);
    table_rollback(store->file);
    for (size_t i = 0; i < store->held_count; i++) {
        struct held *item = &store->held[i];
        if (err != NULL)
            actor_refuse_with(self, item->to, err);
        else if (item->changed != NULL)
            watchers_tell(&store->watchers, item->changed, item->deleted);
        else
            actor_reply(self, item->to, mem_take(&item->answer));
        message_free(item->answer);
        object_drop(&item->changed);
    }
    store->held_count = 0;
    store->open = false;
}

static void abandon(struct actor *self, const struct berth_error *err)
{
    actor_log(self, "%s", err->message);
    conclude(self, err);
}

static void on_flush(struct actor *self, void *message UNUSED)
{
    struct store *store = actor_state(self);
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (store->open && table_commit(store->file, &err) < 0)
        abandon(self, &err);
    else
        conclude(self, NULL);
}

static int remove_with_owned(struct store *store, const struct object *object,
                             struct berth_error *err)
{
    if (table_delete(store->file, object, err) < 0)
        return -1;
    hold(store, (struct held){.changed = object_hold(object), .deleted = true});
    if (kind_info(object->kind)->written_by_berth)
        return 0; /* Such objects own none, and the search is slow. */

    struct store_objects *owned = message_new(&store_objects_type);
    int result = table_read_owned(store->file, object->uid, owned, err);
    for (size_t i = 0; i < owned->count && result == 0; i++)
        result = remove_with_owned(store, owned->items[i], err);
    message_free(owned);
    return result;
}

/* Sets *json to the object as the change leaves it, or as it was before a deletion. */
static int decide(struct actor *self, struct store_change *change, enum store_outcome *outcome,
                  json_t **json, struct berth_error *err)
{
    struct store *store = actor_state(self);
    AUTO(object_drop) const struct object *wanted = object_new(mem_take(&change->resource), err);
    if (wanted == NULL || table_get(store->file, wanted, json, err) < 0)
        return -1;
    const char *owner = *json == NULL ? object_owner_uid(wanted->json) : NULL;
    int owned = owner != NULL ? table_has_owner(store->file, owner, err) : 1;

    struct birth birth = {.now_ms = actor_now(self)};
    for (size_t i = 0; i < COUNT(birth.random); i++)
        birth.random[i] = actor_random(self);
    *outcome =
        owned > 0 ? revise(change->verb, (json_t *)wanted->json, json, &birth) : STORE_MISSING;
    return owned < 0 ? -1 : 0;
}

static int carry_out(struct actor *self, struct store_change *change, enum store_outcome *outcome,
                     const struct object **result, struct berth_error *err)
{
    struct store *store = actor_state(self);
    json_t *json = NULL;
    if (decide(self, change, outcome, &json, err) < 0)
        return -1;
    if (json != NULL && (*result = object_new(json, err)) == NULL)
        return -1;
    if (*outcome == STORE_DELETED)
        return remove_with_owned(store, *result, err);
    if (*outcome != STORE_CREATED && *outcome != STORE_CHANGED)
        return 0;
    hold(store, (struct held){.changed = object_hold(*result)});
    return table_put(store->file, *result, err);
}

static int begin(struct actor *self, struct berth_error *err)
{
    struct store *store = actor_state(self);
    if (store->open)
        return 0;
    store->open = true;
    actor_send(self, actor_self(self), message_new(&flush_type));
    return table_begin(store->file, err);
}

static void on_write(struct actor *self, void *message)
{
    struct store *store = actor_state(self);
    struct store_write *write = message;
    struct store_objects *answer = message_new(&store_objects_type);
    answer->count = write->count;
    answer->items = mem_array(write->count, sizeof *answer->items);
    answer->outcomes = mem_array(write->count, sizeof *answer->outcomes);

    AUTO(berth_error_clear) struct berth_error err = {0};
    int result = begin(self, &err);
    for (size_t i = 0; i < write->count && result == 0; i++)
        result = carry_out(self, &write->changes[i], &answer->outcomes[i], &answer->items[i], &err);
    hold(store, (struct held){write->head.reply_to, .answer = answer});
    if (result < 0)
        abandon(self, &err);
    else if (store->held_count >= BATCH_LIMIT)
        on_flush(self, NULL);
}

static void on_read(struct actor *self, void *message)
{
    struct store *store = actor_state(self);
    const struct store_read *read = message;
    struct store_objects *answer = message_new(&store_objects_type);
    AUTO(berth_error_clear) struct berth_error err = {0};
    int result = table_read(store->file, read, answer, &err);
    hold(store, (struct held){read->head.reply_to, .answer = answer});
    if (result < 0)
        abandon(self, &err);
    else if (!store->open)
        conclude(self, NULL);
}

static void on_watch(struct actor *self, void *message)
{
    watchers_add(&((struct store *)actor_state(self))->watchers, self, message);
}

static void start(struct actor *self, const void *args)
{
    ((struct store *)actor_state(self))->file = (struct sqlite_store *)args;
}

static void stop(struct actor *self)
{
    struct store *store = actor_state(self);
    conclude(self, &(struct berth_error){BERTH_REASON_GONE, "the store has stopped"});
    watchers_free(&store->watchers);
    free(store->held);
}

static const struct actor_handler handlers[] = {
    {&store_write_type, on_write},
    {&flush_type, on_flush},
    {&store_read_type, on_read},
    {&store_watch_type, on_watch},
    {0},
};

static const struct actor_kind store_kind = {
    .name = STORE_KIND,
    .state_size = sizeof(struct store),
    .mailbox_limit = MAILBOX_LIMIT,
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref sqlite_store_spawn(struct sqlite_store *store, struct actor_system *system)
{
    struct actor_options options = {"main", ACTOR_OWN_THREAD, .args = store};
    return actor_system_spawn(system, &store_kind, &options);
}

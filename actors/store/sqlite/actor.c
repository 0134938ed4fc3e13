/* The SQLite store's actor. The first write opens a transaction and puts a flush at the back of
 * the mailbox, so every write that is already waiting shares one commit. Answers and events wait
 * for that commit, a read's too, so nobody learns of what a crash could take back. */
#include <stdlib.h>

#include "actors/store/revise.h"
#include "actors/store/sqlite/table.h"
#include "actors/store/uid.h"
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
    struct store_read *read; /* That the answer is to, if it is one. */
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

/* A full disk fails the writes that a read waited behind, and need not fail the read. */
static void read_again(struct actor *self, const struct store_read *read)
{
    const struct store *store = actor_state(self);
    struct store_objects *answer = message_new(&store_objects_type);
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (table_read(store->file, read, answer, &err) == 0)
        actor_reply(self, read->head.reply_to, mem_take(&answer));
    else
        actor_refuse_with(self, read->head.reply_to, &err);
    message_free(answer);
}

/* Ends the transaction, and lets go of what waited for it. `err` says why it failed, if it did. */
static void conclude(struct actor *self, const struct berth_error *err)
{
    struct store *store = actor_state(self);
    table_rollback(store->file);
    for (size_t i = 0; i < store->held_count; i++) {
        struct held *item = &store->held[i];
        if (err != NULL && item->read != NULL)
            read_again(self, item->read);
        else if (err != NULL)
            actor_refuse_with(self, item->to, err);
        else if (item->changed != NULL)
            watchers_tell(&store->watchers, item->changed, item->deleted);
        else
            actor_reply(self, item->to, mem_take(&item->answer));
        message_free(item->answer);
        message_free(item->read);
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

/* One change, and what became of it. */
struct step {
    enum store_verb verb;
    const struct object *wanted;
    enum store_outcome *outcome;
    const struct object **result; /* As the change leaves it, or as it was before a deletion. */
};

/* The usual changes of a claim, made without reading it. 1 if that was done, 0 if the change is of
 * another sort or its conditions fail, or -1. */
static int change_unread(struct store *store, struct step *step, struct berth_error *err)
{
    const struct object *wanted = step->wanted;
    bool deletes = step->verb == STORE_DELETE && wanted->version[0] == '\0';
    bool sets = step->verb == STORE_SET_STATUS && wanted->status != NULL;
    if (wanted->kind != KIND_CLAIM || !(deletes || sets))
        return 0;
    AUTO(mem_free) char *version = sets ? revise_next_version(wanted->version) : NULL;
    int done = sets ? table_set_status(store->file, wanted, version, err)
                    : table_delete(store->file, wanted, err);
    if (done <= 0)
        return done;

    json_t *json = json_incref((json_t *)wanted->json);
    object_drop(&step->wanted);
    json_set_text(json_object_get(json, "metadata"), "resourceVersion", version);
    *step->outcome = sets ? STORE_CHANGED : STORE_DELETED;
    *step->result = object_new(json, NULL);
    hold(store, (struct held){.changed = object_hold(*step->result), .deleted = deletes});
    return 1;
}

static int decide(struct actor *self, struct step *step, struct berth_error *err)
{
    struct store *store = actor_state(self);
    const struct object *wanted = step->wanted;
    json_t *json = NULL;
    if (table_get(store->file, wanted, &json, err) < 0)
        return -1;
    const char *owner = json == NULL ? object_owner_uid(wanted->json) : NULL;
    int owned = owner != NULL ? table_has_owner(store->file, owner, err) : 1;
    if (owned < 0)
        return -1;

    bool has_uid = step->verb == STORE_CREATE && wanted->uid[0] != '\0';
    AUTO(mem_free) char *uid = json == NULL && !has_uid ? store_uid_new(self) : NULL;
    const struct birth birth = {uid, actor_now(self)};
    *step->outcome =
        owned > 0 ? revise(step->verb, (json_t *)wanted->json, &json, &birth) : STORE_MISSING;
    object_drop(&step->wanted);
    return json != NULL && (*step->result = object_new(json, err)) == NULL ? -1 : 0;
}

static int change_read(struct actor *self, struct step *step, struct berth_error *err)
{
    struct store *store = actor_state(self);
    if (decide(self, step, err) < 0)
        return -1;
    if (*step->outcome == STORE_DELETED)
        return remove_with_owned(store, *step->result, err);
    if (*step->outcome != STORE_CREATED && *step->outcome != STORE_CHANGED)
        return 0;
    hold(store, (struct held){.changed = object_hold(*step->result)});
    return table_put(store->file, *step->result, err);
}

static int carry_out(struct actor *self, struct store_change *change, enum store_outcome *outcome,
                     const struct object **result, struct berth_error *err)
{
    struct step step = {change->verb, object_new(mem_take(&change->resource), err), outcome,
                        result};
    int done = step.wanted != NULL ? change_unread(actor_state(self), &step, err) : -1;
    if (done == 0)
        done = change_read(self, &step, err);
    object_drop(&step.wanted);
    return done < 0 ? -1 : 0;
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
    hold(store, (struct held){read->head.reply_to, answer, .read = actor_keep(self)});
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

#include "actors/store/store.h"

#include <stdlib.h>

static void objects_clear(struct message *message)
{
    struct store_objects *objects = (struct store_objects *)message;
    for (size_t i = 0; i < objects->count; i++)
        object_drop(&objects->items[i]);
    free(objects->items);
    free(objects->outcomes);
}

static void event_clear(struct message *message)
{
    object_drop(&((struct store_event *)message)->object);
}

static void event_repeat(struct message *copy)
{
    object_hold(((struct store_event *)copy)->object);
}

static void read_clear(struct message *message)
{
    struct store_read *read = (struct store_read *)message;
    free(read->namespace);
    free(read->name);
    free(read->owner_uid);
    object_drop(&read->last);
}

static void write_clear(struct message *message)
{
    struct store_write *write = (struct store_write *)message;
    for (size_t i = 0; i < write->count; i++)
        json_decref(write->changes[i].resource);
    free(write->changes);
}

const struct message_type store_objects_type = {"store.objects", sizeof(struct store_objects),
                                                .clear = objects_clear};
const struct message_type store_event_type = {"store.event", sizeof(struct store_event),
                                              .clear = event_clear, .repeat = event_repeat};
const struct message_type store_read_type = {"store.read", sizeof(struct store_read),
                                             .clear = read_clear};
const struct message_type store_write_type = {"store.write", sizeof(struct store_write),
                                              .clear = write_clear};
const struct message_type store_watch_type = {"store.watch", sizeof(struct store_watch),
                                              .urgent = true};

void *store_read(enum kind kind, const char *namespace, const char *name, const char *owner_uid)
{
    struct store_read *read = message_new(&store_read_type);
    read->kind = kind;
    read->namespace = mem_strdup(namespace);
    read->name = mem_strdup(name);
    read->owner_uid = mem_strdup(owner_uid);
    return read;
}

void *store_read_page(void *read, const struct object *last)
{
    struct store_read *page = read;
    page->paged = true;
    page->last = object_hold(last);
    return read;
}

void *store_read_scan(void *read, const struct store_objects *before)
{
    struct store_read *page = read;
    page->scans = true;
    page->position = before != NULL ? before->position : 0;
    return store_read_page(read, before != NULL ? before->items[before->count - 1] : NULL);
}

void *store_write(void)
{
    return message_new(&store_write_type);
}

void *store_write_add(void *write, enum store_verb verb, json_t *resource)
{
    struct store_write *batch = write;
    batch->changes = mem_resize(batch->changes, batch->count + 1, sizeof *batch->changes);
    batch->changes[batch->count++] = (struct store_change){verb, resource};
    return write;
}

void *store_deletion(const struct object *object)
{
    json_t *doomed = object_skeleton(object->kind, object->namespace, object->name);
    json_set_text(json_object_get(doomed, "metadata"), "uid", object->uid);
    return store_write_add(store_write(), STORE_DELETE, doomed);
}

void *store_watch(enum kind kind, struct actor_ref watcher)
{
    struct store_watch *watch = message_new(&store_watch_type);
    watch->kind = kind;
    watch->watcher = watcher;
    return watch;
}

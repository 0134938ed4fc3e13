/* The store's interface: the messages that every backend's actor answers.
 *
 * It behaves as Kubernetes does. It assigns uid, resourceVersion and generation; an object goes
 * when its owner does; and a write is answered only once it is durable. kubernetes.h says where a
 * cluster gives less than one machine does.
 *
 * On one machine, claims come and go too fast to be read back at each write. There STORE_CREATE
 * keeps a uid that it is given; and in the answer and the event that follow a claim's new status or
 * its deletion, it may have no spec, and of its metadata only the name, namespace, uid and
 * resourceVersion. */
#pragma once

#include "proto/resource/object.h"
#include "runtime/actor/actor.h"
#include "runtime/link/wire.h"

#define STORE_KIND "store"

enum {
    STORE_TIMEOUT_MS = 10000,
    STORE_PAGE = 512,
};

/* Reads the objects of a kind that match each filter that is not NULL, by namespace and name. */
void *store_read(enum kind kind, const char *namespace, const char *name, const char *owner_uid);
/* Makes a read return one page: the objects after `last`, which is NULL for the first page. A
 * page of fewer than STORE_PAGE objects is the final one. Returns `read`. */
void *store_read_page(void *read, const struct object *last);
/* The same, in whichever order the store is quickest to read and to rewrite them. `before` is the
 * previous page, or NULL. */
struct store_objects;
void *store_read_scan(void *read, const struct store_objects *before);

enum store_verb {
    STORE_CREATE,     /* Adds it whole, unless one of that name exists. */
    STORE_APPLY,      /* Adds it, or replaces its spec, labels and annotations. */
    STORE_SET_STATUS, /* Replaces its status. */
    STORE_DELETE,
};

enum store_outcome {
    STORE_CREATED,
    STORE_CHANGED,
    STORE_UNCHANGED,
    STORE_DELETED,
    /* It exists already, or has another uid or resourceVersion than the change names. The answer
     * holds it as it is. */
    STORE_CONFLICT,
    /* It does not exist, or its owner does not. The answer holds NULL. */
    STORE_MISSING,
};

/* The answer to reads and writes. */
struct store_objects {
    struct message head;
    const struct object **items;
    size_t count;
    enum store_outcome *outcomes; /* For a write: what became of each change. */
    int64_t position;             /* For a scan: how far it has come, as the backend counts. */
};
extern const struct message_type store_objects_type;

/* A write whose changes are stored together or, if it is refused as StoreFailed, not at all. */
void *store_write(void);
/* Adds a change, and takes `resource`, of which a deletion needs only object_skeleton. Its uid
 * and resourceVersion, if it has them, are conditions. Returns `write`. */
void *store_write_add(void *write, enum store_verb verb, json_t *resource);
/* A write that deletes that very object, and no later one of its name. */
void *store_deletion(const struct object *object);

/* Asks for a `store_event` after each change to a kind, until the watcher stops. */
void *store_watch(enum kind kind, struct actor_ref watcher);

/* A hint. Without an object it says that events were lost, and that the watcher should read
 * afresh. */
struct store_event {
    struct message head;
    const struct object *object;
    bool deleted;
};
extern const struct message_type store_event_type;

/* The requests, as backends see them. */

struct store_read {
    struct message head;
    enum kind kind;
    char *namespace, *name, *owner_uid;
    bool paged, scans;
    int64_t position;
    const struct object *last;
};
extern const struct message_type store_read_type;

struct store_change {
    enum store_verb verb;
    json_t *resource;
};

struct store_write {
    struct message head;
    struct store_change *changes;
    size_t count;
};
extern const struct message_type store_write_type;

struct store_watch {
    struct message head;
    enum kind kind;
    struct actor_ref watcher;
};
extern const struct message_type store_watch_type;

extern const struct wire_type store_read_wire, store_write_wire, store_written_wire,
    store_watch_wire, store_event_wire;

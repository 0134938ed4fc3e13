/* The Kubernetes store's state, which its files share. */
#pragma once

#include "actors/kube/mirror.h"
#include "actors/store/watchers.h"
#include "runtime/base/map.h"

struct store;

/* The objects of one kind. */
struct shelf {
    struct store *store;
    enum kind kind;
    struct kube_mirror *mirror;
    struct map objects;  /* What berth makes of the mirror's, by Kubernetes' NAMESPACE/NAME. */
    struct map refusals; /* Of the rest, why it makes nothing; by the same keys. */
    bool stale;          /* A refresh waits for its next list. */
    struct actor_timer reminder;
};

struct store {
    struct actor *self;
    struct kube_cluster *cluster;
    const char *namespace;
    struct kube_client *client;
    struct shelf shelves[KIND_COUNT];
    struct watchers watchers;
    struct reply_to awaiter;
    struct berth_error trouble; /* Why a stale shelf has no list. */
    struct map lanes;           /* By object: a list of the jobs that want it. The first has it. */
    struct list lookups;
};

/* Where Kubernetes keeps an object. */
struct place {
    struct shelf *shelf;
    char *namespace, *name;
};

/* shelf.c */

void shelf_open(struct shelf *shelf, struct store *store, enum kind kind);
void shelf_close(struct shelf *shelf);
void shelf_read(const struct shelf *shelf, const struct store_read *read,
                struct store_objects *out);
/* After a while, has its watchers look again, and makes again the writes that nobody waits for. */
void shelf_remind(struct shelf *shelf);

struct place place_of(struct store *store, enum kind kind, const char *namespace, const char *name);
void place_free(struct place *place);
bool place_is_watched(const struct place *place);
struct kube_path place_path(const struct place *place);
const json_t *place_json(const struct place *place);          /* As Kubernetes has it, or NULL. */
const struct object *place_object(const struct place *place); /* As berth sees it, or NULL. */
/* Takes in the answer to a GET of it. Returns false if that told nothing. */
bool place_learn(const struct place *place, const char *cached_uid, struct kube_answer *answer);

/* write.c */

void write_begin(struct store *store, struct store_write *write); /* Takes `write`. */
void write_abandon_all(struct store *store);

/* actor.c */

void store_on_listed(struct shelf *shelf);
void store_on_trouble(struct shelf *shelf, const struct berth_error *cause);

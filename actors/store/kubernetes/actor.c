/* The Kubernetes store's actor. */
#include <stdlib.h>

#include "actors/store/kubernetes.h"
#include "actors/store/kubernetes/state.h"
#include "proto/reasons.h"

enum {
    MAILBOX_LIMIT = 1 << 18, /* Each claim may have a write waiting. */
    MOST_LOOKUPS = 8,
};

const struct message_type kubernetes_store_refresh_type = {"store.refresh",
                                                           .size = sizeof(struct message)};

const struct message_type kubernetes_store_await_type = {"store.await",
                                                         .size = sizeof(struct message)};

struct store_args {
    struct kube_cluster *cluster;
    const char *namespace;
};

/* A read of an object that another replica may have only just written. */
struct lookup {
    struct list_node node;
    struct store_read *read;
    struct place place;
};

static void answer_read(struct store *store, const struct store_read *read)
{
    struct store_objects *answer = message_new(&store_objects_type);
    shelf_read(&store->shelves[read->kind], read, answer);
    actor_reply(store->self, read->head.reply_to, answer);
}

static void end_lookup(struct lookup *lookup)
{
    struct store *store = lookup->place.shelf->store;
    answer_read(store, lookup->read);
    list_remove(&store->lookups, &lookup->node);
    message_free(lookup->read);
    place_free(&lookup->place);
    free(lookup);
}

static void on_looked_up(void *user, struct kube_answer *answer,
                         const struct berth_error *err UNUSED)
{
    struct lookup *lookup = user;
    place_learn(&lookup->place, NULL, answer);
    end_lookup(lookup);
}

static bool looks_up(struct store *store, const struct store_read *read)
{
    if (!kind_info(read->kind)->written_by_berth || read->name == NULL || read->namespace == NULL ||
        store->lookups.count == MOST_LOOKUPS)
        return false;
    struct place place = place_of(store, read->kind, read->namespace, read->name);
    if (place_json(&place) != NULL || !place_is_watched(&place) || read->name[0] == '\0') {
        place_free(&place);
        return false;
    }
    struct lookup *lookup = mem_zalloc(sizeof *lookup);
    *lookup = (struct lookup){.read = actor_keep(store->self), .place = place};
    list_append(&store->lookups, &lookup->node);
    kube_call_start(store->client, &(struct kube_request){.path = place_path(&place)}, on_looked_up,
                    lookup);
    return true;
}

static void on_read(struct actor *self, void *message)
{
    if (!looks_up(actor_state(self), message))
        answer_read(actor_state(self), message);
}

static void on_write(struct actor *self, void *message UNUSED)
{
    write_begin(actor_state(self), actor_keep(self));
}

static void on_watch(struct actor *self, void *message)
{
    watchers_add(&((struct store *)actor_state(self))->watchers, self, message);
}

/* Refreshing. */

static bool is_stale(const struct store *store)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (store->shelves[kind].stale)
            return true;
    return false;
}

static void answer_awaiter(struct store *store)
{
    if (!is_stale(store))
        actor_reply(store->self, store->awaiter, NULL);
    else if (store->trouble.reason != NULL)
        actor_refuse_with(store->self, store->awaiter, &store->trouble);
    else
        return;
    store->awaiter = (struct reply_to){0};
}

static void on_refresh(struct actor *self, void *message UNUSED)
{
    struct store *store = actor_state(self);
    berth_error_clear(&store->trouble);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        store->shelves[kind].stale = true;
        kube_mirror_refresh(store->shelves[kind].mirror);
    }
}

static void on_await(struct actor *self, void *message)
{
    struct store *store = actor_state(self);
    store->awaiter = ((struct message *)message)->reply_to;
    answer_awaiter(store);
}

void store_on_listed(struct shelf *shelf)
{
    shelf->stale = false;
    actor_set_label(shelf->store->self, is_stale(shelf->store) ? "listing" : "watching");
    answer_awaiter(shelf->store);
}

void store_on_trouble(struct shelf *shelf, const struct berth_error *cause)
{
    struct store *store = shelf->store;
    if (!shelf->stale) {
        actor_log(store->self, "%s", cause->message);
        return;
    }
    berth_fail(&store->trouble, BERTH_REASON_STORE_FAILED, "%s%s", cause->message,
               berth_error_is(cause, BERTH_REASON_NOT_FOUND)
                   ? "; install berth's CustomResourceDefinitions: kubectl apply -f crds/"
                   : "");
    answer_awaiter(store);
}

static void start(struct actor *self, const void *args)
{
    const struct store_args *given = args;
    struct store *store = actor_state(self);
    store->self = self;
    store->cluster = given->cluster;
    store->namespace = given->namespace;
    store->client = kube_client_new(actor_loop(self), given->cluster);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        shelf_open(&store->shelves[kind], store, kind);
    actor_set_label(self, "listing");
}

static void stop(struct actor *self)
{
    struct store *store = actor_state(self);
    write_abandon_all(store);
    list_each(node, &store->lookups)
        end_lookup(CONTAINER_OF(node, struct lookup, node));
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        shelf_close(&store->shelves[kind]);
    kube_client_close(store->client);
    watchers_free(&store->watchers);
    berth_error_clear(&store->trouble);
}

static const struct actor_handler handlers[] = {
    {&store_write_type, on_write},
    {&store_read_type, on_read},
    {&store_watch_type, on_watch},
    {&kubernetes_store_refresh_type, on_refresh},
    {&kubernetes_store_await_type, on_await},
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

struct actor_ref kubernetes_store_spawn(struct actor_system *system, struct kube_cluster *cluster,
                                        const char *namespace)
{
    struct store_args *args = mem_zalloc(sizeof *args);
    *args = (struct store_args){cluster, namespace};
    const struct actor_options options = {"main", ACTOR_OWN_THREAD, .args = args,
                                          .free_args = free};
    return actor_system_spawn(system, &store_kind, &options);
}

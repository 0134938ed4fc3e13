/* A case is opened for each claim or token that may need something, and looked at, with back-off,
 * until it does not. Nothing is ended on the cache's word: its runtime is read afresh first. */
#include "actors/operator/custodian.h"

#include <stdlib.h>

#include "actors/agent/intake.h"
#include "actors/agent/request.h"
#include "actors/claim/claim.h"
#include "actors/operator/events.h"
#include "actors/store/store.h"
#include "proto/kubeapi/answer.h"
#include "proto/kubeapi/stored.h"
#include "proto/names.h"
#include "runtime/base/backoff.h"
#include "runtime/base/text.h"

enum {
    MAILBOX_LIMIT = 1 << 16,
    LOOK_FIRST_MS = 250,
    LOOK_MOST_MS = 30 * 1000,
};

struct custodian_args {
    struct kube_cluster *cluster;
    struct actor_ref store;
    const char *identity;
};

struct custodian {
    struct actor *self;
    struct actor_ref store;
    struct kube_client *client;
    struct map cases; /* By uid. */
    struct events events;
};

struct open_case {
    struct custodian *custodian;
    const struct object *object;
    unsigned looks;
    struct actor_timer timer;
    struct kube_call *call;
};

static const char *runtime_name(const struct object *object)
{
    const char *name = object->kind == KIND_TOKEN
                           ? json_get_text(object->spec, "runtime")
                           : json_get_text(json_object_get(object->spec, "runtimeRef"), "name");
    return name != NULL ? name : "";
}

static const char *runtime_namespace(const struct object *object)
{
    return object->kind == KIND_TOKEN ? json_get_text(object->spec, "namespace")
                                      : object->namespace;
}

static struct actor_ref find(const struct custodian *custodian, const char *kind,
                             const char *namespace, const char *name)
{
    AUTO(mem_free) char *path = object_path(namespace, name);
    return actor_find(actor_system_of(custodian->self), kind, path);
}

static struct actor_ref actor_of(const struct custodian *custodian, const struct object *claim)
{
    return find(custodian, CLAIM_KIND, claim->namespace, claim->name);
}

/* berth takes its finalizer off a Reaping claim just before it deletes it. */
static bool is_unguarded(const struct object *claim)
{
    return object_owner_uid(claim->json) == NULL ||
           (!stored_has_finalizer(claim->json) &&
            !text_equal(json_get_text(claim->status, "phase"), claim_phase_name(CLAIM_REAPING)));
}

static bool needs_care(const struct custodian *custodian, const struct object *claim)
{
    return kube_is_ending(claim->json) || is_unguarded(claim) || actor_of(custodian, claim).id == 0;
}

/* What can be done. */

static void guard(const struct custodian *custodian, const struct object *claim,
                  const json_t *runtime)
{
    AUTO(json_drop) json_t *patch = stored_finalizer_patch(claim->json, true);
    if (object_owner_uid(claim->json) == NULL) {
        AUTO(object_drop) const struct object *owner = object_new(json_deep_copy(runtime), NULL);
        AUTO(json_drop)
        json_t *others = json_deep_copy(
            json_object_get(json_object_get(claim->json, "metadata"), "ownerReferences"));
        object_set_owner(patch, owner);
        json_array_extend(json_object_get(json_object_get(patch, "metadata"), "ownerReferences"),
                          others);
    }
    const struct kube_request request = {
        KUBE_MERGE,
        {BERTH_API_VERSION, kind_info(KIND_CLAIM)->plural, claim->namespace, .name = claim->name},
        .body = patch,
    };
    kube_call_start(custodian->client, &request, NULL, NULL);
}

/* Returns whether the case can be closed. `runtime` is NULL if there is none. */
static bool settle(const struct custodian *custodian, const struct object *object,
                   const json_t *runtime)
{
    const char *owner = object_owner_uid(object->json);
    bool deleted = kube_is_ending(object->json);
    bool orphaned = runtime == NULL || kube_is_ending(runtime) ||
                    (owner != NULL && !text_equal(owner, kube_meta(runtime, "uid")));
    if (orphaned && owner == NULL && object->status == NULL && !deleted)
        return false; /* It may have come ahead of its runtime. */
    if (orphaned || (deleted && object->status == NULL)) {
        actor_send(custodian->self, custodian->store, store_deletion(object));
        return false;
    }
    if (object->kind != KIND_CLAIM || !needs_care(custodian, object))
        return true;

    struct actor_ref actor = actor_of(custodian, object);
    if (actor.id == 0)
        actor_send(custodian->self,
                   find(custodian, AGENT_KIND, object->namespace, runtime_name(object)),
                   message_new(&intake_hint_type));
    else if (deleted)
        actor_send(custodian->self, actor, claim_evict(object->uid));
    else
        guard(custodian, object, runtime);
    return false;
}

/* Cases. */

static void close_case(struct open_case *open)
{
    if (open == NULL)
        return;
    map_remove(&open->custodian->cases, open->object->uid);
    actor_timer_stop(&open->timer);
    kube_call_cancel(open->call);
    object_drop(&open->object);
    free(open);
}

static void look(struct actor *self, struct actor_timer *timer);

static void on_runtime(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct open_case *open = user;
    struct actor *self = open->custodian->self;
    open->call = NULL;
    if ((err == NULL || answer->status == 404) &&
        settle(open->custodian, open->object, answer->json)) {
        close_case(open);
        return;
    }
    int64_t delay_ms = backoff_ms(++open->looks, LOOK_FIRST_MS, LOOK_MOST_MS);
    actor_timer_start(self, &open->timer, actor_now(self) + delay_ms, look);
}

static void look(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct open_case *open = CONTAINER_OF(timer, struct open_case, timer);
    const char *name = runtime_name(open->object);
    const struct kube_request request = {.path = {BERTH_API_VERSION,
                                                  kind_info(KIND_RUNTIME)->plural,
                                                  runtime_namespace(open->object), .name = name}};
    if (name_is_dns_subdomain(name))
        open->call = kube_call_start(open->custodian->client, &request, on_runtime, open);
    else
        on_runtime(open, &(struct kube_answer){.status = 404}, NULL);
}

static void open_case(struct custodian *custodian, const struct object *object)
{
    close_case(map_get(&custodian->cases, object->uid));
    struct open_case *open = mem_zalloc(sizeof *open);
    *open = (struct open_case){.custodian = custodian, .object = object_hold(object)};
    map_put(&custodian->cases, object->uid, open);
    actor_timer_start(custodian->self, &open->timer, 0, look);
}

static void review(struct custodian *custodian, const struct object *object)
{
    if (object->kind == KIND_CLAIM)
        events_observe(&custodian->events, object);
    if (object->kind == KIND_TOKEN || needs_care(custodian, object) ||
        map_get(&custodian->cases, object->uid) != NULL)
        open_case(custodian, object);
}

/* What to do with each object of a read. */
struct handling {
    void (*handle)(struct custodian *custodian, const struct object *object);
};

static void on_objects(struct actor *self, void *context, void *reply,
                       const struct berth_error *err)
{
    const struct store_objects *objects = reply;
    if (err != NULL)
        actor_fail(self, err);
    for (size_t i = 0; objects != NULL && i < objects->count; i++)
        ((const struct handling *)context)->handle(actor_state(self), objects->items[i]);
}

/* Of the runtime that has just gone, or of all if `owner_uid` is NULL. */
static void read_dependents(struct custodian *custodian, const char *owner_uid)
{
    static const struct handling reviewing = {review};
    static const struct handling suspecting = {open_case};
    static const enum kind kinds[] = {KIND_CLAIM, KIND_TOKEN};
    for (size_t i = 0; i < COUNT(kinds); i++)
        actor_ask(custodian->self, custodian->store, store_read(kinds[i], NULL, NULL, owner_uid),
                  STORE_TIMEOUT_MS, on_objects,
                  (void *)(owner_uid != NULL ? &suspecting : &reviewing));
}

static void on_gone(struct custodian *custodian, const struct object *object)
{
    close_case(map_get(&custodian->cases, object->uid));
    if (object->kind == KIND_RUNTIME) {
        read_dependents(custodian, object->uid);
    } else if (object->kind == KIND_CLAIM) {
        events_forget(&custodian->events, object);
        actor_send(custodian->self, actor_of(custodian, object), claim_evict(object->uid));
    }
}

static void on_event(struct actor *self, void *message)
{
    struct custodian *custodian = actor_state(self);
    const struct store_event *event = message;
    if (event->object == NULL)
        read_dependents(custodian, NULL);
    else if (event->deleted)
        on_gone(custodian, event->object);
    else if (event->object->kind != KIND_RUNTIME)
        review(custodian, event->object);
}

static void start(struct actor *self, const void *args)
{
    static const enum kind watched[] = {KIND_CLAIM, KIND_TOKEN, KIND_RUNTIME};
    const struct custodian_args *given = args;
    struct custodian *custodian = actor_state(self);
    custodian->self = self;
    custodian->store = given->store;
    custodian->client = kube_client_new(actor_loop(self), given->cluster);
    events_open(&custodian->events, self, given->cluster, given->identity);
    for (size_t i = 0; i < COUNT(watched); i++)
        actor_send(self, given->store, store_watch(watched[i], actor_self(self)));
    read_dependents(custodian, NULL);
}

static void stop(struct actor *self)
{
    struct custodian *custodian = actor_state(self);
    map_each(entry, &custodian->cases)
        close_case(entry->value);
    map_free(&custodian->cases);
    events_close(&custodian->events);
    kube_client_close(custodian->client);
}

static const struct actor_kind custodian_kind = {
    .name = "custodian",
    .state_size = sizeof(struct custodian),
    .mailbox_limit = MAILBOX_LIMIT,
    .handlers = (const struct actor_handler[]){{&store_event_type, on_event}, {0}},
    .start = start,
    .stop = stop,
};

struct actor_ref custodian_spawn(struct actor_system *system, struct kube_cluster *cluster,
                                 struct actor_ref store, const char *identity)
{
    struct custodian_args *args = mem_zalloc(sizeof *args);
    *args = (struct custodian_args){cluster, store, identity};
    const struct actor_options options = {"main", ACTOR_SPREAD, .supervised = true, .args = args,
                                          .free_args = free};
    return actor_system_spawn(system, &custodian_kind, &options);
}

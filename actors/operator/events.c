#include "actors/operator/events.h"

#include <stdlib.h>

#include "actors/claim/step.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

enum {
    DELAY_MS = 1000,
    MOST_WAITING = 4096,
};

struct event {
    struct list_node node;
    const struct object *claim;
    json_t *json;
    bool routine; /* Not worth telling once the claim is gone. */
    int64_t due_ms;
};

static void event_free(struct events *events, struct event *event)
{
    list_remove(&events->waiting, &event->node);
    object_drop(&event->claim);
    json_decref(event->json);
    free(event);
}

static void send_due(struct actor *self, struct actor_timer *timer)
{
    struct events *events = CONTAINER_OF(timer, struct events, timer);
    list_each(node, &events->waiting) {
        struct event *event = CONTAINER_OF(node, struct event, node);
        if (event->due_ms > actor_now(self)) {
            actor_timer_start(self, timer, event->due_ms, send_due);
            return;
        }
        const struct kube_request request = {KUBE_CREATE,
                                             {"v1", "events", .namespace = event->claim->namespace},
                                             .body = event->json};
        if (!event->routine || map_get(&events->claims, event->claim->uid) != NULL)
            kube_call_start(events->client, &request, NULL, NULL);
        event_free(events, event);
    }
}

enum weight {
    ROUTINE,
    NOTABLE,
    WARNING
};

static void add(struct events *events, const struct object *claim, enum weight weight,
                const char *reason, const char *message)
{
    if (events->waiting.count == MOST_WAITING)
        return;
    int64_t now_ms = actor_now(events->self);
    struct timestamp_text time = timestamp_format_seconds(now_ms);
    AUTO(mem_free)
    char *name = mem_format("%s.%s.%zu", claim->uid, claim->version, events->waiting.count);
    json_t *metadata =
        json_pack("{s:s, s:{s:s}}", "name", name, "labels", KUBE_MANAGED_BY_LABEL, KUBE_MANAGER);
    json_t *subject = json_pack("{s:s, s:s, s:s, s:s, s:s}", "apiVersion", BERTH_API_VERSION,
                                "kind", kind_info(KIND_CLAIM)->name, "namespace", claim->namespace,
                                "name", claim->name, "uid", claim->uid);
    struct event *event = mem_zalloc(sizeof *event);
    *event = (struct event){
        .claim = object_hold(claim), .routine = weight == ROUTINE, .due_ms = now_ms + DELAY_MS};
    event->json = json_pack(
        "{s:s, s:s, s:o, s:o, s:s, s:s*, s:s*, s:i, s:s, s:s, s:{s:s}, s:s, s:s}", "apiVersion",
        "v1", "kind", "Event", "metadata", metadata, "involvedObject", subject, "type",
        weight == WARNING ? "Warning" : "Normal", "reason", reason, "message", message, "count", 1,
        "firstTimestamp", time.text, "lastTimestamp", time.text, "source", "component",
        KUBE_MANAGER, "reportingComponent", KUBE_MANAGER, "reportingInstance", events->identity);
    list_append(&events->waiting, &event->node);
    if (!actor_timer_running(&events->timer))
        actor_timer_start(events->self, &events->timer, event->due_ms, send_due);
}

static bool differs(const struct object *was, const struct object *now, const char *key)
{
    return !text_equal(json_get_text(was->status, key), json_get_text(now->status, key));
}

static void tell_phase(struct events *events, const struct object *was, const struct object *claim)
{
    const char *reason = json_get_text(claim->status, "reason");
    const char *message = json_get_text(claim->status, "message");
    enum claim_phase phase;
    if (!differs(was, claim, "phase") ||
        !claim_phase_by_name(json_get_text(claim->status, "phase"), &phase))
        return;
    if (phase == CLAIM_QUEUED)
        add(events, claim, ROUTINE, "Queued", "it waits for one of its runtime's slots");
    else if (phase == CLAIM_BOUND)
        add(events, claim, ROUTINE, "Bound", "every port of its sandbox answers");
    else if (phase == CLAIM_REAPING && text_equal(reason, CLAIM_REASON_IDLE))
        add(events, claim, NOTABLE, reason, "it has gone unused for its runtime's idleTimeout");
    else if (phase == CLAIM_REAPING)
        add(events, claim, ROUTINE, reason, "its sandbox ends, and its work is synced back");
    else if (reason != NULL)
        add(events, claim, WARNING, reason, message);
}

static void tell_sync(struct events *events, const struct object *was, const struct object *claim)
{
    AUTO(conditions_free) struct conditions old = {0};
    AUTO(conditions_free) struct conditions new = {0};
    conditions_decode(json_object_get(was->status, "conditions"), &old);
    conditions_decode(json_object_get(claim->status, "conditions"), &new);
    const struct condition *failure = conditions_find(&new, CLAIM_CONDITION_SYNCED);
    if (failure != NULL && conditions_find(&old, CLAIM_CONDITION_SYNCED) == NULL)
        add(events, claim, WARNING, failure->reason, failure->message);
}

void events_observe(struct events *events, const struct object *claim)
{
    AUTO(object_drop) const struct object *was = map_get(&events->claims, claim->uid);
    map_put(&events->claims, claim->uid, (void *)object_hold(claim));
    if (was != NULL) {
        tell_phase(events, was, claim);
        tell_sync(events, was, claim);
    }
}

void events_forget(struct events *events, const struct object *claim)
{
    object_drop(&(const struct object *){map_remove(&events->claims, claim->uid)});
}

void events_open(struct events *events, struct actor *self, struct kube_cluster *cluster,
                 const char *identity)
{
    *events = (struct events){
        .self = self, .client = kube_client_new(actor_loop(self), cluster), .identity = identity};
}

void events_close(struct events *events)
{
    list_each(node, &events->waiting)
        event_free(events, CONTAINER_OF(node, struct event, node));
    map_each(entry, &events->claims)
        object_drop(&(const struct object *){entry->value});
    map_free(&events->claims);
    kube_client_close(events->client);
}

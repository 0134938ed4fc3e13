/* A job carries out one write, a change at a time. Each change waits for those before it to the
 * same object, and is then judged against the cache, so that nothing is sent that would change
 * nothing. If the API server shows the cache to be behind, the job looks, and judges again. */
#include <stdlib.h>

#include "actors/store/kubernetes/state.h"
#include "actors/store/revise.h"
#include "proto/kubeapi/answer.h"
#include "proto/kubeapi/stored.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

enum {
    MOST_LOOKS = 5
};

struct job {
    struct list_node in_lane;
    struct store *store;
    struct store_write *write;
    struct store_objects *answer; /* Its count says which change is under way. */
    struct actor_timer turn;

    /* Of that change. */
    const struct object *wanted;
    struct place place;
    char *lane;
    const struct object *subject; /* The cache's, when the latest call began; or NULL. */
    enum store_outcome outcome;   /* If that call succeeds. */
    unsigned looks;
    bool created; /* Its status has yet to follow. */
};

static void judge(struct job *job);
static void next_change(struct job *job);

static enum store_verb verb_of(const struct job *job)
{
    return job->write->changes[job->answer->count].verb;
}

static void on_turn(struct actor *self UNUSED, struct actor_timer *timer)
{
    judge(CONTAINER_OF(timer, struct job, turn));
}

static void give_turn(struct job *job)
{
    actor_timer_start(job->store->self, &job->turn, 0, on_turn);
}

static void end_change(struct job *job)
{
    struct list *lane = job->lane != NULL ? map_get(&job->store->lanes, job->lane) : NULL;
    actor_timer_stop(&job->turn);
    if (lane != NULL) {
        list_remove(lane, &job->in_lane);
        if (lane->first != NULL)
            give_turn(CONTAINER_OF(lane->first, struct job, in_lane));
        else
            free(map_remove(&job->store->lanes, job->lane));
    }
    mem_free(&job->lane);
    place_free(&job->place);
    object_drop(&job->wanted);
    object_drop(&job->subject);
    job->looks = 0;
    job->created = false;
}

static void job_free(struct job *job)
{
    end_change(job);
    message_free(job->write);
    message_free(job->answer);
    free(job);
}

static void conclude(struct job *job, enum store_outcome outcome, const struct object *object)
{
    struct store_objects *answer = job->answer;
    answer->outcomes[answer->count] = outcome;
    answer->items[answer->count++] = object_hold(object);
    end_change(job);
    next_change(job);
}

static void refuse(struct job *job, const struct berth_error *cause)
{
    struct actor *self = job->store->self;
    bool open = job->created || actor_error_is_undecided(cause) ||
                berth_error_is(cause, BERTH_REASON_UNREACHABLE) ||
                berth_error_is(cause, BERTH_REASON_CONFLICT);
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, open ? BERTH_REASON_OVERLOADED : BERTH_REASON_STORE_FAILED,
               "cannot store the %s %s: %s", kind_info(job->wanted->kind)->name, job->wanted->name,
               cause->message);
    if (!open)
        actor_log(self, "%s", err.message);
    if (job->write->head.reply_to.actor.id == 0)
        shelf_remind(job->place.shelf);
    actor_refuse_with(self, job->write->head.reply_to, &err);
    job_free(job);
}

/* Calls. */

static void call(struct job *job, enum kube_verb verb, const char *part, json_t *body,
                 kube_done_fn *done)
{
    AUTO(json_drop) json_t *owned = body;
    struct kube_request request = {verb, place_path(&job->place), .body = owned};
    request.path.part = part;
    if (verb == KUBE_CREATE)
        request.path.name = NULL;
    request.unfenced = part == NULL && job->wanted->kind != KIND_CLAIM;
    const struct object *subject = object_hold(place_object(&job->place));
    object_drop(&job->subject);
    job->subject = subject;
    kube_call_start(job->store->client, &request, done, job);
}

static void on_looked(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct job *job = user;
    if (place_learn(&job->place, job->subject != NULL ? job->subject->uid : NULL, answer))
        judge(job);
    else
        refuse(job, err);
}

static void look(struct job *job)
{
    job->looks++;
    call(job, KUBE_GET, NULL, NULL, on_looked);
}

/* Returns whether a write failed, in which case the job has gone on its way. */
static bool has_failed(struct job *job, const struct kube_answer *answer,
                       const struct berth_error *err)
{
    if (err == NULL)
        return false;
    /* What a creation does not find is its namespace. */
    bool creating = job->outcome == STORE_CREATED && !job->created;
    bool behind = answer->status == 409 || (answer->status == 404 && !creating);
    if (behind && job->looks < MOST_LOOKS)
        look(job);
    else
        refuse(job, err);
    return true;
}

static void on_written(void *user, struct kube_answer *answer, const struct berth_error *err);

static void put_status(struct job *job, const json_t *current)
{
    json_t *body = json_deep_copy(current);
    json_object_del(body, "status");
    json_object_set_new(body, "status", json_deep_copy(job->wanted->status));
    call(job, KUBE_REPLACE, "status", body, on_written);
}

static void on_written(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct job *job = user;
    if (has_failed(job, answer, err))
        return;
    kube_mirror_note(job->place.shelf->mirror, answer->json);
    if (job->outcome == STORE_CREATED && job->wanted->status != NULL && !job->created) {
        job->created = true;
        put_status(job, answer->json);
        return;
    }
    /* The cache may have gone past this version already. */
    AUTO(object_drop)
    const struct object *stored =
        stored_decode(job->wanted->kind, answer->json, place_object(&job->place), NULL);
    conclude(job, stored != NULL ? job->outcome : STORE_MISSING, stored);
}

static void conclude_deleted(struct job *job)
{
    AUTO(object_drop) const struct object *subject = mem_take(&job->subject);
    kube_mirror_note_gone(job->place.shelf->mirror, job->place.namespace, job->place.name,
                          subject->uid);
    conclude(job, STORE_DELETED, subject);
}

static void on_deleted(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    if (!has_failed(user, answer, err))
        conclude_deleted(user);
}

static void on_unguarded(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct job *job = user;
    if (has_failed(job, answer, err))
        return;
    if (kube_is_ending(answer->json)) {
        conclude_deleted(job);
        return;
    }
    kube_mirror_note(job->place.shelf->mirror, answer->json);
    judge(job);
}

static void remove_object(struct job *job, const struct object *cached)
{
    if (stored_has_finalizer(cached->json))
        call(job, KUBE_MERGE, NULL, stored_finalizer_patch(cached->json, false), on_unguarded);
    else
        call(job, KUBE_DELETE, NULL,
             json_pack("{s:s, s:s, s:s, s:{s:s}}", "apiVersion", "v1", "kind", "DeleteOptions",
                       "propagationPolicy", "Background", "preconditions", "uid", cached->uid),
             on_deleted);
}

/* Judging. */

/* Whether the name is that of one that is on its way out, or that berth cannot read. */
static bool is_name_blocked(const struct job *job, const struct object *cached)
{
    if (cached == NULL)
        return place_json(&job->place) != NULL;
    const char *owner = object_owner_uid(cached->json);
    return verb_of(job) == STORE_CREATE &&
           (kube_is_ending(cached->json) ||
            (owner != NULL && !text_equal(owner, object_owner_uid(job->wanted->json))));
}

static void judge(struct job *job)
{
    enum store_verb verb = verb_of(job);
    enum kind kind = job->wanted->kind;
    const struct object *cached = place_object(&job->place);
    if ((verb == STORE_CREATE || verb == STORE_APPLY) && is_name_blocked(job, cached)) {
        refuse(job, &(struct berth_error){BERTH_REASON_OVERLOADED,
                                          "one of that name is being deleted, or is invalid"});
        return;
    }
    AUTO(json_drop) json_t *wanted = json_deep_copy(job->wanted->json);
    AUTO(json_drop) json_t *revised = cached != NULL ? json_deep_copy(cached->json) : NULL;
    job->outcome = revise(verb, wanted, &revised, &(struct birth){0});

    bool doubtful = job->outcome == STORE_MISSING ||
                    (job->outcome == STORE_CONFLICT && verb != STORE_SET_STATUS);
    if (job->outcome == STORE_CREATED) {
        job->created = false;
        call(job, KUBE_CREATE, NULL, stored_encode(kind, job->wanted->json), on_written);
    } else if (job->outcome == STORE_CHANGED && verb == STORE_SET_STATUS) {
        put_status(job, place_json(&job->place));
    } else if (job->outcome == STORE_CHANGED) {
        json_set_text(json_object_get(revised, "metadata"), "resourceVersion",
                      kube_meta(place_json(&job->place), "resourceVersion"));
        call(job, KUBE_REPLACE, NULL, stored_encode(kind, revised), on_written);
    } else if (job->outcome == STORE_DELETED && cached != NULL) {
        remove_object(job, cached);
    } else if (doubtful && job->looks == 0) {
        look(job);
    } else {
        conclude(job, job->outcome, cached);
    }
}

static void join_lane(struct job *job)
{
    job->lane = mem_format("%d/%s/%s", job->wanted->kind, job->place.namespace, job->place.name);
    struct list *lane = map_get(&job->store->lanes, job->lane);
    if (lane == NULL) {
        lane = mem_zalloc(sizeof *lane);
        map_put(&job->store->lanes, job->lane, lane);
        give_turn(job);
    }
    list_append(lane, &job->in_lane);
}

static void next_change(struct job *job)
{
    struct actor *self = job->store->self;
    struct reply_to to = job->write->head.reply_to;
    if (job->answer->count == job->write->count) {
        actor_reply(self, to, mem_take(&job->answer));
        job_free(job);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    job->wanted = object_new(mem_take(&job->write->changes[job->answer->count].resource), &err);
    if (job->wanted == NULL) {
        actor_refuse_with(self, to, &err);
        job_free(job);
        return;
    }
    job->place = place_of(job->store, job->wanted->kind, job->wanted->namespace, job->wanted->name);
    if (place_is_watched(&job->place))
        join_lane(job);
    else
        refuse(job, &(struct berth_error){BERTH_REASON_FORBIDDEN,
                                          "its namespace is not the one of --watch-namespace"});
}

void write_begin(struct store *store, struct store_write *write)
{
    struct job *job = mem_zalloc(sizeof *job);
    *job = (struct job){.store = store, .write = write, .answer = message_new(&store_objects_type)};
    job->answer->items = mem_array(write->count, sizeof *job->answer->items);
    job->answer->outcomes = mem_array(write->count, sizeof *job->answer->outcomes);
    next_change(job);
}

void write_abandon_all(struct store *store)
{
    while (store->lanes.entries.first != NULL) {
        const struct list *lane =
            CONTAINER_OF(store->lanes.entries.first, struct map_entry, order)->value;
        struct job *job = CONTAINER_OF(lane->first, struct job, in_lane);
        actor_refuse(store->self, job->write->head.reply_to, BERTH_REASON_GONE,
                     "the store has stopped");
        job_free(job);
    }
    map_free(&store->lanes);
}

/* The writes that make, mend and remove a site's objects. Each answer goes into the mirror at once,
 * so no step is repeated because a watch is late. */
#include "actors/launcher/kubernetes/site.h"
#include "proto/kube/drift.h"
#include "proto/reasons.h"
#include "proto/resource/warm.h"
#include "runtime/base/text.h"

static enum part part_of(const json_t *object)
{
    static const char *const kinds[] = {[PART_POLICY] = "NetworkPolicy",
                                        [PART_SERVICE] = "Service",
                                        [PART_DEPLOYMENT] = "Deployment"};
    enum part part = 0;
    while (part < PART_POD && !text_equal(json_get_text(object, "kind"), kinds[part]))
        part++;
    return part;
}

static struct kube_path path_of(const json_t *object)
{
    return part_path(part_of(object), kube_meta(object, "namespace"), kube_meta(object, "name"));
}

static struct kube_mirror *mirror_of(const struct site *site, const json_t *object)
{
    return site->fleet->feeds[part_of(object)].mirror;
}

void step_call(struct site *site, const struct kube_request *request, kube_done_fn *done)
{
    site->call = kube_call_start(site->fleet->client, request, done, site);
}

void step_end(struct site *site)
{
    site->call = NULL;
    site_wake(site);
}

/* Ends the step, and returns what it was about. */
static json_t *take_subject(struct site *site)
{
    step_end(site);
    return mem_take(&site->subject);
}

void step_failed(struct site *site, const char *what, const struct berth_error *err)
{
    AUTO(berth_error_clear) struct berth_error cause = {0};
    berth_fail(&cause, BERTH_REASON_LAUNCH_FAILED, "cannot write its %s: %s", what, err->message);
    if (berth_error_is(err, BERTH_REASON_FORBIDDEN) ||
        berth_error_is(err, BERTH_REASON_BAD_REQUEST))
        site_report(site, &cause);
    site_pause(site, &cause);
}

/* Removing. */

static void on_deleted(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct site *site = user;
    AUTO(json_drop) json_t *object = take_subject(site);
    enum part part = part_of(object);
    if (err != NULL && !berth_error_is(err, BERTH_REASON_NOT_FOUND) &&
        !berth_error_is(err, BERTH_REASON_CONFLICT))
        site_pause(site, err);
    else if ((part == PART_DEPLOYMENT || part == PART_POD) && kube_is_ending(answer->json))
        kube_mirror_note(mirror_of(site, object), answer->json);
    else
        kube_mirror_note_gone(mirror_of(site, object), site->namespace, kube_meta(object, "name"),
                              kube_meta(object, "uid"));
}

/* A Deployment stays until its pods are gone, and gets no more. */
void step_delete(struct site *site, const json_t *object)
{
    bool has_pods = part_of(object) == PART_DEPLOYMENT;
    AUTO(json_drop)
    json_t *options =
        json_pack("{s:s, s:{s:s}}", "propagationPolicy", has_pods ? "Foreground" : "Background",
                  "preconditions", "uid", kube_meta(object, "uid"));
    site->subject = json_deep_copy(object);
    step_call(site, &(struct kube_request){KUBE_DELETE, path_of(object), .body = options},
              on_deleted);
}

/* A pod that has lost one of these labels is under no policy, and its ReplicaSet lets it go. */
static bool is_selected(const struct site *site, const json_t *pod)
{
    const char *component = kube_label(pod, KUBE_LABEL_COMPONENT);
    bool named = warm_is_name(site->lineage)
                     ? text_equal(kube_label(pod, KUBE_LABEL_SANDBOX), site->lineage)
                     : text_equal(kube_label(pod, KUBE_LABEL_CLAIM), site->stay.owner.name);
    return named && (text_equal(component, KUBE_SANDBOX) || text_equal(component, KUBE_PROXY));
}

static bool is_unwanted(const struct site *site, const json_t *object)
{
    return site->ending || !site_owns(site, object) ||
           (part_of(object) == PART_POD && !is_selected(site, object));
}

/* Returns whether none of them is left. */
static bool clear_part(struct site *site, enum part part)
{
    bool clear = true;
    map_each(entry, &site->objects[part]) {
        if (!is_unwanted(site, entry->value))
            continue;
        clear = false;
        bool goes_with_owner = part == PART_POD && object_owner_uid(entry->value) != NULL;
        if (!goes_with_owner && !kube_is_ending(entry->value)) {
            step_delete(site, entry->value);
            break;
        }
    }
    return clear;
}

/* A policy outlasts its pods. */
bool step_clear(struct site *site)
{
    return clear_part(site, PART_DEPLOYMENT) && clear_part(site, PART_POD) &&
           clear_part(site, PART_SERVICE) && clear_part(site, PART_POLICY);
}

/* Making and mending. */

static void on_replaced(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct site *site = user;
    AUTO(json_drop) json_t *sent = take_subject(site);
    if (err == NULL) {
        kube_mirror_note(mirror_of(site, sent), answer->json);
        if (!site->stay.adopting)
            site_pause(site, NULL); /* Someone may be changing it back. */
    } else if (berth_error_is(err, BERTH_REASON_BAD_REQUEST) && part_of(sent) != PART_POLICY) {
        step_delete(site, sent); /* What differs cannot be changed. */
    } else {
        step_failed(site, json_get_text(sent, "kind"), err);
    }
}

static void replace(struct site *site, const json_t *found, const json_t *wanted)
{
    const json_t *body = site->subject = kube_mended(found, wanted);
    step_call(site, &(struct kube_request){KUBE_REPLACE, path_of(body), .body = body}, on_replaced);
}

/* The name is taken by something that the mirror has not seen, or that has lost its labels. */
static void on_namesake(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct site *site = user;
    AUTO(json_drop) json_t *wanted = take_subject(site);
    const json_t *found = answer->json;
    AUTO(berth_error_clear) struct berth_error taken = {0};
    if (err != NULL || kube_is_ending(found)) {
        site_pause(site, err);
    } else if (text_equal(kube_label(found, KUBE_LABEL_LINEAGE), site->lineage) &&
               text_equal(kube_label(found, KUBE_MANAGED_BY_LABEL), KUBE_MANAGER)) {
        kube_mirror_note(mirror_of(site, wanted), answer->json);
        site_pause(site, NULL);
    } else if (site_owns(site, found)) {
        replace(site, found, wanted);
    } else {
        berth_fail(&taken, BERTH_REASON_LAUNCH_FAILED,
                   "there is a %s named %s already, which is not berth's",
                   json_get_text(wanted, "kind"), kube_meta(wanted, "name"));
        site_report(site, &taken);
    }
}

static void on_created(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct site *site = user;
    AUTO(json_drop) json_t *wanted = take_subject(site);
    if (err == NULL) {
        kube_mirror_note(mirror_of(site, wanted), answer->json);
    } else if (berth_error_is(err, BERTH_REASON_CONFLICT)) {
        step_call(site, &(struct kube_request){KUBE_GET, .path = path_of(wanted)}, on_namesake);
        site->subject = mem_take(&wanted);
    } else {
        step_failed(site, json_get_text(wanted, "kind"), err);
    }
}

static void create(struct site *site, json_t *wanted)
{
    struct kube_request request = {KUBE_CREATE, path_of(wanted), .body = wanted};
    request.path.name = NULL;
    site->subject = json_incref(wanted);
    site->stay.claim_is_there = false;
    step_call(site, &request, on_created);
}

static void on_claim(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct site *site = user;
    step_end(site);
    if (err != NULL && !berth_error_is(err, BERTH_REASON_NOT_FOUND))
        site_pause(site, err);
    else if (err == NULL && !kube_is_ending(answer->json) &&
             text_equal(kube_meta(answer->json, "uid"), site->stay.owner.uid))
        site->stay.claim_is_there = true;
    else
        site_report(site, &(struct berth_error){BERTH_REASON_GONE, "its claim has been deleted"});
}

void step_read_claim(struct site *site, const char *name, kube_done_fn *done)
{
    const struct kube_path claim = {BERTH_API_VERSION, kind_info(KIND_CLAIM)->plural,
                                    site->namespace, .name = name};
    step_call(site, &(struct kube_request){KUBE_GET, .path = claim}, done);
}

/* Kubernetes deletes whatever a deleted owner has, and would again each time that it was made. */
static void check_owner(struct site *site, const json_t *missing)
{
    AUTO(berth_error_clear) struct berth_error loss = {0};
    berth_fail(&loss, BERTH_REASON_GONE, "its %s was deleted", json_get_text(missing, "kind"));
    if (site->stay.sandbox->tenancy->warm)
        site_report(site, &loss);
    else
        step_read_claim(site, site->stay.owner.name, on_claim);
}

bool step_ensure(struct site *site, json_t *object)
{
    AUTO(json_drop) json_t *wanted = object;
    const json_t *found = map_get(&site->objects[part_of(wanted)], kube_meta(wanted, "name"));
    if (found == NULL && site->stay.built && !site->stay.claim_is_there)
        check_owner(site, wanted);
    else if (found == NULL)
        create(site, wanted);
    else if (kube_is_ending(found))
        return false;
    else if (kube_is_intact(found, wanted))
        return true;
    else
        replace(site, found, wanted);
    return false;
}

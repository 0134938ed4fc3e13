#include "actors/agent/intake.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "actors/claim/claim.h"
#include "proto/api/sandbox.h"
#include "proto/kubeapi/answer.h"
#include "proto/names.h"
#include "proto/reasons.h"
#include "proto/resource/warm.h"
#include "runtime/actor/system.h"
#include "runtime/base/text.h"

#define USUAL_TARGET_PATH "results"

enum {
    CLOCK_SLACK_MS = 3600 * 1000
};

const struct message_type intake_hint_type = {"intake", sizeof(struct message),
                                              .repeat = message_repeat_plain};

int intake_check_limits(const struct intake *intake, const struct registry_sandbox *sandbox,
                        const char *session, struct berth_error *err)
{
    int64_t most = intake->config->runtime.max_per_session;
    if (roster_count(intake->roster, session, NULL) >= most)
        return berth_fail(err, BERTH_REASON_MAX_PER_SESSION,
                          "the session has reached the runtime's maxPerSession of %" PRId64
                          "; release one of its sandboxes first",
                          most);
    if (roster_count(intake->roster, session, sandbox->name) >= sandbox->max_instances)
        return berth_fail(err, BERTH_REASON_MAX_INSTANCES,
                          "the session has reached the maxInstances of %s, %" PRId64
                          "; use or release one that it holds",
                          sandbox->name, sandbox->max_instances);
    return 0;
}

/* Reading a claim that anybody may have written. */

/* Once it has a directory, it stays in that Workspace. */
static char *workspace_of(const struct intake *intake, const struct object *claim)
{
    const char *directory = json_get_text(claim->status, "directory");
    AUTO(mem_free)
    char *first = directory != NULL ? mem_strndup(directory, strcspn(directory, "/")) : NULL;
    return mem_strdup(name_is_dns_subdomain(first) ? first : intake->config->runtime.workspace);
}

static void amend_spec(const struct intake *intake, const struct object *claim, json_t *spec)
{
    const char *handle = json_get_text(spec, "handle");
    const struct catalog_entry *entry =
        handle != NULL ? catalog_find(intake->config->catalog, handle) : NULL;
    const struct registry_sandbox *sandbox = entry != NULL ? entry->sandbox : NULL;
    AUTO(mem_free) char *workspace = workspace_of(intake, claim);
    json_object_set_new(spec, "workspaceRef", json_pack("{s:s}", "name", workspace));
    json_set_text(spec, "targetPath", sandbox != NULL ? sandbox->target_path : USUAL_TARGET_PATH);
    if (json_object_get(spec, "class") == NULL)
        json_object_set_new(
            spec, "class",
            json_pack("{s:s, s:s}", "name", sandbox != NULL ? sandbox->class_name : "", "kind",
                      kind_info(sandbox != NULL ? sandbox->class_kind : KIND_CLASS)->name));

    int64_t arrival_ms = json_get_int(spec, "arrival", 0) / 1000;
    if (llabs(arrival_ms - object_created_ms(claim)) > CLOCK_SLACK_MS)
        json_object_set_new(spec, "arrival", json_integer(object_created_ms(claim) * 1000));
    if (json_get_int(spec, "attempt", 0) > INT32_MAX)
        json_object_del(spec, "attempt");
    json_object_del(spec, "priority");
}

static bool is_started(const struct object *claim)
{
    return json_get_text(claim->status, "phase") != NULL;
}

static int decode(const struct intake *intake, const struct object *claim, struct claim_record *out,
                  struct berth_error *err)
{
    if (!intake->links->plane->shared_store)
        return claim_decode(claim, out, err);
    if (warm_is_name(claim->name))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is a name for a warm sandbox",
                          claim->name);
    json_t *json = json_deep_copy(claim->json);
    amend_spec(intake, claim, json_object_get(json, "spec"));
    if (!is_started(claim))
        json_object_set_new(json, "status",
                            json_pack("{s:s}", "phase", claim_phase_name(CLAIM_QUEUED)));
    AUTO(object_drop) const struct object *amended = object_new(json, err);
    if (claim_decode(amended, out, err) < 0)
        return -1;
    const struct sandbox_key key = {.session = out->spec.session, .handle = out->spec.handle};
    if (sandbox_key_check(&key, err) < 0)
        return berth_fail_context(err, "the claim %s/%s", claim->namespace, claim->name);
    return 0;
}

static bool is_ours(const struct intake *intake, const struct object *claim)
{
    const struct object *runtime = intake->config->object;
    const char *owner = object_owner_uid(claim->json);
    return (owner == NULL || text_equal(owner, runtime->uid)) &&
           text_equal(json_get_text(json_object_get(claim->spec, "runtimeRef"), "name"),
                      runtime->name);
}

/* Seating. */

/* A claim that has ended keeps its slot until it reports that its sandbox is gone. */
static void seat(const struct intake *intake, struct claim_record *record, bool started)
{
    enum seat_stage stage = record->status.phase == CLAIM_QUEUED ? SEAT_QUEUED : SEAT_HOLDING;
    struct seat *seat = roster_add(intake->roster, record->spec.session, record->spec.handle, stage,
                                   record->spec.arrival);
    roster_rank(intake->roster, seat, record->spec.priority);
    seat->claim = claim_spawn(intake->agent, intake->links, intake->config, record,
                              started ? CLAIM_FROM_STORE : CLAIM_NEW_QUEUED);
}

void intake_resume(const struct intake *intake, const struct object *claim)
{
    if (intake->links->plane->shared_store && (!is_started(claim) || !is_ours(intake, claim)))
        return;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(claim_record_free) struct claim_record record = {0};
    if (decode(intake, claim, &record, &err) < 0)
        actor_log(intake->agent, "%s, and is left as it is", err.message);
    else if (roster_find(intake->roster, record.spec.session, record.spec.handle) == NULL)
        seat(intake, &record, true);
}

static int check_room(const struct intake *intake, const struct claim_record *record,
                      const struct catalog_entry *entry, struct berth_error *err)
{
    if (roster_find(intake->roster, record->spec.session, record->spec.handle) != NULL)
        return berth_fail(err, BERTH_REASON_CONFLICT,
                          "an earlier claim has its session and handle");
    return entry != NULL ? intake_check_limits(intake, entry->sandbox, record->spec.session, err)
                         : 0;
}

static void admit(const struct intake *intake, const struct object *claim)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(claim_record_free) struct claim_record record = {0};
    const struct catalog_entry *entry = NULL;
    if (decode(intake, claim, &record, &err) < 0 ||
        (!is_started(claim) &&
         (entry = agent_config_admit(intake->config, record.spec.handle, &err)) == NULL)) {
        actor_log(intake->agent, "the claim %s is left as it is: %s", claim->name, err.message);
    } else if (check_room(intake, &record, entry, &err) < 0) {
        actor_log(intake->agent, "the claim %s is removed: %s", claim->name, err.message);
        actor_send(intake->agent, intake->links->plane->store, store_deletion(claim));
    } else {
        seat(intake, &record, is_started(claim));
    }
}

/* Times have whole seconds, and a claim that nobody has changed has the version of its creation. */
static int by_age(const void *left, const void *right)
{
    const struct object *a = *(const struct object *const *)left;
    const struct object *b = *(const struct object *const *)right;
    if (is_started(a) != is_started(b))
        return is_started(a) ? -1 : 1;
    if (object_created_ms(a) != object_created_ms(b))
        return object_created_ms(a) < object_created_ms(b) ? -1 : 1;
    return (kube_version(a->json) > kube_version(b->json)) -
           (kube_version(a->json) < kube_version(b->json));
}

void intake_admit(const struct intake *intake, const struct store_objects *claims)
{
    AUTO(mem_free) const struct object **unseated = mem_array(claims->count + 1, sizeof *unseated);
    size_t count = 0;
    for (size_t i = 0; i < claims->count; i++) {
        const struct object *claim = claims->items[i];
        AUTO(mem_free) char *path = object_path(claim->namespace, claim->name);
        if (is_ours(intake, claim) &&
            actor_find(actor_system_of(intake->agent), CLAIM_KIND, path).id == 0)
            unseated[count++] = claim;
    }
    qsort(unseated, count, sizeof *unseated, by_age);
    for (size_t i = 0; i < count; i++)
        admit(intake, unseated[i]);
}

#include "proto/resource/claim.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/digest.h"
#include "proto/names.h"
#include "proto/resource/warm.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

/* With a prefix of 16, a digest of 20 and an attempt, a name leaves room for suffixes. */
enum {
    NAME_PREFIX = 16,
    NAME_DIGITS = 20,
    SHORT_UID = 8
};

static const char *const phase_names[CLAIM_PHASE_COUNT] = {
    [CLAIM_QUEUED] = "Queued", [CLAIM_PROVISIONING] = "Provisioning", [CLAIM_BOUND] = "Bound",
    [CLAIM_FAILED] = "Failed", [CLAIM_REAPING] = "Reaping",
};

const char *claim_phase_name(enum claim_phase phase)
{
    return phase_names[phase];
}

bool claim_phase_by_name(const char *name, enum claim_phase *out)
{
    for (enum claim_phase phase = 0; phase < CLAIM_PHASE_COUNT; phase++) {
        if (text_equal(phase_names[phase], name)) {
            *out = phase;
            return true;
        }
    }
    return false;
}

char *claim_lineage(const char *namespace, const struct claim_spec *spec)
{
    const char *parts[] = {namespace, spec->runtime, spec->session, spec->handle};
    AUTO(mem_free) char *digest = digest_hex(parts, COUNT(parts), NAME_DIGITS);

    /* The sandbox's first word helps people. It begins with a letter, as a Service's name must. */
    size_t word = strspn(spec->handle, "abcdefghijklmnopqrstuvwxyz");
    if (word == 0)
        return mem_format("claim-%s", digest);
    return mem_format("%.*s-%s", word < NAME_PREFIX ? (int)word : NAME_PREFIX, spec->handle,
                      digest);
}

char *claim_name(const char *namespace, const struct claim_spec *spec)
{
    AUTO(mem_free) char *lineage = claim_lineage(namespace, spec);
    return mem_format("%s-%" PRId64, lineage, spec->attempt);
}

char *claim_own_directory(const struct claim_record *claim)
{
    const struct claim_spec *spec = &claim->spec;
    if (spec->mount.role != NULL)
        return mem_format("%s/%s/%s", spec->workspace_ref, claim->namespace, spec->mount.directory);
    if (!spec->session_workspace)
        return mem_format("%s/%s/" PATH_SANDBOXES "/%s", spec->workspace_ref, claim->namespace,
                          claim->name);
    AUTO(mem_free) char *lineage = claim_lineage(claim->namespace, spec);
    return mem_format("%s/%s/" PATH_SESSIONS "/%s", spec->workspace_ref, claim->namespace, lineage);
}

char *claim_directory(const struct claim_record *claim)
{
    if (claim->status.sandbox != NULL)
        return warm_directory(claim->spec.workspace_ref, claim->namespace, claim->status.sandbox);
    return claim_own_directory(claim);
}

char *claim_destination(const struct claim_record *claim)
{
    return mem_format("%s/%s/%s/%s-%.*s", claim->spec.workspace_ref, claim->namespace,
                      claim->spec.target_path, claim->name, SHORT_UID, claim->uid);
}

static json_t *spec_encode(const struct claim_spec *spec)
{
    json_t *json =
        json_pack("{s:{s:s}, s:s, s:s, s:{s:s, s:s}, s:s, s:{s:s}, s:s, s:I, s:I}", "runtimeRef",
                  "name", spec->runtime, "session", spec->session, "handle", spec->handle, "class",
                  "name", spec->class_name, "kind", kind_info(spec->class_kind)->name, "targetPath",
                  spec->target_path, "workspaceRef", "name", spec->workspace_ref, "workspace",
                  spec->session_workspace ? "session" : "claim", "arrival",
                  (json_int_t)spec->arrival, "attempt", (json_int_t)spec->attempt);
    if (spec->priority != 0)
        json_object_set_new(json, "priority", json_integer(spec->priority));
    json_set_text(json, "replaces", spec->replaces);
    if (spec->mount.role != NULL)
        json_object_set_new(json, "mount", mount_encode(&spec->mount));
    if (spec->connections.count > 0)
        json_object_set_new(json, "connections", grants_encode(&spec->connections));
    if (!overrides_empty(&spec->overrides))
        json_object_set_new(json, "overrides", overrides_encode(&spec->overrides));
    return json;
}

static void set_time(json_t *object, const char *key, int64_t ms)
{
    if (ms != 0)
        json_set_text(object, key, timestamp_format(ms).text);
}

json_t *claim_status_encode(const struct claim_status *status)
{
    json_t *json = json_object();
    json_set_text(json, "phase", claim_phase_name(status->phase));
    json_set_text(json, "reason", status->reason);
    json_set_text(json, "message", status->message);
    set_time(json, "since", status->since_ms);
    json_object_set_new(json, "addresses", addresses_encode(&status->addresses));
    json_set_text(json, "directory", status->directory);
    json_set_text(json, "sandbox", status->sandbox);
    json_set_text(json, "previousWork", status->previous_work);
    json_set_text(json, "revision", status->revision);
    set_time(json, "lastUsedAt", status->last_used_ms);
    set_time(json, "usedUntil", status->used_until_ms);
    json_object_set_new(json, "conditions", conditions_encode(&status->conditions));
    json_object_set_new(json, "observedGeneration", json_integer(1));
    return json;
}

json_t *claim_encode(const struct claim_record *claim)
{
    json_t *json = object_skeleton(KIND_CLAIM, claim->namespace, claim->name);
    json_object_set_new(json, "spec", spec_encode(&claim->spec));
    json_object_set_new(json, "status", claim_status_encode(&claim->status));
    return json;
}

static char *copy_text(const json_t *object, const char *key)
{
    return mem_strdup(json_get_text(object, key));
}

static bool spec_decode(const json_t *json, struct claim_spec *spec)
{
    const json_t *class = json_object_get(json, "class");
    spec->runtime = copy_text(json_object_get(json, "runtimeRef"), "name");
    spec->session = copy_text(json, "session");
    spec->handle = copy_text(json, "handle");
    spec->class_name = copy_text(class, "name");
    spec->target_path = copy_text(json, "targetPath");
    spec->workspace_ref = copy_text(json_object_get(json, "workspaceRef"), "name");
    spec->session_workspace = text_equal(json_get_text(json, "workspace"), "session");
    spec->arrival = json_get_int(json, "arrival", 0);
    spec->priority = (int32_t)json_get_int(json, "priority", 0);
    spec->attempt = json_get_int(json, "attempt", 0);
    spec->replaces = copy_text(json, "replaces");
    grants_decode(json_object_get(json, "connections"), &spec->connections);
    mount_decode(json_object_get(json, "mount"), &spec->mount);
    if (spec->mount.role != NULL && spec->mount.directory == NULL)
        return false;
    return spec->runtime != NULL && spec->session != NULL && spec->handle != NULL &&
           spec->class_name != NULL && spec->target_path != NULL && spec->workspace_ref != NULL &&
           kind_by_name(json_get_text(class, "kind"), &spec->class_kind);
}

static bool status_decode(const json_t *json, struct claim_status *status)
{
    status->reason = copy_text(json, "reason");
    status->message = copy_text(json, "message");
    timestamp_parse(json_get_text(json, "since"), &status->since_ms);
    addresses_decode(json_object_get(json, "addresses"), &status->addresses);
    status->directory = copy_text(json, "directory");
    status->sandbox = mem_strdup(warm_adopted(json));
    status->previous_work = copy_text(json, "previousWork");
    status->revision = copy_text(json, "revision");
    timestamp_parse(json_get_text(json, "lastUsedAt"), &status->last_used_ms);
    timestamp_parse(json_get_text(json, "usedUntil"), &status->used_until_ms);
    conditions_decode(json_object_get(json, "conditions"), &status->conditions);
    return claim_phase_by_name(json_get_text(json, "phase"), &status->phase) &&
           (status->sandbox == NULL || warm_is_name(status->sandbox));
}

int claim_decode(const struct object *object, struct claim_record *out, struct berth_error *err)
{
    *out = (struct claim_record){
        .namespace = mem_strdup(object->namespace),
        .name = mem_strdup(object->name),
        .uid = mem_strdup(object->uid),
        .version = mem_strdup(object->version),
        .created_ms = object_created_ms(object),
    };
    if (spec_decode(object->spec, &out->spec) && status_decode(object->status, &out->status) &&
        overrides_decode(json_object_get(object->spec, "overrides"), &out->spec.overrides, NULL) ==
            0)
        return 0;
    claim_record_free(out);
    return berth_fail(err, BERTH_REASON_INTERNAL, "the stored claim %s/%s is damaged",
                      object->namespace, object->name);
}

void claim_record_free(struct claim_record *claim)
{
    struct claim_spec *spec = &claim->spec;
    struct claim_status *status = &claim->status;
    char *texts[] = {claim->namespace,    claim->name,       claim->uid,
                     claim->version,      spec->runtime,     spec->session,
                     spec->handle,        spec->class_name,  spec->target_path,
                     spec->workspace_ref, spec->replaces,    status->reason,
                     status->message,     status->directory, status->previous_work,
                     status->revision,    status->sandbox};
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    overrides_free(&spec->overrides);
    mount_free(&spec->mount);
    grants_free(&spec->connections);
    addresses_free(&status->addresses);
    conditions_free(&status->conditions);
    *claim = (struct claim_record){0};
}

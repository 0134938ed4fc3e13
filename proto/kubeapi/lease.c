#include "proto/kubeapi/lease.h"

#include <string.h>

#include "proto/kubeapi/answer.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

enum {
    RENEWALS_IN_A_TERM = 6
};

static const char *holder_of(const json_t *lease)
{
    const char *holder = json_get_text(json_object_get(lease, "spec"), "holderIdentity");
    return holder != NULL && holder[0] != '\0' ? holder : NULL;
}

static bool is_named(const struct candidate *candidate)
{
    return text_equal(holder_of(candidate->lease), candidate->identity);
}

void candidate_free(struct candidate *candidate)
{
    json_drop(&candidate->lease);
}

void candidate_observe(struct candidate *candidate, const json_t *lease, int64_t now_ms)
{
    candidate->changed_ms = now_ms;
    candidate->deleted = lease == NULL;
    if (lease == NULL)
        return;
    json_decref(candidate->lease);
    candidate->lease = json_deep_copy(lease);
    if (!is_named(candidate))
        candidate->renewed_ms = 0;
}

void candidate_stored(struct candidate *candidate, const json_t *lease, int64_t began_ms)
{
    if (is_named(candidate) && text_equal(holder_of(lease), candidate->identity))
        candidate->renewed_ms = began_ms;
}

int64_t candidate_due_ms(const struct candidate *candidate)
{
    if (candidate->renewed_ms != 0 && !candidate->deleted)
        return candidate->renewed_ms + candidate->duration_ms / RENEWALS_IN_A_TERM;
    if (holder_of(candidate->lease) == NULL || is_named(candidate))
        return 0;
    int64_t seconds = json_get_int(json_object_get(candidate->lease, "spec"),
                                   "leaseDurationSeconds", candidate->duration_ms / 1000);
    return candidate->changed_ms + (seconds < INT32_MAX ? seconds : INT32_MAX) * 1000;
}

int64_t candidate_fence_ms(const struct candidate *candidate)
{
    return candidate->renewed_ms != 0 ? candidate->renewed_ms + candidate->duration_ms * 2 / 3 : 0;
}

int64_t candidate_term_ms(const struct candidate *candidate)
{
    return candidate->renewed_ms != 0 ? candidate->renewed_ms + candidate->duration_ms : 0;
}

const char *candidate_leaders_address(const struct candidate *candidate)
{
    if (holder_of(candidate->lease) == NULL || is_named(candidate))
        return NULL;
    const json_t *metadata = json_object_get(candidate->lease, "metadata");
    return json_get_text(json_object_get(metadata, "annotations"), LEASE_ADDRESS_ANNOTATION);
}

/* Kubernetes demands six digits. */
static json_t *micro_time(int64_t ms)
{
    struct timestamp_text time = timestamp_format(ms);
    return json_sprintf("%.*s000Z", (int)strlen(time.text) - 1, time.text);
}

static json_t *member(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static void set_holder(json_t *lease, const char *holder, const char *address)
{
    json_t *annotations = member(member(lease, "metadata"), "annotations");
    json_object_del(annotations, LEASE_ADDRESS_ANNOTATION);
    json_set_text(annotations, LEASE_ADDRESS_ANNOTATION, address);
    json_set_text(member(lease, "spec"), "holderIdentity", holder);
}

json_t *candidate_claim(const struct candidate *candidate, const char *name, const char *address,
                        int64_t wall_ms)
{
    bool exists = candidate->lease != NULL && !candidate->deleted;
    json_t *lease = exists ? json_deep_copy(candidate->lease)
                           : json_pack("{s:s, s:s, s:{s:s, s:{s:s}}}", "apiVersion",
                                       "coordination.k8s.io/v1", "kind", "Lease", "metadata",
                                       "name", name, "labels", KUBE_MANAGED_BY_LABEL, KUBE_MANAGER);
    json_t *spec = member(lease, "spec");
    if (!exists || !is_named(candidate)) {
        json_object_set_new(spec, "acquireTime", micro_time(wall_ms));
        json_object_set_new(spec, "leaseTransitions",
                            json_integer(json_get_int(spec, "leaseTransitions", 0) + exists));
    }
    json_object_set_new(spec, "leaseDurationSeconds", json_integer(candidate->duration_ms / 1000));
    json_object_set_new(spec, "renewTime", micro_time(wall_ms));
    set_holder(lease, candidate->identity, address);
    return lease;
}

json_t *candidate_release(const struct candidate *candidate)
{
    if (!is_named(candidate) || candidate->deleted)
        return NULL;
    json_t *lease = json_deep_copy(candidate->lease);
    set_holder(lease, "", NULL);
    return lease;
}

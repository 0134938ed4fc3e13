/* Warm sandboxes that nobody has asked this leader for. No pool takes one back, so it goes, unless
 * a claim has recorded it. A claim owns the policy before it does that. */
#include "actors/launcher/kubernetes/site.h"
#include "proto/names.h"
#include "proto/reasons.h"
#include "proto/resource/warm.h"
#include "runtime/base/text.h"

bool site_may_be_stray(const struct site *site)
{
    return site->stay.sandbox == NULL && !site->vouched && warm_is_name(site->lineage) &&
           !site_is_empty(site);
}

static const char *claim_of(const struct site *site)
{
    for (enum part part = 0; part < PART_POD; part++)
        map_each(entry, &site->objects[part])
            if (name_is_dns_subdomain(kube_label(entry->value, KUBE_LABEL_CLAIM)))
                return kube_label(entry->value, KUBE_LABEL_CLAIM);
    return NULL;
}

static void on_claim(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct site *site = user;
    step_end(site);
    if (site->stay.sandbox != NULL)
        return;
    if (err != NULL && !berth_error_is(err, BERTH_REASON_NOT_FOUND))
        site_pause(site, err);
    else if (text_equal(warm_adopted(json_object_get(answer->json, "status")), site->lineage))
        site->vouched = true;
    else
        site->ending = true;
}

void step_vet(struct site *site)
{
    const char *claim = claim_of(site);
    if (claim != NULL) {
        step_read_claim(site, claim, on_claim);
        return;
    }
    site->ending = true;
    site_wake(site);
}

/* Whether the cluster may show it as its pool's, though the pool itself may no longer count it. */
static bool takes_room(const struct site *site)
{
    if (site->stay.sandbox != NULL && site->stay.sandbox->tenancy->warm)
        return site->stay.has_room;
    map_each(entry, &site->objects[PART_DEPLOYMENT])
        if (text_equal(kube_label(entry->value, KUBE_LABEL_WARM), KUBE_WARM_WAITING))
            return true;
    return site_may_be_stray(site);
}

bool site_has_room(const struct site *site)
{
    int64_t taken = 0;
    map_each(entry, &site->fleet->sites) {
        const struct site *other = entry->value;
        taken += warm_same_pool(site->lineage, other->lineage) && takes_room(other);
    }
    return taken < site->stay.sandbox->class->warm;
}

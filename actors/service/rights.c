#include "actors/service/rights.h"

#include "actors/agent/request.h"
#include "actors/audit/audit.h"
#include "actors/claim/claim.h"
#include "actors/content/content.h"
#include "actors/policy/policy.h"
#include "actors/reaper/reaper.h"
#include "actors/reconciler/census.h"
#include "actors/reconciler/reconciler.h"
#include "actors/station/protocol.h"
#include "actors/store/store.h"
#include "runtime/actor/inspect.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define WIRES(...) ((const struct wire_type *const[]){__VA_ARGS__, NULL})

// clang-format off
static const struct rights {
    const char *const *finds;  /* The reconciler's actors that it may name: KIND, or KIND/NAME. */
    const char *const *offers; /* Its own that the reconciler may name. */
    const struct wire_type *const *sends, *const *receives;
} rights[ROLE_COUNT] = {
    [ROLE_API] = {
        .finds = NAMES(DEBUG_KIND, RECONCILER_KIND, STORE_KIND, AGENT_KIND, AUDIT_ACTOR, POLICY_KIND),
        .sends = WIRES(INSPECT_SENDS,
                       &reconciler_settle_wire, &census_take_wire, &sandbox_request_wire, &policy_decide_wire,
                       &store_read_wire, &store_write_wire, &store_watch_wire,
                       &audit_record_wire, &audit_read_wire),
        .receives = WIRES(INSPECT_RECEIVES, &store_event_wire),
    },
    [ROLE_REAPER] = {
        .finds = NAMES(DEBUG_KIND, STORE_KIND, CLAIM_KIND, CONTENT_KIND),
        .offers = NAMES(REAPER_KIND),
        .sends = WIRES(INSPECT_SENDS,
                       &store_read_wire, &store_watch_wire, &claim_check_wire, &content_sweep_wire),
        .receives = WIRES(INSPECT_RECEIVES, &store_event_wire, &reaper_review_wire),
    },
    /* It reads what sandboxes send, so it can reach only the actors whose addresses it is given. */
    [ROLE_PROXY] = {
        .finds = NAMES(DEBUG_KIND),
        .offers = NAMES(STATION_KIND),
        .sends = WIRES(INSPECT_SENDS, &proxy_decision_wire),
        .receives = WIRES(INSPECT_RECEIVES, &station_serve_wire, &station_flush_wire),
    },
};
// clang-format on

static struct strlist list_of(const char *const *names)
{
    struct strlist list = {0};
    for (; names != NULL && *names != NULL; names++)
        strlist_add(&list, *names);
    return list;
}

void rights_of_joiner(enum role role, const char *subject, struct link_role *out)
{
    const struct rights *own = &rights[role];
    *out = (struct link_role){mem_strdup(subject), list_of(own->finds), own->sends, own->receives};
}

void rights_of_hub(enum role role, struct link_role *out)
{
    const struct rights *own = &rights[role];
    *out = (struct link_role){mem_strdup(role_name(ROLE_RECONCILER)), list_of(own->offers),
                              own->receives, own->sends};
}

/* Adopting a warm sandbox, which a claim tries once, as it first prepares its directory. */
#include "actors/claim/internal.h"
#include "actors/class/class.h"
#include "actors/launcher/choose.h"
#include "proto/resource/warm.h"
#include "runtime/base/text.h"

enum {
    OFFER_PATIENCE_MS = 1000
};

const char *claim_place(const struct claim_actor *actor)
{
    const char *adopted = actor->claim.record.status.sandbox;
    return adopted != NULL ? adopted : actor->lineage;
}

/* Naming the launcher that the class would get anyway changes nothing. */
static bool is_overridden(const struct claim_actor *actor)
{
    struct overrides others = actor->claim.record.spec.overrides;
    if (mem_take(&others.launcher) == NULL)
        return !overrides_empty(&others);
    AUTO(conditions_free) struct conditions notes = {0};
    return !overrides_empty(&others) ||
           launcher_choose(actor->links->plane->launchers, actor->class, &others, &notes, NULL) !=
               actor->launcher;
}

/* A claim from the store may have a sandbox of its own already, which nothing records. */
static bool may_adopt(const struct claim_actor *actor)
{
    const struct claim_record *record = &actor->claim.record;
    const struct object *workspace = actor->config->workspace;
    return actor->class != NULL && actor->class->warm > 0 &&
           actor->claim.terms.problem.reason == NULL &&
           actor->claim.sandbox == CLAIM_SANDBOX_DOWN && record->status.directory == NULL &&
           record->spec.mount.role == NULL && record->spec.connections.count == 0 &&
           workspace != NULL && text_equal(workspace->name, record->spec.workspace_ref) &&
           !is_overridden(actor);
}

static void on_offer(struct actor *self, void *context UNUSED, void *reply,
                     const struct berth_error *err UNUSED)
{
    struct claim_actor *actor = actor_state(self);
    if (reply != NULL)
        actor->offer = mem_take(&((struct class_offer *)reply)->name);
    tend_prepare(self);
}

bool adopt_ask(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    if (actor->pool.id != 0 || !may_adopt(actor))
        return false;
    const struct object *class = actor->class->object;
    AUTO(mem_free) char *path = object_path(class->namespace, class->name);
    actor->pool = actor_find(actor_system_of(self), CLASS_KIND, path);
    if (actor->pool.id == 0)
        return false;

    struct class_take *take = message_new(&class_take_type);
    take->class = class_hold(actor->class);
    take->namespace = mem_strdup(actor->claim.record.namespace);
    take->workspace = object_hold(actor->config->workspace);
    actor_ask(self, actor->pool, take, OFFER_PATIENCE_MS, on_offer, NULL);
    return true;
}

void adopt_amend(const struct claim_actor *actor, struct content_prepare *request)
{
    const struct claim_record *record = &actor->claim.record;
    if (actor->offer == NULL)
        return;
    request->in_place_of = request->directory;
    request->directory =
        warm_directory(record->spec.workspace_ref, record->namespace, actor->offer);
}

void adopt_decline(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    struct class_offer *decline = message_new(&class_decline_type);
    decline->name = mem_take(&actor->offer);
    actor_send(self, actor->pool, decline);
}

char *adopt_home(const struct claim_actor *actor)
{
    const struct claim_record *record = &actor->claim.record;
    bool last = record->status.phase == CLAIM_REAPING && claim_frees_slot(&actor->claim);
    return last && record->spec.session_workspace && record->status.sandbox != NULL
               ? claim_own_directory(record)
               : NULL;
}

/* A claim's Connections: which count now, and the egress actor of its sandbox. */
#include "actors/claim/internal.h"
#include "actors/egress/courier.h"
#include "actors/egress/egress.h"
#include "proto/egress/environment.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "runtime/base/wall_clock.h"

bool connect_is_wanted(const struct claim_spec *spec)
{
    return spec->connections.count > 0 || spec->overrides.allow.count > 0 ||
           spec->overrides.secrets.count > 0;
}

int connect_check_launcher(const struct claim_actor *actor, struct berth_error *err)
{
    if (!connect_is_wanted(&actor->claim.record.spec) ||
        (actor->launcher->caps & LAUNCHER_CAP_PROXIES) != 0)
        return 0;
    return berth_fail(err, BERTH_REASON_CONNECTIONS_NOT_GRANTED,
                      "the launcher %s cannot make a proxy the only way out; choose another, or do "
                      "without Connections, --allow and --secret",
                      actor->launcher->name);
}

static bool needs_proof(const struct claim_actor *actor)
{
    const struct claim_spec *spec = &actor->claim.record.spec;
    return actor->links->plane->provenance.vouch != NULL &&
           (connect_is_wanted(spec) || spec->mount.role != NULL || spec->session_workspace);
}

int64_t connect_creation_delay_ms(const struct claim_actor *actor)
{
    const struct provenance *provenance = &actor->links->plane->provenance;
    return needs_proof(actor) && provenance->delay_ms != NULL
               ? provenance->delay_ms(provenance->context)
               : 0;
}

int connect_check_author(const struct claim_actor *actor, struct berth_error *err)
{
    const struct provenance *provenance = &actor->links->plane->provenance;
    const struct claim_record *record = &actor->claim.record;
    bool connects = connect_is_wanted(&record->spec);
    AUTO(berth_error_clear) struct berth_error doubt = {0};
    if (!needs_proof(actor) || record->uid == NULL ||
        provenance->vouch(provenance->context, record, &doubt) == 0)
        return 0;
    return berth_fail(
        err, connects ? BERTH_REASON_CONNECTIONS_NOT_GRANTED : BERTH_REASON_MOUNT_NOT_GRANTED,
        "%s only on a claim that berth wrote, and there is no proof of that: %s",
        connects ? "Connections count" : "a mount or a session's workspace counts", doubt.message);
}

/* Those that it was granted, less any that has been unbound, deleted or broken since. Adds
 * their browser sessions to `parcels`. */
static struct connections in_force(const struct claim_actor *actor, struct parcels *parcels)
{
    const struct claim_record *record = &actor->claim.record;
    const struct agent_config *config = actor->config;
    const struct catalog_entry *entry = catalog_find(config->catalog, record->spec.handle);
    AUTO(grants_free)
    struct connection_grants bound =
        grants_of(&config->runtime, entry != NULL ? entry->sandbox : NULL);
    struct connections connections = {0};
    overrides_connect(&record->spec.overrides, &connections);
    for (size_t i = 0; i < record->spec.connections.count; i++) {
        const struct connection_grant *grant = &record->spec.connections.items[i];
        const struct connection *connection =
            connections_find(&config->connections.valid, grant->connection);
        if (entry == NULL || connection == NULL || !grants_have(&bound, grant))
            continue;
        if (connections_find(&connections, connection->name) == NULL)
            connections_add(&connections, connection);
        parcels_add(parcels, connection,
                    registry_connection_role(entry->sandbox, grant->role)->session_path);
    }
    environment_give_placeholders(&connections, record->uid);
    return connections;
}

void connect_update(struct actor *self)
{
    const struct claim_actor *actor = actor_state(self);
    if (actor->egress.id == 0)
        return;
    struct egress_update *update = message_new(&egress_update_type);
    struct courier_update *sessions = message_new(&courier_update_type);
    update->connections = in_force(actor, &sessions->parcels);
    update->user = mem_strdup(actor->user);
    update->signed_in = actor->courier.id != 0;
    actor_send(self, actor->egress, update);
    actor_send(self, actor->courier, sessions);
}

void connect_route(struct actor *self, const char *channel)
{
    const struct claim_actor *actor = actor_state(self);
    if (actor->courier.id == 0)
        return;
    struct courier_route *route = message_new(&courier_route_type);
    route->channel = mem_strdup(channel);
    actor_send(self, actor->courier, route);
}

void connect_take_secrets(struct actor *self, const struct overrides *given)
{
    struct overrides *own = &((struct claim_actor *)actor_state(self))->claim.record.spec.overrides;
    if (own->secrets.count == 0 || !overrides_equal(own, given))
        return;
    bool changed = false;
    for (size_t i = 0; i < own->secrets.count; i++) {
        const char *secret = given->secrets.items[i].credential.secret;
        changed |= !text_equal(own->secrets.items[i].credential.secret, secret);
        mem_set(&own->secrets.items[i].credential.secret, secret);
    }
    if (changed)
        connect_update(self);
}

static void on_expiry(struct actor *self, struct actor_timer *timer UNUSED)
{
    actor_log(self, "its CA has expired, so its sandbox starts again");
    claim_stop_sandbox(self, false);
}

struct sandbox_egress *connect_begin(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    connect_end(self);
    if (!connect_is_wanted(&actor->claim.record.spec))
        return NULL;

    const struct plane *plane = actor->links->plane;
    const char *upstream_ca = plane->egress.upstream_ca;
    int64_t lifetime_ms =
        plane->ca_lifetime_ms > 0 ? plane->ca_lifetime_ms : SANDBOX_CA_LIFETIME_MS;
    AUTO(parcels_free) struct parcels parcels = {0};
    AUTO(connections_free) struct connections connections = in_force(actor, &parcels);
    struct sandbox_egress *egress = mem_zalloc(sizeof *egress);
    egress->identity = proxy_identity_new(wall_clock_ms(), lifetime_ms);
    egress->trusted =
        mem_format("%s%s", egress->identity.certificate, upstream_ca != NULL ? upstream_ca : "");
    environment_describe(&connections, &egress->env);
    parcels_describe(&parcels, &egress->env);
    egress->actor = actor->egress =
        egress_spawn(self, actor->links, &actor->claim.record, &egress->identity);
    if (parcels.count > 0)
        actor->courier = courier_spawn(self, plane->secrets, actor->egress,
                                       actor->claim.record.namespace, &parcels);
    connect_update(self);
    actor_timer_start(self, &claim_timers(self)->expiry, actor_now(self) + lifetime_ms, on_expiry);
    return egress;
}

void connect_end(struct actor *self)
{
    struct claim_actor *actor = actor_state(self);
    if (actor->egress.id == 0)
        return;
    actor_system_stop(actor_system_of(self), actor->egress);
    if (actor->courier.id != 0)
        actor_system_stop(actor_system_of(self), actor->courier);
    actor->egress = actor->courier = (struct actor_ref){0};
    actor_timer_stop(&claim_timers(self)->expiry);
}

void connect_reply(struct actor *self, struct reply_to to, void *answer)
{
    const struct claim_actor *actor = actor_state(self);
    if (actor->egress.id == 0) {
        actor_reply(self, to, answer);
        return;
    }
    struct egress_confirm *confirm = message_new(&egress_confirm_type);
    confirm->head.reply_to = to;
    confirm->answer = answer;
    actor_send(self, actor->courier.id != 0 ? actor->courier : actor->egress, confirm);
}

void connect_report_refusals(struct actor *self, struct reply_to to)
{
    const struct claim_actor *actor = actor_state(self);
    if (actor->egress.id == 0) {
        actor_reply(self, to, message_new(&sandbox_refusals_type));
        return;
    }
    struct message *request = message_new(&egress_refusals_type);
    request->reply_to = to;
    actor_send(self, actor->egress, request);
}

#include "actors/egress/state.h"

#include <stdlib.h>

#include "actors/egress/switchboard.h"
#include "actors/proxy/proxy.h"
#include "actors/service/pass.h"
#include "actors/service/roles.h"

static void join(struct actor *self, const char *subject)
{
    const struct egress *egress = actor_state(self);
    actor_send(self, egress->args->links->switchboard, switchboard_join(actor_self(self), subject));
}

static void on_channel(struct actor *self, void *message)
{
    mem_set(&((struct egress *)actor_state(self))->channel,
            ((struct egress_channel *)message)->path);
    join(self, role_name(ROLE_PROXY));
}

static void on_line(struct actor *self, void *message)
{
    struct actor_ref line = ((struct switchboard_line *)message)->connection;
    actor_monitor(self, line);
    supply_connect(self, line);
}

static void on_down(struct actor *self, void *message)
{
    if (((struct actor_down *)message)->actor.id == ((struct egress *)actor_state(self))->line.id)
        supply_connect(self, (struct actor_ref){0});
}

static void start(struct actor *self, const void *given)
{
    const struct egress_args *args = given;
    ((struct egress *)actor_state(self))->args = args;
    AUTO(mem_free) char *subject = pass_claim_subject(args->key.namespace, args->claim, args->uid);
    actor_set_label(self, "no-proxy");
    join(self, subject);
}

static void stop(struct actor *self)
{
    struct egress *egress = actor_state(self);
    supply_stop(self);
    decisions_stop(self);
    connections_free(&egress->connections);
    free(egress->user);
    free(egress->channel);
}

static void args_free(void *given)
{
    struct egress_args *args = given;
    sandbox_key_free(&args->key);
    free(args->claim);
    free(args->uid);
    proxy_identity_free(&args->identity);
    free(args);
}

static const struct actor_handler handlers[] = {
    {&proxy_decision_type, decisions_record},
    {&egress_refusals_type, decisions_report},
    {&egress_update_type, supply_update},
    {&egress_confirm_type, supply_confirm},
    {&egress_channel_type, on_channel},
    {&switchboard_line_type, on_line},
    {&actor_down_type, on_down},
    {0},
};

static const struct actor_kind egress_kind = {
    .name = "egress",
    .state_size = sizeof(struct egress),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref egress_spawn(struct actor *parent, const struct plane_links *links,
                              const struct claim_record *claim,
                              const struct proxy_identity *identity)
{
    const struct claim_spec *spec = &claim->spec;
    struct egress_args *args = mem_zalloc(sizeof *args);
    *args =
        (struct egress_args){links, .claim = mem_strdup(claim->name), .uid = mem_strdup(claim->uid),
                             .identity = proxy_identity_copy(identity)};
    sandbox_key_copy(&args->key, &(struct sandbox_key){claim->namespace, spec->runtime,
                                                       spec->session, spec->handle});
    AUTO(mem_free) char *name = object_path(claim->namespace, claim->name);
    struct actor_options options = {name, .child = true, .args = args, .free_args = args_free};
    return actor_spawn(parent, &egress_kind, &options);
}

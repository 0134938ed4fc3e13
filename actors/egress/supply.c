/* Keeps the proxy's Connections and secrets current, in rounds. */
#include <stdlib.h>

#include "actors/agent/request.h"
#include "actors/connection/connection.h"
#include "actors/connection/secrets.h"
#include "actors/connection/source.h"
#include "actors/egress/state.h"
#include "actors/station/protocol.h"
#include "runtime/actor/post.h"
#include "runtime/base/text.h"

enum {
    PATIENCE_MS = SECRET_READ_MS + 2000 /* For a round, by those who wait for it. */
};

static void begin_round(struct actor *self);

/* Those who wait. */

static void settle_first(struct actor *self, const struct berth_error *err)
{
    struct egress *egress = actor_state(self);
    struct egress_confirm *confirm = message_queue_take(&egress->confirms);
    if (egress->confirms.count == 0)
        actor_timer_stop(&egress->patience);
    if (egress->confirms_in_round > 0)
        egress->confirms_in_round--;
    if (err != NULL)
        actor_refuse_with(self, confirm->head.reply_to, err);
    else
        actor_reply(self, confirm->head.reply_to, mem_take(&confirm->answer));
    message_free(confirm);
}

static void check_patience(struct actor *self, struct actor_timer *timer)
{
    static const struct berth_error late = {
        BERTH_REASON_OVERLOADED,
        "the sandbox has Connections, and no proxy has taken them on; see the service's log, and "
        "if it runs with --roles, start a process with the role proxy"};
    const struct egress *egress = actor_state(self);
    while (egress->confirms.count > 0) {
        int64_t deadline_ms = ((struct egress_confirm *)egress->confirms.first)->deadline_ms;
        if (deadline_ms > actor_now(self)) {
            actor_timer_start(self, timer, deadline_ms, check_patience);
            return;
        }
        settle_first(self, &late);
    }
}

/* A round's end. */

static void on_next_round(struct actor *self, struct actor_timer *timer UNUSED)
{
    begin_round(self);
}

static void end_round(struct actor *self)
{
    struct egress *egress = actor_state(self);
    egress->in_round = false;
    while (egress->current && egress->confirms_in_round > 0)
        settle_first(self, NULL);
    bool awaited = egress->current && egress->confirms.count > 0;
    if (!egress->current || awaited || connections_have_sources(&egress->connections))
        actor_timer_start(self, &egress->next_round,
                          actor_now(self) + (awaited ? 0 : SOURCE_POLL_MS), on_next_round);
}

/* Telling the proxy. */

static void *describe(struct actor *self)
{
    const struct egress *egress = actor_state(self);
    const struct egress_args *args = egress->args;
    struct station_serve *serve = message_new(&station_serve_type);
    serve->egress = actor_self(self);
    serve->claim = object_path(args->key.namespace, args->claim);
    serve->channel = mem_strdup(egress->channel);
    if (egress->channel != NULL)
        serve->identity = proxy_identity_copy(&args->identity);
    egress_settings_add(&serve->settings, &args->links->plane->egress);
    connections_add_all(&serve->connections, &egress->connections);
    return serve;
}

static void on_told(struct actor *self, void *context UNUSED, void *reply UNUSED,
                    const struct berth_error *err)
{
    struct egress *egress = actor_state(self);
    egress->telling = NULL;
    egress->current = err == NULL;
    if (err == NULL)
        actor_set_label(self, "serving");
    else
        actor_note(self, "its proxy did not take its Connections: %s", err->message);
    bool refused = err != NULL && !actor_error_is_undecided(err) &&
                   !berth_error_is(err, BERTH_REASON_NO_SUCH_ACTOR);
    while (refused && egress->confirms_in_round > 0)
        settle_first(self, err);
    end_round(self);
}

static void tell(struct actor *self)
{
    struct egress *egress = actor_state(self);
    egress->told = true;
    if (egress->current)
        end_round(self);
    else
        egress->telling = actor_ask_named(self, egress->line, STATION_KIND, STATION_NAME,
                                          describe(self), PATIENCE_MS, on_told, NULL);
}

/* Reading secrets. */

/* A fetch is refused only when an update is on its way, so the secret then stays as it is. */
static void on_fetched(struct actor *self, void *context, void *reply,
                       const struct berth_error *err UNUSED)
{
    struct egress *egress = actor_state(self);
    struct actor_ask **fetch = context;
    const struct connection_secret *read = reply;
    char **secret = &egress->connections.items[fetch - egress->fetches].credential.secret;
    *fetch = NULL;
    if (read != NULL && !text_equal(read->secret, *secret)) {
        mem_set(secret, read->secret);
        egress->current = false;
    }
    if (--egress->unfetched == 0)
        tell(self);
}

static void fetch_secret(struct actor *self, size_t index)
{
    struct egress *egress = actor_state(self);
    const struct connection *connection = &egress->connections.items[index];
    struct connection_fetch *fetch = message_new(&connection_fetch_type);
    fetch->source = secret_source_copy(&connection->source);
    AUTO(mem_free) char *name = object_path(egress->args->key.namespace, connection->name);
    struct actor_ref reader = actor_find(actor_system_of(self), CONNECTION_KIND, name);
    egress->unfetched++;
    egress->fetches[index] =
        actor_ask(self, reader, fetch, PATIENCE_MS, on_fetched, &egress->fetches[index]);
}

/* Rounds. */

static void abandon_round(struct egress *egress)
{
    for (size_t i = 0; i < egress->connections.count; i++)
        actor_ask_cancel(mem_take(&egress->fetches[i]));
    actor_ask_cancel(mem_take(&egress->telling));
    actor_timer_stop(&egress->next_round);
    egress->unfetched = 0;
    egress->in_round = false;
}

static void begin_round(struct actor *self)
{
    struct egress *egress = actor_state(self);
    abandon_round(egress);
    if (egress->line.id == 0)
        return;
    egress->in_round = true;
    egress->confirms_in_round = egress->confirms.count;
    for (size_t i = 0; i < egress->connections.count; i++)
        if (egress->connections.items[i].source.origin != SECRET_NOWHERE)
            fetch_secret(self, i);
    if (egress->unfetched == 0)
        tell(self);
}

void supply_update(struct actor *self, void *message)
{
    struct egress *egress = actor_state(self);
    struct egress_update *update = message;
    struct connections *wanted = &update->connections;
    mem_set(&egress->user, update->user);
    egress->signed_in = update->signed_in;
    abandon_round(egress);
    for (size_t i = 0; i < wanted->count; i++) {
        struct connection *new = &wanted->items[i];
        struct connection *old = connections_find(&egress->connections, new->name);
        if (old != NULL && new->source.origin != SECRET_NOWHERE &&
            secret_source_equal(&old->source, &new->source))
            new->credential.secret = mem_take(&old->credential.secret);
    }
    connections_free(&egress->connections);
    egress->connections = *wanted;
    *wanted = (struct connections){0};
    free(egress->fetches);
    egress->fetches = mem_array(egress->connections.count, sizeof *egress->fetches);

    /* What has been taken away does not wait for a slow source. */
    if (egress->told && connections_have_sources(&egress->connections))
        actor_send_named(self, egress->line, STATION_KIND, STATION_NAME, describe(self));
    egress->current = false;
    begin_round(self);
}

void supply_confirm(struct actor *self, void *message UNUSED)
{
    struct egress *egress = actor_state(self);
    struct egress_confirm *confirm = actor_keep(self);
    confirm->deadline_ms = actor_now(self) + PATIENCE_MS;
    message_queue_add(&egress->confirms, confirm);
    check_patience(self, &egress->patience);
    if (!egress->in_round)
        begin_round(self);
}

void supply_connect(struct actor *self, struct actor_ref line)
{
    struct egress *egress = actor_state(self);
    egress->line = line;
    egress->told = egress->current = false;
    actor_set_label(self, "no-proxy");
    begin_round(self);
}

void supply_stop(struct actor *self)
{
    struct egress *egress = actor_state(self);
    while (egress->confirms.count > 0)
        settle_first(self, &(struct berth_error){REASON_ASK_AGAIN, "the sandbox has stopped"});
    abandon_round(egress);
    free(egress->fetches);
}

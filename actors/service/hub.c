#include "actors/service/hub.h"

#include <stdlib.h>

#include "actors/service/pass.h"
#include "actors/service/rights.h"
#include "proto/reasons.h"
#include "runtime/actor/audience.h"
#include "runtime/actor/post.h"
#include "runtime/base/list.h"
#include "runtime/base/text.h"

struct peer {
    struct list_node node;
    struct actor_ref connection;
    char *subject;
};

struct hub {
    unsigned own_roles;
    struct list peers;
    struct audience watchers;
};

struct watch {
    struct message head;
    struct actor_ref watcher;
};
static const struct message_type watch_type = {"hub.watch", sizeof(struct watch), .urgent = true};

void *hub_watch(struct actor_ref watcher)
{
    struct watch *watch = message_new(&watch_type);
    watch->watcher = watcher;
    return watch;
}

static struct peer *holder_of(const struct hub *hub, const char *subject)
{
    list_each(node, &hub->peers) {
        struct peer *peer = CONTAINER_OF(node, struct peer, node);
        if (text_equal(peer->subject, subject))
            return peer;
    }
    return NULL;
}

static void forget(struct hub *hub, struct peer *peer)
{
    list_remove(&hub->peers, &peer->node);
    free(peer->subject);
    free(peer);
}

static void announce(struct actor *self, struct actor_ref watcher, const struct peer *peer)
{
    struct link_up *up = message_new(&link_up_type);
    up->connection = peer->connection;
    up->role = mem_strdup(peer->subject);
    actor_send(self, watcher, up);
}

static void turn_away(struct actor *self, struct actor_ref connection, const char *subject)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_CONFLICT,
               "another process has the role %s; take it out of one --roles", subject);
    actor_send(self, connection, link_hang_up(&err));
}

/* Any number may be an api. A claim's new proxy takes over from one whose end is not yet known. */
static bool make_room(struct actor *self, const char *subject)
{
    struct hub *hub = actor_state(self);
    struct peer *holder = holder_of(hub, subject);
    enum role role;
    if (role_by_name(subject, &role))
        return role == ROLE_API || (holder == NULL && !roles_have(hub->own_roles, role));
    if (holder != NULL) {
        turn_away(self, holder->connection, subject);
        forget(hub, holder);
    }
    return true;
}

static void on_up(struct actor *self, void *message)
{
    struct hub *hub = actor_state(self);
    struct link_up *up = message;
    if (!make_room(self, up->role)) {
        turn_away(self, up->connection, up->role);
        return;
    }
    struct peer *peer = mem_zalloc(sizeof *peer);
    *peer = (struct peer){.connection = up->connection, .subject = mem_take(&up->role)};
    list_append(&hub->peers, &peer->node);
    actor_monitor(self, peer->connection);
    actor_note(self, "%s has joined", peer->subject);
    for (size_t i = 0; i < hub->watchers.count; i++)
        announce(self, hub->watchers.members[i], peer);
}

static void on_down(struct actor *self, void *message)
{
    struct hub *hub = actor_state(self);
    list_each(node, &hub->peers) {
        struct peer *peer = CONTAINER_OF(node, struct peer, node);
        if (peer->connection.id == ((struct actor_down *)message)->actor.id)
            forget(hub, peer);
    }
}

static void on_watch(struct actor *self, void *message)
{
    struct hub *hub = actor_state(self);
    struct actor_ref watcher = ((struct watch *)message)->watcher;
    audience_add(&hub->watchers, self, watcher);
    list_each(node, &hub->peers)
        announce(self, watcher, CONTAINER_OF(node, struct peer, node));
}

/* To the process that has the role of that actor's kind, or else to this one. */
static void on_post(struct actor *self, void *message)
{
    const struct peer *holder = holder_of(actor_state(self), ((struct actor_post *)message)->kind);
    actor_post_pass(self, holder != NULL ? holder->connection : (struct actor_ref){0},
                    actor_keep(self));
}

static void start(struct actor *self, const void *own_roles)
{
    ((struct hub *)actor_state(self))->own_roles = *(const unsigned *)own_roles;
}

static void stop(struct actor *self)
{
    struct hub *hub = actor_state(self);
    list_each(node, &hub->peers)
        forget(hub, CONTAINER_OF(node, struct peer, node));
    audience_free(&hub->watchers);
}

static const struct actor_handler handlers[] = {
    {&link_up_type, on_up},
    {&actor_down_type, on_down},
    {&watch_type, on_watch},
    {&actor_post_type, on_post},
    {0},
};

static const struct actor_kind hub_kind = {"hub", sizeof(struct hub), .handlers = handlers,
                                           .start = start, .stop = stop};

struct actor_ref hub_spawn(struct actor_system *system, unsigned own_roles)
{
    unsigned *args = mem_zalloc(sizeof *args);
    *args = own_roles;
    return actor_system_spawn(system, &hub_kind,
                              &(struct actor_options){"main", .args = args, .free_args = free});
}

static int admit(void *secret, const char *token, struct link_role *rights, struct berth_error *err)
{
    AUTO(mem_free) char *subject = pass_check(secret, token, err);
    if (subject == NULL)
        return -1;
    enum role role = ROLE_PROXY;
    if (!pass_subject_is_claim(subject) &&
        (!role_by_name(subject, &role) || role == ROLE_RECONCILER))
        return berth_fail(err, BERTH_REASON_FORBIDDEN, "nobody can join as %s", subject);
    rights_of_joiner(role, subject, rights);
    return 0;
}

struct actor_ref hub_listen(struct actor_system *system, struct actor_ref hub,
                            const struct link_options *options, const char *secret, uint16_t *port,
                            struct berth_error *err)
{
    struct link_options own = *options;
    own.owner = hub;
    return link_listen(system, &own, admit, (void *)secret, port, err);
}

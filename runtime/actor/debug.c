#include "runtime/actor/debug.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/actor/audience.h"
#include "runtime/actor/debug_client.h"
#include "runtime/actor/inspect.h"
#include "runtime/actor/relay.h"
#include "runtime/base/fd.h"
#include "runtime/io/listener.h"
#include "runtime/io/socket.h"

enum {
    CLIENT_LIMIT = 64,
    PEER_LIMIT = 16384,
};

struct debug_args {
    int fd;
    char *process;
};

struct debug {
    struct listener *listener;
    struct audience audience; /* The clients. */
    struct debug_scope scope;
    size_t peer_count;
};

static void on_accepted(void *user, int fd)
{
    struct actor *self = user;
    struct debug *debug = actor_state(self);
    uid_t peer;
    if (!socket_peer_uid(fd, &peer) || (peer != 0 && peer != geteuid())) {
        close(fd);
        return;
    }
    if (debug->scope.clients.count >= CLIENT_LIMIT && !debug_client_dismiss(&debug->scope)) {
        static const char full[] = "{\"error\":{\"reason\":\"Overloaded\",\"message\":"
                                   "\"the limit of 64 traces is reached; end one\"}}\n";
        send(fd, full, sizeof full - 1, MSG_NOSIGNAL);
        close(fd);
        return;
    }
    audience_add(&debug->audience, self, debug_client_spawn(self, fd, &debug->scope));
}

static void forget_lost_peers(struct actor *self)
{
    struct debug *debug = actor_state(self);
    for (struct message **link = &debug->scope.peers, *peer; (peer = *link) != NULL;) {
        if (actor_exists(self, ((struct inspect_join *)peer)->inspector)) {
            link = &peer->next;
            continue;
        }
        *link = peer->next;
        debug->peer_count--;
        message_free(peer);
    }
}

static void on_join(struct actor *self, void *message)
{
    struct debug *debug = actor_state(self);
    struct inspect_join *peer = message;
    forget_lost_peers(self);
    if (debug->peer_count == PEER_LIMIT || strlen(peer->process) > DEBUG_LINE_LIMIT)
        return;
    debug->peer_count++;
    peer->head.next = debug->scope.peers;
    debug->scope.peers = actor_keep(self);

    for (size_t i = 0; i < debug->audience.count; i++) {
        struct inspect_join *copy = message_new(&inspect_join_type);
        copy->inspector = peer->inspector;
        actor_send(self, debug->audience.members[i], copy);
    }
}

static void debug_start(struct actor *self, const void *args)
{
    struct debug *debug = actor_state(self);
    struct debug_args *given = (struct debug_args *)args;
    debug->scope.process = given->process;
    debug->listener = listener_start(actor_loop(self), fd_take(&given->fd), on_accepted, self);
}

static void debug_stop(struct actor *self)
{
    struct debug *debug = actor_state(self);
    listener_close(debug->listener);
    audience_free(&debug->audience);
    for (struct message *peer; (peer = debug->scope.peers) != NULL; message_free(peer))
        debug->scope.peers = peer->next;
}

static void debug_args_free(void *args)
{
    struct debug_args *given = args;
    fd_close(&given->fd);
    free(given->process);
    free(given);
}

static const struct actor_kind debug_kind = {
    .name = DEBUG_KIND,
    .state_size = sizeof(struct debug),
    .handlers = (const struct actor_handler[]){{&inspect_join_type, on_join}, {0}},
    .start = debug_start,
    .stop = debug_stop,
};

struct actor_ref debug_spawn(struct actor_system *system, int fd, const char *process)
{
    struct debug_args *args = mem_zalloc(sizeof *args);
    *args = (struct debug_args){fd, mem_strdup(process)};
    /* Its own thread answers when the others are stuck, which is when it is wanted. */
    struct actor_options options = {DEBUG_NAME, .placement = ACTOR_OWN_THREAD, .args = args,
                                    .free_args = debug_args_free};
    return actor_system_spawn(system, &debug_kind, &options);
}

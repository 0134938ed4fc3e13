#include "actors/egress/switchboard.h"

#include <stdlib.h>
#include <string.h>

#include "actors/service/hub.h"
#include "actors/station/watchlist.h"
#include "runtime/base/text.h"

struct join {
    struct message head;
    struct actor_ref egress;
    char *subject;
};

/* An egress actor or a connection. */
struct party {
    struct actor_ref actor;
    char subject[];
};

struct switchboard {
    struct map egresses, connections; /* Watchlists of parties. */
};

static void join_clear(struct message *message)
{
    free(((struct join *)message)->subject);
}

static const struct message_type join_type = {"switchboard.join", sizeof(struct join),
                                              .clear = join_clear, .urgent = true};
const struct message_type switchboard_line_type = {"switchboard.line",
                                                   sizeof(struct switchboard_line), .urgent = true};

void *switchboard_join(struct actor_ref egress, const char *subject)
{
    struct join *join = message_new(&join_type);
    join->egress = egress;
    join->subject = mem_strdup(subject);
    return join;
}

static const struct party *enlist(struct actor *self, struct map *list, struct actor_ref actor,
                                  const char *subject)
{
    size_t size = strlen(subject) + 1;
    struct party *party = mem_zalloc(sizeof *party + size);
    party->actor = actor;
    memcpy(party->subject, subject, size);
    free(watchlist_remove(list, actor));
    watchlist_add(self, list, actor, party);
    return party;
}

static void pair(struct actor *self, const struct party *egress, const struct party *connection)
{
    if (!text_equal(egress->subject, connection->subject))
        return;
    struct switchboard_line *line = message_new(&switchboard_line_type);
    line->connection = connection->actor;
    actor_send(self, egress->actor, line);
}

static void on_link_up(struct actor *self, void *message)
{
    struct switchboard *board = actor_state(self);
    const struct link_up *up = message;
    const struct party *connection = enlist(self, &board->connections, up->connection, up->role);
    map_each(entry, &board->egresses)
        pair(self, entry->value, connection);
}

static void on_join(struct actor *self, void *message)
{
    struct switchboard *board = actor_state(self);
    const struct join *join = message;
    const struct party *egress = enlist(self, &board->egresses, join->egress, join->subject);
    map_each(entry, &board->connections)
        pair(self, egress, entry->value);
}

static void on_down(struct actor *self, void *message)
{
    struct switchboard *board = actor_state(self);
    struct actor_ref gone = ((struct actor_down *)message)->actor;
    free(watchlist_remove(&board->connections, gone));
    free(watchlist_remove(&board->egresses, gone));
}

static void stop(struct actor *self)
{
    struct switchboard *board = actor_state(self);
    watchlist_free(&board->connections);
    watchlist_free(&board->egresses);
}

static const struct actor_handler handlers[] = {
    {&link_up_type, on_link_up},
    {&join_type, on_join},
    {&actor_down_type, on_down},
    {0},
};

static const struct actor_kind switchboard_kind = {
    .name = SWITCHBOARD_KIND,
    .state_size = sizeof(struct switchboard),
    .handlers = handlers,
    .stop = stop,
};

struct actor_ref switchboard_spawn(struct actor_system *system, struct actor_ref hub)
{
    struct actor_ref board =
        actor_system_spawn(system, &switchboard_kind, &(struct actor_options){.name = "main"});
    actor_system_send(system, hub, hub_watch(board));
    return board;
}

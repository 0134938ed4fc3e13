#include "bench/games.h"

#include <stdlib.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/memory.h"
#include "runtime/actor/system.h"

enum {
    BURST = 100 /* What a sender sends before it lets others run. */
};

struct game {
    struct actor_system *system;
    struct actor_ref *players;
    size_t count, messages;
    /* Fan-in: only the sink touches `tally` and `received`. */
    struct actor_ref sink;
    size_t *tally, received;
};

struct token {
    struct message head;
    struct game *game;
    size_t seat;   /* In a ring, its receiver's; in a fan-in, its sender's. */
    size_t number; /* How many came before it. */
};

static const struct message_type token_type = {.name = "token", .size = sizeof(struct token)};

static struct token *token_new(struct game *game, size_t seat, size_t number)
{
    struct token *token = message_new(&token_type);
    token->game = game;
    token->seat = seat;
    token->number = number;
    return token;
}

static void send_token(struct actor *self, struct actor_ref to, struct token *token)
{
    if (actor_send(self, to, token) != ACTOR_SENT)
        bench_fail("a message was not delivered");
}

static void pass_on(struct actor *self, void *message)
{
    const struct token *token = message;
    struct game *game = token->game;
    if (actor_self(self).id != game->players[token->seat].id)
        bench_fail("a message reached the wrong actor");

    size_t next = token->seat + 1 < game->count ? token->seat + 1 : 0;
    if (token->number + 1 < game->messages)
        send_token(self, game->players[next], token_new(game, next, token->number + 1));
    else
        actor_system_quit(game->system, 0);
}

static void send_burst(struct actor *self, void *message)
{
    const struct token *token = message;
    struct game *game = token->game;
    size_t share = game->messages / game->count;
    size_t end = token->number + BURST < share ? token->number + BURST : share;
    for (size_t number = token->number; number < end; number++)
        send_token(self, game->sink, token_new(game, token->seat, number));
    if (end < share)
        send_token(self, actor_self(self), token_new(game, token->seat, end));
}

static void collect(struct actor *self UNUSED, void *message)
{
    const struct token *token = message;
    struct game *game = token->game;
    if (token->number != game->tally[token->seat]++)
        bench_fail("a sender's messages were lost, repeated or out of order");
    if (++game->received == game->messages)
        actor_system_quit(game->system, 0);
}

static const struct actor_handler passer_handlers[] = {{&token_type, pass_on}, {0}};
static const struct actor_handler sender_handlers[] = {{&token_type, send_burst}, {0}};
static const struct actor_handler sink_handlers[] = {{&token_type, collect}, {0}};

static const struct actor_kind passer_kind = {.name = "passer", .handlers = passer_handlers};
static const struct actor_kind sender_kind = {.name = "sender", .handlers = sender_handlers};
/* Erlang's mailboxes have no bound, so its senders never hold back; nor then do these. */
static const struct actor_kind sink_kind = {
    .name = "sink", .mailbox_limit = INT32_MAX, .handlers = sink_handlers};

static struct game game_open(size_t count, size_t messages, unsigned threads)
{
    struct berth_error err = {0};
    struct game game = {
        .system = actor_system_new(&(struct actor_system_options){.threads = threads}, &err),
        .players = mem_array(count, sizeof *game.players),
        .count = count,
        .messages = messages};
    if (game.system == NULL)
        bench_fail("%s", err.message);
    return game;
}

static void game_close(struct game *game)
{
    actor_system_free(game->system);
    free(game->players);
    free(game->tally);
}

static void seat_players(struct game *game, const struct actor_kind *kind,
                         enum actor_placement placement)
{
    const struct actor_options options = {.placement = placement};
    for (size_t i = 0; i < game->count; i++)
        game->players[i] = actor_system_spawn(game->system, kind, &options);
}

/* Hands a token to each of the first `starters`, and returns the rate once the game is over. */
static double play(struct game *game, size_t starters)
{
    double began = bench_seconds();
    for (size_t i = 0; i < starters; i++) {
        if (actor_system_send(game->system, game->players[i], token_new(game, i, 0)) != ACTOR_SENT)
            bench_fail("a message was not delivered");
    }
    actor_system_wait(game->system);
    return (double)game->messages / (bench_seconds() - began);
}

double game_ring(size_t actors, size_t messages, enum seating seating)
{
    AUTO(game_close)
    struct game game = game_open(actors, messages, seating == SEATED_APART ? 2 : 1);
    seat_players(&game, &passer_kind, ACTOR_SPREAD);
    return play(&game, 1);
}

double game_fan_in(size_t actors, size_t messages, enum seating seating)
{
    AUTO(game_close) struct game game = game_open(actors, messages / actors * actors, 1);
    const struct actor_options options = {.placement = seating == SEATED_APART ? ACTOR_OWN_THREAD
                                                                               : ACTOR_NEARBY};
    game.sink = actor_system_spawn(game.system, &sink_kind, &options);
    game.tally = mem_array(actors, sizeof *game.tally);
    seat_players(&game, &sender_kind, ACTOR_NEARBY);
    return play(&game, actors);
}

double game_idle(size_t actors)
{
    AUTO(game_close) struct game game = game_open(actors, actors, 1);
    double before = memory_of(getpid());
    seat_players(&game, &passer_kind, ACTOR_NEARBY);
    play(&game, 1);
    return (memory_of(getpid()) - before) / (double)actors;
}

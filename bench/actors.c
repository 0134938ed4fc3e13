/* berth-bench actors: the actor runtime beside Erlang's. */
#include "bench/bench.h"
#include "bench/command.h"
#include "bench/games.h"
#include "bench/link.h"

#define ERLANG "Erlang/OTP"
#define ERLANG_GAMES "games.escript"

enum {
    ROUND_TRIP_DIVISOR = 200 /* They take so much longer that fewer are made. */
};

static const struct match {
    const char *ids[2]; /* By seating. */
    const char *title;
    double (*play)(size_t actors, size_t messages, enum seating seating);
    char *erlang_game;
    size_t actors;
} matches[] = {
    {{"ping-pong", "ping-pong-across"}, "Ping-pong", game_ring, "ring", 2},
    {{"ring", "ring-across"}, "Ring of 1,000", game_ring, "ring", 1000},
    {{"fan-in", "fan-in-across"}, "Fan-in from 100 senders", game_fan_in, "fan-in", 100},
};

static double erlang_plays(char *game, size_t actors, size_t messages)
{
    AUTO(mem_free) char *actors_text = mem_format("%zu", actors);
    AUTO(mem_free) char *messages_text = mem_format("%zu", messages);
    AUTO(mem_free) char *games = command_source(ERLANG_GAMES);
    return command_figure((char *[]){"escript", games, game, actors_text, messages_text, NULL});
}

static void measure_match(struct bench *bench, const struct match *match, bool has_erlang)
{
    const struct sizes *sizes = &bench->sizes;
    struct comparison together = {
        .id = match->ids[SEATED_TOGETHER],
        .unit = "messages a second",
        .kind = TARGET_RATIO_AT_LEAST,
        .target = 2,
        .berth.name = "berth",
        .peers = {{.name = ERLANG}},
    };
    struct comparison apart = together;
    apart.id = match->ids[SEATED_APART];
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("%s: round %zu of %zu", match->title, round, sizes->rounds);
        series_add(&together.berth, match->play(match->actors, sizes->count, SEATED_TOGETHER));
        series_add(&apart.berth, match->play(match->actors, sizes->count, SEATED_APART));
        if (has_erlang) {
            double rate = erlang_plays(match->erlang_game, match->actors, sizes->count);
            series_add(&together.peers[0], rate);
            series_add(&apart.peers[0], rate);
        }
    }
    report_add(&bench->report, &together, "%s, all on one thread", match->title);
    report_add(&bench->report, &apart, "%s, every message across threads", match->title);
}

void bench_link(struct bench *bench)
{
    const struct sizes *sizes = &bench->sizes;
    struct comparison link = {
        .id = "link",
        .unit = "messages a second",
        .kind = TARGET_RATIO_AT_LEAST,
        .target = 10,
        .berth.name = "berth",
        .peers = {{.name = "nng round trips"}},
    };
    pid_t far_end = far_end_start();
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Between processes: round %zu of %zu", round, sizes->rounds);
        series_add(&link.berth, far_end_pipeline(sizes->count));
        series_add(&link.peers[0], far_end_round_trips(sizes->count / ROUND_TRIP_DIVISOR));
    }
    far_end_stop(far_end);
    report_add(&bench->report, &link, "Pipelined messages between processes");
}

static bool find_erlang(struct report *report)
{
    AUTO(mem_free) char *games = command_source(ERLANG_GAMES);
    return command_find_source(report, ERLANG, ERLANG_GAMES) &&
           command_try_peer(report, ERLANG, (char *[]){"escript", games, "ring", "2", "2", NULL});
}

void bench_games(struct bench *bench)
{
    struct report *report = &bench->report;
    bool has_erlang = find_erlang(report);
    if (has_erlang)
        report_note(report, "berth pins an actor to a thread, while Erlang moves its processes as "
                            "it sees fit; its one figure is beside both of berth's");
    for (const struct match *match = matches; match < matches + COUNT(matches); match++) {
        if (report_wants(report, match->ids[SEATED_TOGETHER]) ||
            report_wants(report, match->ids[SEATED_APART]))
            measure_match(bench, match, has_erlang);
    }
}

void bench_idle_actors(struct bench *bench)
{
    bool has_erlang = find_erlang(&bench->report);
    size_t alive = bench->sizes.alive;
    struct comparison idle = {
        .id = "idle-actor",
        .unit = "bytes",
        .kind = TARGET_AT_MOST,
        .target = 256,
        .berth.name = "berth",
        .peers = {{.name = ERLANG}},
    };
    bench_progress("Holding %zu idle actors", alive);
    series_add(&idle.berth, game_idle(alive));
    if (has_erlang)
        series_add(&idle.peers[0], erlang_plays("idle", alive, alive));
    report_add(&bench->report, &idle, "Memory of an idle actor, %zu alive", alive);
}

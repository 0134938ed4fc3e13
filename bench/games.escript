#!/usr/bin/env escript
%%! +P 4200000
%% Erlang's side of `berth-bench actors`: the games of games.h. Prints one figure.
%%     games.escript ring|fan-in|idle ACTORS MESSAGES
-mode(compile).

-spec main([string()]) -> ok.
main([Game, Actors, Messages]) ->
    io:format("~f~n", [play(Game, list_to_integer(Actors), list_to_integer(Messages))]).

-spec play(string(), pos_integer(), pos_integer()) -> float().
play("ring", Actors, Messages) ->
    First = ring(Actors),
    rate(Messages, fun() -> circulate(First, Actors, Messages) end);
play("fan-in", Actors, Messages) ->
    Share = Messages div Actors,
    Sink = self(),
    %% Without this, each collection of the sink's garbage would go through its whole mailbox.
    process_flag(message_queue_data, off_heap),
    Senders = [spawn_link(fun() -> receive go -> send(Sink, Share) end end)
               || _ <- lists:seq(1, Actors)],
    Sum = Actors * Share * (Share + 1) div 2,
    rate(Actors * Share, fun() ->
        [Sender ! go || Sender <- Senders],
        Sum = collect(Actors * Share, 0)
    end);
play("idle", Actors, Messages) ->
    Before = memory(),
    circulate(ring(Actors), Actors, Messages),
    (memory() - Before) / Actors.

-spec rate(pos_integer(), fun(() -> term())) -> float().
rate(Messages, Game) ->
    Began = erlang:monotonic_time(nanosecond),
    Game(),
    Messages * 1.0e9 / (erlang:monotonic_time(nanosecond) - Began).

-spec ring(pos_integer()) -> pid().
ring(Actors) ->
    First = spawn(fun() -> receive {next, Next} -> pass(0, Next) end end),
    First ! {next, seat(Actors - 1, First)},
    First.

-spec seat(non_neg_integer(), pid()) -> pid().
seat(0, Next) -> Next;
seat(Seat, Next) -> seat(Seat - 1, spawn(fun() -> pass(Seat, Next) end)).

%% Fails unless the token ends at the seat where it should.
-spec circulate(pid(), pos_integer(), pos_integer()) -> non_neg_integer().
circulate(First, Actors, Messages) ->
    Last = (Messages - 1) rem Actors,
    First ! {token, Messages, self()},
    receive {ended, Seat} -> Last = Seat end.

-spec pass(non_neg_integer(), pid()) -> no_return().
pass(Seat, Next) ->
    receive
        {token, 1, Referee} -> Referee ! {ended, Seat};
        {token, Left, Referee} -> Next ! {token, Left - 1, Referee}
    end,
    pass(Seat, Next).

-spec send(pid(), non_neg_integer()) -> ok.
send(_Sink, 0) -> ok;
send(Sink, Left) ->
    Sink ! {token, Left},
    send(Sink, Left - 1).

-spec collect(non_neg_integer(), non_neg_integer()) -> non_neg_integer().
collect(0, Sum) -> Sum;
collect(Left, Sum) -> receive {token, Number} -> collect(Left - 1, Sum + Number) end.

%% Proportional set size, as on berth's side.
-spec memory() -> non_neg_integer().
memory() ->
    {ok, Text} = file:read_file("/proc/self/smaps_rollup"),
    {match, [KiB]} = re:run(Text, "\nPss: +([0-9]+)", [{capture, all_but_first, list}]),
    list_to_integer(KiB) * 1024.

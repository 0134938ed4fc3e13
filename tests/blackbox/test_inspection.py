"""berth actors, top and trace, and the debug socket under them."""

import json
import os
import pty
import select
import termios

from wire import DEADLINE


def test_actors_lists_each_with_its_mailbox(berth):
    claim = berth.acquire()["claim"]
    items = berth.json("actors")["items"]
    assert {"api", "agent", "claim", "store", "content"} <= {item["kind"] for item in items}
    [actor] = [item for item in items if item["kind"] == "claim"]
    assert claim in actor["name"] and actor["process"] and actor["state"]
    assert set(actor["mailbox"]) == {"depth", "peak", "processed", "dropped"}
    assert actor["mailbox"]["processed"] > 0

    titles, row = berth.run("actors", "cl?im").stdout.splitlines()
    assert row.split()[:3] == ["claim", actor["name"], actor["state"]]
    assert row[titles.index("STATE"):].startswith(actor["state"])


def test_the_debug_socket_speaks_json_lines(berth):
    with berth.debug() as debug:
        debug.write('nonsense\n{"command":"actors","match":"store"}\n')
        debug.flush()
        assert json.loads(debug.readline())["error"]["reason"] == "BadRequest"
        assert [item["kind"] for item in json.loads(debug.readline())["items"]] == ["store"]


def test_top_prints_one_sample_to_a_pipe(berth):
    totals, _, titles, *rows = berth.run("top").stdout.splitlines()
    assert totals.startswith(f"{len(rows)} actors, ")
    assert titles.split()[:3] == ["ACTOR", "STATE", "DEPTH"]


def test_top_redraws_to_fit_a_terminal(berth):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (7, 80))
    berth.start("top", stdout=theirs)
    screen = b""
    while screen.count(b"\x1b[H") < 2:
        assert select.select([ours], [], [], DEADLINE)[0]
        screen += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert screen.split(b"\x1b[H")[1].count(b"\n") == 6


def test_trace_follows_future_actors_and_shows_no_content(berth):
    traces = [berth.start("trace", "claim", *flags, text=True) for flags in ([], ["-o", "json"])]
    for trace in traces:
        assert "tracing claim" in trace.stderr.readline()
    berth.run("run", "--env", "SECRET=hush", "true")
    berth.stop()

    text, lines = (trace.communicate(timeout=DEADLINE)[0] for trace in traces)
    assert [trace.returncode for trace in traces] == [0, 0]
    events = [json.loads(line) for line in lines.splitlines()]
    assert {event["actor"].split("/")[0] for event in events} == {"claim"}
    assert {"start", "receive"} <= {event["event"] for event in events}
    assert text.split()[1:3] == [events[0]["actor"], "start"]
    assert "hush" not in text + lines

"""berth actors, top and trace, and the debug socket under them."""

import json
import os
import pty
import select
import socket
import termios

from harness import wait_for
from wire import DEADLINE, connect_unix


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


def say(berth, data):
    """Sends it and half-closes, as socat does. Returns the answers, as a file."""
    with connect_unix(berth.state / "debug.sock") as sock:
        sock.sendall(data)
        sock.shutdown(socket.SHUT_WR)
        return sock.makefile("rb")


def test_the_debug_socket_answers_each_line(berth):
    bad = [b"nonsense", b"[]", b"\xff\0", b'{"command":"trace"}', b'{"command":"actors","match":1}',
           b'{"command":"actors","actor":"store"}']
    with say(berth, b"\r\n\n".join([*bad, b'{"command":"actors","match":"store"}'])) as answers:
        *refusals, listing = map(json.loads, answers)
    assert [each["error"]["reason"] for each in refusals] == ["BadRequest"] * len(bad)
    assert [item["kind"] for item in listing["items"]] == ["store"]
    with say(berth, b" " * 4096 + b'{"command":"actors"}\n') as answers:
        assert json.loads(answers.readline())["error"]["reason"] == "TooLarge"


def test_a_trace_outlasts_a_half_close_but_not_a_hangup(berth):
    with (say(berth, b'{"command":"trace","actor":"api"}') as busy,
          say(berth, b'{"command":"trace","actor":"absent"}') as silent):
        assert "tracing" in json.loads(busy.readline()) and silent.readline()
        berth.claims()
        assert json.loads(busy.readline())["actor"] == "api/main"
    wait_for(lambda: len(berth.json("actors", "debug-client")["items"]) == 1)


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

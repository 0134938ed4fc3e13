"""A sandbox's first process: orphans, background servers, limits, and a class's own command."""

import pytest

from harness import wait_for
from sandboxes import commands_in_session, in_session, read_line, use_class
from wire import DEADLINE, Http


@pytest.fixture(params=["run", "Bash"])
def connect(request, berth):
    """Gives a function that runs a script in the session `s`, and returns its output."""
    if request.param == "Bash":
        return lambda: berth.mcp(berth.acquire()).bash
    return lambda: lambda script: in_session(berth, script)


def test_orphans_are_reaped(berth, connect):
    use_class(berth, maxProcesses=64)
    call = connect()
    for i in range(300):
        assert f"call {i}" in call(f"(sleep 0.01 &); echo call {i}")
    wait_for(lambda: "sleep" not in call("ps -e -o comm="), "the last orphan to be reaped")
    assert "Z" not in call("ps -e -o stat=")


def test_a_background_server_outlives_its_call(connect):
    call = connect()
    call("echo served > page; python3 -m http.server -b 127.0.0.1 8000 &")
    fetch = ("python3 -c \"from urllib.request import urlopen; "
             "print(urlopen('http://127.0.0.1:8000/page').read())\" 2>/dev/null || true")
    wait_for(lambda: "served" in call(fetch), "the server")
    assert "served" in call(fetch)  # It has logged a request by now, to a pipe of the first call.


def test_commands_start_clean_and_cannot_reach_berths_descriptors(connect):
    call = connect()
    assert call("grep -E '^Sig(Blk|Ign)' /proc/self/status").count("\t" + "0" * 16) == 2
    assert call("ls /proc/self/fd").split() == ["0", "1", "2", "3"]  # The last is ls's own.
    assert call("cat /proc/self/oom_score_adj").split() == ["1000"]
    listed = call("for p in 1 $(pgrep -P 1 berth-codegen); do "
                  "readlink /proc/$p/fd/1 || echo hidden; done")
    assert listed.split() == ["hidden", "hidden"]


FILL = """
import os, sys, time
try:
    while os.fork():
        pass
    time.sleep(1000)
except BlockingIOError:
    print("full", flush=True)
    for line in sys.stdin:
        print(line, end="", flush=True)
"""


def test_it_keeps_working_at_the_process_limit(berth):
    use_class(berth, maxProcesses=32)
    filler = berth.start("run", "--session", "s", "python3", "-c", FILL, bufsize=0)
    assert read_line(filler.stdout) == "full"
    assert "limit on processes" in berth.fails("run", "--session", "s", "true", status=125)
    filler.stdin.write(b"still here\n")
    assert read_line(filler.stdout) == "still here"
    filler.terminate()
    assert filler.wait(DEADLINE) == 143
    wait_for(lambda: berth.run("run", "--session", "s", "true", check=False).returncode == 0)


TWO_SERVERS = """
import http.server, socket, threading, time
class Six(http.server.HTTPServer):
    address_family = socket.AF_INET6
files = http.server.SimpleHTTPRequestHandler
threading.Thread(target=http.server.HTTPServer(("127.0.0.1", 7001), files).serve_forever).start()
time.sleep(0.5)
Six(("::1", 7002), files).serve_forever()
"""


def test_a_class_with_a_command_is_bound_when_every_port_answers(berth):
    use_class(berth, command=["python3", "-c"], args=[TWO_SERVERS],
              ports=[{"name": "mcp", "port": 7001}, {"name": "late", "port": 7002}])
    ports = {each["name"]: Http(each["address"]) for each in berth.acquire()["addresses"]}
    assert ports["late"].get("/").status == 200

    in_session(berth, "seq 500000 > numbers")
    numbers = "".join(f"{i}\n" for i in range(1, 500_001))
    assert ports["mcp"].get("/numbers").text == ports["late"].get("/numbers").text == numbers


def test_a_class_whose_command_is_missing_fails_at_once(berth):
    use_class(berth, command=["no-such-server"], startupTimeout="1h")
    assert "no-such-server: command not found" in berth.fails("run", "true", status=125)
    assert berth.claims() == []


def frame(kind, payload):
    return bytes([kind]) + len(payload).to_bytes(3, "big") + payload


def test_bad_frames_cost_only_their_own_connection(berth):
    channel = Http(berth.acquire()["channel"])
    for request, complaint in [(b"GET / HTTP/1.1\r\n\r\n", b"unknown channel frame"),
                               (frame(2, b"\2\0\1"), b"version 1 of the channel, not 2"),
                               (frame(16, b"input"), b"expects a request first")]:
        with channel.connect() as connection, connection.makefile("rb") as answer:
            connection.sendall(request)
            assert complaint in answer.read()

    with channel.connect() as connection, pytest.raises(ConnectionError):
        connection.sendall(frame(1, b"\1\0\0\0\0\0\0sleep\0001001\0"))
        for _ in range(100):  # Far past the window for input.
            connection.sendall(frame(16, bytes(65536)))
    wait_for(lambda: "sleep 1001" not in commands_in_session(berth), "the command to die")

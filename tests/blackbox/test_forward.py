"""`berth forward`."""

import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_for
from sandboxes import in_session, read_line, use_runtime
from wire import DEADLINE

# Answers only after the caller's half-close, with what it was sent, reversed.
SERVER = """
import os, socket, sys, threading
host = sys.argv[1]
family = socket.AF_INET6 if ":" in host else socket.AF_INET
server = socket.create_server((host, 7000), family=family, backlog=128)
if os.fork():
    sys.exit()
def answer(peer):
    with peer:
        peer.sendall(peer.makefile("rb").read()[::-1])
while True:
    threading.Thread(target=answer, args=[server.accept()[0]]).start()
"""


def serve(berth, host="127.0.0.1"):
    berth.run("run", "--session", "s", "python3", "-c", SERVER, host)


def forward(berth, ports="0:7000", **options):
    process = berth.start("forward", "--session", "s", ports, **options)
    host, port = read_line(process.stdout).split()[0].split(":")
    process.connect = lambda: socket.create_connection((host, int(port)), DEADLINE)
    process.address = (host, int(port))
    return process


def exchange(connection, message=b""):
    with connection, connection.makefile("rb") as answer:
        connection.sendall(message)
        connection.shutdown(socket.SHUT_WR)
        return answer.read()


@pytest.mark.parametrize("way", ["local", "tcp", "tls"])
def test_it_carries_many_connections_with_half_close(idle_berth, certificate, way):
    berth = idle_berth
    berth.listen(certificate if way == "tls" else None)
    serve(berth)
    process = forward(berth, env=None if way == "local" else berth.remote_env(berth.new_token()))

    messages = [random.Random(i).randbytes(i * i * 1000) for i in range(40)]
    connections = [process.connect() for _ in messages]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(exchange, connections, messages))
    assert [answer[::-1] for answer in answers] == messages


def test_it_reaches_a_server_on_ipv6_and_listens_on_loopback(berth):
    serve(berth, "::1")
    process = forward(berth)
    assert exchange(process.connect(), b"abc") == b"cba"
    with open("/proc/net/tcp") as table:
        listeners = [row[1] for row in map(str.split, table) if row[3] == "0A"]
    port = f":{process.address[1]:04X}"
    assert [each for each in listeners if each.endswith(port)] == ["0100007F" + port]


def test_a_closed_port_is_reported_and_may_open_later(berth):
    berth.acquire()
    process = forward(berth)
    with process.connect() as connection:
        assert connection.recv(1) == b""
    assert "nothing in the sandbox answers on port 7000" in read_line(process.stderr)
    serve(berth)
    assert exchange(process.connect(), b"abc") == b"cba"


def test_it_starts_no_sandbox(berth):
    assert "UnknownClaim" in berth.fails("forward", "--session", "s", "0:7000", status=1)
    assert berth.claims() == []

    serve(berth)
    process = forward(berth)
    assert exchange(process.connect(), b"abc") == b"cba"
    berth.release()
    process.connect().close()
    assert process.wait(DEADLINE) == 1
    assert "UnknownClaim" in read_line(process.stderr)
    assert berth.claims() == []


def test_it_follows_a_sandbox_that_starts_again(berth):
    serve(berth)
    process = forward(berth)
    assert exchange(process.connect(), b"abc") == b"cba"
    berth.restart()
    serve(berth)
    assert exchange(process.connect(), b"def") == b"fed"


def test_its_token_may_be_renewed_while_a_connection_is_open(idle_berth, tmp_path):
    berth, file = idle_berth, tmp_path / "token"
    berth.listen()
    serve(berth)
    file.write_text(berth.new_token())
    process = forward(berth, env={"BERTH_URL": berth.listen_url, "BERTH_TOKEN_FILE": file})
    with process.connect():
        assert exchange(process.connect(), b"abc") == b"cba"
        berth.run("token", "--runtime", "default", "--revoke")
        file.write_text(berth.new_token())
        assert exchange(process.connect(), b"def") == b"fed"


def test_only_an_open_connection_keeps_the_sandbox(berth):
    use_runtime(berth, idleTimeout="2s")
    serve(berth)
    process = forward(berth)
    connection = process.connect()
    time.sleep(4)  # Twice the idle timeout must pass; nothing is asserted about how long it takes.
    assert exchange(connection, b"abc") == b"cba"
    wait_for(lambda: berth.claims() == [], "the idle sandbox to be reaped")
    assert process.poll() is None


def test_bad_ports_are_refused(berth):
    for ports in ("0", "65536", "80:", ":80", "1:2:3", "http", "+80", "0.0.0.0:80", "9" * 30):
        assert "LOCAL:PORT" in berth.fails("forward", "--session", "s", ports, status=2)
    assert "--session" in berth.fails("forward", "80", status=2)

    in_session(berth, "true")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in berth.fails("forward", "--session", "s", str(port), status=1)

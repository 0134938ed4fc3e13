"""A crowd of clients stalls at each door in turn, while a good client is served."""

import contextlib
import itertools
import os
import resource
import select
import shlex
import socket
import ssl
import time

import pytest

from churn import Visit, fetch, furnish, lifecycle
from connecting import serve_flags
from executor import Listener
from harness import skip, wait_for
from usage import MIB, cap_memory, descriptors, helper, status
from wire import DEADLINE, Http, Mcp, connect_unix

CROWD = 1100
DESCRIPTORS = 2048  # With this limit, no door has room for the whole crowd.
SPARES = 40  # Descriptors that a process may keep, such as an executor's connections to the API.
TLS_RECORD_BEGUN = b"\x16\x03\x01\x02\x00\x01"

# For a sandbox to run. Half of its clients say nothing, and half stop in the head.
CROWD_AT_THE_PROXY = f"""
import os, resource, signal, socket, urllib.parse
resource.setrlimit(resource.RLIMIT_NOFILE, ({DESCRIPTORS}, {DESCRIPTORS}))
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
clients = [socket.create_connection((proxy.hostname, proxy.port)) for _ in range({CROWD})]
for client in clients[::2]:
    client.sendall(b"CONN")
print("stalled", flush=True)
signal.pause()
"""


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


@pytest.fixture(autouse=True)
def enough_descriptors():
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2 * DESCRIPTORS:
        skip(f"it needs a limit of {2 * DESCRIPTORS} descriptors")


def half_a_body(path, token, length=1000):
    return (f"POST {path} HTTP/1.1\r\nAuthorization: Bearer {token}\r\nAccept: application/json\r\n"
            f"Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{{").encode()


def stalls(path, token):
    """A client says nothing, stops in the head or in the body, or never reads its answers."""
    return [b"", b"POST /v1/sandb", half_a_body(path, token),
            b"GET /openapi.json HTTP/1.1\r\n\r\n" * 20]


@contextlib.contextmanager
def crowd(connect, openings, size=CROWD):
    low = [os.open(os.devnull, os.O_RDONLY) for _ in range(32)]  # `select` takes no others.
    with contextlib.ExitStack() as stack:
        for number, opening in zip(range(size), itertools.cycle(openings)):
            if number % 50 == 0:
                time.sleep(0.01)  # The link's backlog is short, and a connection past it is slow.
            with contextlib.suppress(ConnectionError, ssl.SSLError):  # It may be turned away.
                stack.enter_context(connect()).sendall(opening)
        for fd in low:
            os.close(fd)
        yield


@contextlib.contextmanager
def watched(pid, report):
    """The process has a cap on its memory, and must give back the crowd's descriptors."""
    before = descriptors(pid)
    cap_memory(pid, 384 * MIB)
    yield
    wait_for(lambda: descriptors(pid) <= before + SPARES, "the descriptors to be closed")
    report(clients=CROWD, peak_memory=f"{status(pid, 'VmHWM') // 1024} MiB",
           descriptors=f"{before} to {descriptors(pid)}")


def plain(server):
    """Connects with no TLS, whatever the server speaks."""
    return lambda: socket.create_connection((server.url.hostname, server.url.port), DEADLINE)


def quick_tls(server):
    """Connects without reading the authorities anew each time."""
    context = ssl.create_default_context(cafile=server.ca_file)
    context.set_ecdh_curve("prime256v1")
    return lambda: context.wrap_socket(plain(server)(), server_hostname=server.url.hostname)


def persistently(attempt):
    """A full server gives a client that has just stalled a moment's grace, and says 503."""
    return wait_for(lambda: (response := attempt()).status != 503 and response, "room")


@pytest.mark.parametrize("door", ["socket", "tcp", "tls"])
def test_slow_clients_of_the_api(berth, ledger, report, certificate, door):
    tls = ["--tls-cert", certificate.cert, "--tls-key", certificate.key] if door == "tls" else []
    berth.serve("--listen", "127.0.0.1:0", *tls, preexec_fn=few_descriptors)
    berth.ca_file = certificate.cert
    furnish(berth)
    lifecycle(berth, ledger, "before")
    token = berth.new_token()
    api = berth if door == "socket" else berth.remote(token)
    connect = quick_tls(api) if tls else api.connect
    crowds = [(connect, stalls("/v1/sandboxes/acquire", token)),
              (connect, [half_a_body("/v1/sandboxes/acquire", token)])]
    if tls:
        crowds[1] = (plain(api), [b"", TLS_RECORD_BEGUN])

    with watched(berth.pid, report):
        for number, each in enumerate(crowds):
            with crowd(*each):
                grant = persistently(lambda: api.sandboxes("acquire", "good")).json
                assert api.mcp(grant).bash("echo served").strip() == "served"
                api.release("good")
                lifecycle(berth, ledger, f"s{number}")
    ledger.audit(berth)


def test_slow_clients_of_the_executor(berth, report):
    berth.serve()
    executor, token = Listener(berth, preexec_fn=few_descriptors), berth.new_token()
    assert executor.bash(token, "echo before") == "before"
    with watched(executor.process.pid, report):
        for openings in (stalls("/mcp", token), [half_a_body("/mcp", token)]):
            with crowd(executor.http(None).connect, openings):
                assert "served" in persistently(lambda: executor.post(token, "echo served")).text
    executor.end()


def test_slow_clients_of_the_proxy(berth, ledger, report, serve, origin_certificate):
    origin = serve()
    berth.serve(*serve_flags(origin_certificate))
    furnish(berth, origin)
    crowded, good = (Visit(berth, ledger, name, "web") for name in ("crowded", "good"))
    assert crowded.write() and good.call(good.acquire(), fetch(origin)) == "hello"
    proxy, grant = helper(berth.pid, "berth-service"), crowded.acquire()
    cap_memory(proxy, 384 * MIB)

    command = shlex.join(["/usr/bin/python3", "-c", CROWD_AT_THE_PROXY])
    pid = crowded.call(grant, f"{command} > /tmp/said 2>&1 & echo $!")
    assert wait_for(lambda: crowded.call(grant, "cat /tmp/said 2>/dev/null")) == "stalled"
    assert good.call(good.acquire(), fetch(origin)) == "hello"
    assert crowded.call(grant, f"kill {pid} && {fetch(origin)}") == "hello"
    report(clients=CROWD, peak_memory=f"{status(proxy, 'VmHWM') // 1024} MiB")
    for visit in (crowded, good):
        visit.release()
    ledger.audit(berth)


def test_large_bodies_that_never_end_share_a_bounded_room(berth, report):
    berth.serve()
    executor, token = Listener(berth), berth.new_token()
    cap_memory(executor.process.pid, 640 * MIB)
    nearly_all = half_a_body("/mcp", token, 32 * MIB) + b" " * (31 * MIB)
    with crowd(executor.http(None).connect, [nearly_all], size=24):
        assert "Bash" in str(Mcp(executor.http(token)).request("tools/list"))
    report(peak_memory=f"{status(executor.process.pid, 'VmHWM') // 1024} MiB")
    executor.end()


def test_strangers_at_the_links_port(berth, new_berth, report, certificate):
    tls = ["--link-ca", certificate.cert, "--link-cert", certificate.cert,
           "--link-key", certificate.key]
    lines = berth.serve("--roles", "reconciler,reaper", "--join", "tls+tcp://127.0.0.1:0", *tls,
                        preexec_fn=few_descriptors)
    url, away = lines[-1].split()[-1], new_berth()
    with watched(berth.pid, report):
        with crowd(plain(Http(url)), [b"", TLS_RECORD_BEGUN]):
            away.serve("--roles", "api", "--join", url, "--link-server-name", "localhost", *tls,
                       "--link-token-file", berth.state / "link.token")
            wait_for(lambda: away.get("/readyz").status == 200, "the api to join")
        assert away.claims() == []
        away.stop()


def test_slow_clients_of_the_debug_socket(berth, report):
    berth.serve()
    trace = berth.start("trace", "api", text=True)
    assert "tracing" in trace.stderr.readline()
    openings = [b"", b'{"command":', b'{"command":"actors"}\n' * 20]
    with watched(berth.pid, report):
        with crowd(lambda: connect_unix(berth.state / "debug.sock"), openings):
            assert berth.json("actors", "store")["items"]
            berth.claims()
            assert "api" in trace.stdout.readline()


@pytest.mark.full
def test_idle_and_half_sent_requests_end_at_their_limit(berth, cleanup):
    berth.serve()
    executor, token = Listener(berth), berth.new_token()
    idle, half_sent, dripping = [], [], []
    for server, path in [(berth, "/v1/sandboxes/acquire"), (executor.http(None), "/mcp")]:
        for group, opening in [(idle, b""), (half_sent, b"POST /v1"),
                               (half_sent, half_a_body(path, token)),
                               (dripping, b"GET / HTTP/1.1\r\nSlow: "),
                               (dripping, half_a_body(path, token))]:
            group.append(cleanup(server.connect()))
            group[-1].sendall(opening)

    def drip():
        ended = select.select(dripping, [], [], 1)[0]
        for each in set(dripping) - set(ended):
            each.sendall(b" ")
        return len(ended) == len(dripping)

    wait_for(drip, "requests that drip to be refused")
    for each in half_sent + dripping:
        answer = each.recv(1000)
        assert answer.startswith(b"HTTP/1.1 408") and b"limit of 30 s" in answer
    assert [each.recv(1) for each in idle] == [b""] * len(idle)
    executor.end()

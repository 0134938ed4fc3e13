"""A running process loses the right to open descriptors, and regains it."""

import contextlib
import itertools
import os
import resource
import time
from unittest import mock

import pytest

from churn import Visit, fetch, furnish, lifecycle
from connecting import serve_flags
from executor import Listener
from forms import sized
from harness import wait_for
from usage import helper, processor_seconds
from wire import Http, connect_unix

NONE = 3  # A limit that leaves only stdin, stdout and stderr.
AMPLE = 200  # Far more descriptors than one lifecycle takes.
HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"


@contextlib.contextmanager
def limited(pid, count):
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (count, before[1]))
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


def lowest_free(pid):
    taken = set(map(int, os.listdir(f"/proc/{pid}/fd")))
    return next(number for number in itertools.count() if number not in taken)


@contextlib.contextmanager
def connected_ahead(berth, count):
    """The next requests go over connections that have been accepted already."""
    with contextlib.ExitStack() as stack:
        ready = [stack.enter_context(berth.connect()) for _ in range(count)]
        assert berth.get("/healthz").status == 200  # They are accepted in order.
        stack.enter_context(mock.patch.object(berth, "connect", ready.pop))
        yield


def assert_resting(*pids):
    """A busy loop uses all the time that it is given. A slow machine cannot make this fail."""
    before = sum(map(processor_seconds, pids))
    time.sleep(1)
    assert sum(map(processor_seconds, pids)) - before < 0.25


def test_no_descriptor_to_accept_with(berth, ledger, cleanup, certificate):
    lines = berth.serve("--listen", "127.0.0.1:0", "--join", "tls+tcp://127.0.0.1:0",
                        "--link-ca", certificate.cert, "--link-cert", certificate.cert,
                        "--link-key", certificate.key)
    link = Http(lines[-1].split()[-1].replace("tls+tcp", "http"))
    furnish(berth)
    executor, token = Listener(berth), berth.new_token()
    held = Visit(berth, ledger, "held")
    assert held.write()

    with limited(berth.pid, NONE), limited(executor.process.pid, NONE):
        callers = [cleanup(each.connect())
                   for each in (berth, berth.remote(None), executor.http(None))]
        for caller in callers:
            caller.sendall(HEALTH)
        debug = cleanup(connect_unix(berth.state / "debug.sock"))
        debug.sendall(b'{"command":"actors"}\n')
        strangers = [cleanup(link.connect()), cleanup(connect_unix(berth.state / "link.sock"))]
        assert_resting(berth.pid, executor.process.pid)

    assert [caller.recv(8) for caller in callers] == [b"HTTP/1.1"] * 3
    assert debug.recv(9) == b'{"items":'
    for stranger in strangers:
        stranger.sendall(HEALTH)
    wait_for(lambda: berth.log.count("before it was up") >= 2, "the links to be accepted")
    assert executor.bash(token, "echo served") == "served"
    executor.end()
    assert held.write()
    held.release()
    ledger.audit(berth)


@pytest.mark.parametrize("victim", ["service", "berth-spawner"])
def test_out_of_descriptors_at_each_step_of_a_lifecycle(berth, ledger, victim):
    """Each lifecycle has more descriptors than the last, and so fails a little later."""
    berth.serve()
    furnish(berth)
    held = Visit(berth, ledger, "held")
    assert held.write()
    pid = berth.pid if victim == "service" else helper(berth.pid, victim)
    first = lowest_free(pid)

    for count in [NONE, *range(first, first + AMPLE, sized(2, 1))]:
        visit = Visit(berth, ledger, f"s{count}")
        with connected_ahead(berth, 2), limited(pid, count):
            worked, refusal = visit.try_once()
        assert refusal is None or "Too many open files" in refusal, refusal
        visit.abandon()
        if worked and count > NONE:
            break
    assert worked and ledger.refused
    lifecycle(berth, ledger, "after")
    assert held.write()
    held.release()
    ledger.audit(berth)


def test_the_proxy_out_of_descriptors(berth, ledger, serve, origin_certificate):
    origin = serve()
    berth.serve(*serve_flags(origin_certificate))
    furnish(berth, origin)
    early, late = (Visit(berth, ledger, name, "web") for name in ("early", "late"))
    assert early.write() and early.call(early.acquire(), fetch(origin)) == "hello"

    proxy = helper(berth.pid, "berth-service")
    with limited(proxy, NONE):
        early.call(early.acquire(), f"({fetch(origin)}) > fetched 2>&1 & true")
        berth.sandboxes("acquire", *late.key, wait=False)
        assert_resting(proxy, berth.pid)
    assert early.call(early.acquire(), "until [ -s fetched ]; do sleep 0.02; done; cat fetched"
                      ) == "hello"
    assert late.call(late.acquire(), fetch(origin)) == "hello"
    for visit in (early, late):
        visit.release()
    ledger.audit(berth)

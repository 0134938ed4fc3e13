"""However many lifecycles pass, nothing that berth holds grows."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from churn import fetch, furnish
from confinement import cgroups
from connecting import serve_flags
from executor import runtime
from forms import sized
from harness import BIN, HANDLE
from usage import descriptors, helper, status
from wire import DEADLINE

CALLERS = 16

# What each figure may gain from the end of the warm-up, for berth keeps a few things ready. The
# full form would show a leak of the smallest allocation in each of the control plane's lifecycles,
# and of half a KiB in each real sandbox's.
SLACK = {"memory KiB": 1024, "store KiB": 256, "WAL KiB": 8192, "descriptors": 8, "threads": 2,
         "entries": 48, "processes": 4, "cgroups": 24}


def measure(berth, traces, processes):
    figures = {}
    for name, pid in processes.items():
        figures |= {(name, "memory KiB"): status(pid, "RssAnon"),
                    (name, "descriptors"): descriptors(pid),
                    (name, "threads"): status(pid, "Threads")}
    # Each result has a note in `lineage`, which is swept a week after the result is taken away.
    entries = [name for parent, folders, files in os.walk(berth.state) for name in folders + files
               if not parent.endswith("lineage")]
    return {key: value for key, value in figures.items() if value is not None} | {
        ("state", "store KiB"): (berth.state / "store.db").stat().st_size // 1024,
        ("state", "WAL KiB"): (berth.state / "store.db-wal").stat().st_size // 1024,
        ("state", "entries"): sum(not name.startswith("audit.jsonl") for name in entries),
        ("all", "processes"): len(traces.processes()),
        ("all", "cgroups"): sum(1 for pool in traces.pools for _ in os.walk(pool))}


def growth(before, after):
    return {key: (before[key], after[key]) for key in before
            if after[key] > before[key] + SLACK[key[1]]}


def settled(look):
    """Clearing up goes on after the last answer."""
    figures = look()
    for _ in range(100):
        time.sleep(0.1)
        figures, earlier = look(), figures
        if figures == earlier:
            break
    return figures


def soak(run, count, look, report):
    """A fifth of the lifecycles are the warm-up."""
    run(count // 5)
    before = settled(look)
    run(count - count // 5)
    give_up = time.monotonic() + DEADLINE
    while growth(before, after := settled(look)) and time.monotonic() < give_up:
        continue
    report(lifecycles=count)
    for owner, keys in itertools.groupby(before, lambda key: key[0]):
        report(**{owner: {key[1]: f"{before[key]} to {after[key]}" for key in keys}})
    assert growth(before, after) == {}


def read_head(caller):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        line = caller.readline()
        assert line, "the service hung up"
        head += line
    return head


class Hollow:
    """The benchmark's service, whose launcher starts nothing, and callers that are quick enough."""

    def __init__(self, berth, traces):
        berth.service = subprocess.Popen([BIN / "berth-bench", "--hollow-service"],
                                         env=berth.environment(), stdout=subprocess.PIPE)
        with berth.service.stdout as ready:
            assert ready.readline()
        berth.apply(runtime(maxConcurrent=100_000))
        self.berth, self.serials = berth, itertools.count()
        self.callers = [berth.connect().makefile("rwb") for _ in range(CALLERS)]
        self.look = lambda: measure(berth, traces, {"service": berth.pid})

    def post(self, verb, sessions):
        for caller, session in zip(self.callers, sessions):
            body = json.dumps({"runtime": "default", "session": session, "handle": HANDLE})
            caller.write(f"POST /v1/sandboxes/{verb} HTTP/1.1\r\nContent-Length: {len(body)}"
                         f"\r\n\r\n{body}".encode())
            caller.flush()
        for caller in self.callers:
            head = read_head(caller)
            body = caller.read(int(head.partition(b"Content-Length:")[2].split()[0]))
            assert head.startswith(b"HTTP/1.1 200"), body

    def run(self, count, verbs=("acquire", "release")):
        for _ in range(count // CALLERS):
            sessions = [f"s{next(self.serials)}" for _ in self.callers]
            for verb in verbs:
                self.post(verb, sessions)

    def close(self):
        for caller in self.callers:
            caller.close()
        self.berth.run("stop")
        assert self.berth.service.wait(DEADLINE) == 0


@pytest.fixture
def hollow(berth, traces):
    with contextlib.closing(Hollow(berth, traces)) as made:
        yield made


def test_soak_of_the_control_plane(hollow, report):
    soak(hollow.run, sized(4_000, 100_000), hollow.look, report)


def test_the_soak_would_see_growth(hollow):
    hollow.run(CALLERS)
    before = hollow.look()
    hollow.run(4000, ["acquire"])
    hollow.callers += [hollow.berth.connect() for _ in range(100)]
    assert hollow.berth.get("/healthz").status == 200
    grown = growth(before, hollow.look())
    assert {("service", "memory KiB"), ("service", "descriptors")} <= grown.keys()


def test_soak_of_real_sandboxes(berth, traces, report, serve, origin_certificate):
    origin, serials = serve(), itertools.count()
    berth.serve(*serve_flags(origin_certificate))
    furnish(berth, origin)

    def lifecycle(serial):
        kind = ("web", "session", *["codegen"] * 6)[serial % 8]
        key = (f"s{serial}", f"{kind}/default")
        command = fetch(origin) if kind == "web" else "printf hello"
        berth.mcp(berth.acquire(*key)).bash(f"{command} > file")
        if serial == 0:  # A pool of cgroups is found only through a sandbox that runs in it.
            traces.note_cgroups()
            assert traces.pools or not cgroups(berth)
        result = berth.content / berth.release(*key)["syncedTo"]
        assert (result / "file").read_text() == "hello"
        shutil.rmtree(result)  # berth never deletes one.

    def run(count):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lifecycle, itertools.islice(serials, count)))

    def look():
        return measure(berth, traces, {"service": berth.pid,
                                       "spawner": helper(berth.pid, "berth-spawner"),
                                       "proxy": helper(berth.pid, "berth-service")})

    soak(run, sized(120, 3000), look, report)

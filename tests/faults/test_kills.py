"""kill -9 of any process, at any moment, under churn."""

import collections
import contextlib
import os
import random
import signal
import time

import pytest

from churn import Visit, churn, fetch, furnish
from connecting import serve_flags
from deployment import children, files, kill
from forms import SEED, sized
from harness import wait_for
from remains import name_of

CALLERS = 4
KILLS = sized(14, 100)
ROLES = ["reconciler", "api", "reaper", "proxy"]


class Service:
    """berth's processes, each started again as a supervisor would. The first has the store."""

    def __init__(self, berth, flags, names):
        self.berth, self.flags, self.names = berth, flags, names
        self.processes = {}
        for name in names:
            self.start(name)

    def arguments(self, name):
        if name == "service":
            return self.flags
        return ["--roles", name, *(self.flags if name in ("reconciler", "proxy") else [])]

    def start(self, name):
        self.processes[name], _ = self.berth.start_service(*self.arguments(name))

    def end(self, name, number=signal.SIGKILL):
        process = self.processes.pop(name)
        assert process.poll() is None, f"the {name} ended by itself"
        process.send_signal(number)
        return process.wait()

    def helpers(self, name=None):
        return [pid for pid in children(self.processes[self.names[0]].pid)
                if name in (None, name_of(pid))]

    def close(self):
        assert not any([self.end(name, signal.SIGTERM) for name in reversed(self.names)])

    # The ways to be killed.

    def kill_process(self, name):
        self.end(name)
        self.start(name)

    def kill_helper(self, name):
        kill(wait_for(lambda: self.helpers(name), f"a {name}"))

    def kill_everything(self):
        """At one moment, so that none can tidy up after another."""
        os.kill(self.processes[self.names[0]].pid, signal.SIGSTOP)
        for pid in self.helpers():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for name in self.names:
            self.end(name)
        for name in self.names:
            self.start(name)

    def kill_in_recovery(self, seconds):
        self.end(self.names[0])
        with open(self.berth.scratch / "serve.log", "ab") as log:
            self.processes[self.names[0]] = self.berth.start(
                "serve", *self.arguments(self.names[0]), stderr=log)
        time.sleep(seconds)
        self.kill_process(self.names[0])

    def victims(self, rng):
        ways = {name: lambda name=name: self.kill_process(name) for name in self.names}
        ways.setdefault("proxy", lambda: self.kill_helper("berth-service"))
        return ways | {"spawner": lambda: self.kill_helper("berth-spawner"),
                       "all at once": self.kill_everything,
                       "in recovery": lambda: self.kill_in_recovery(rng.uniform(0, 0.05))}


@pytest.mark.parametrize("names", [["service"], ROLES], ids=["one process", "split"])
def test_random_kills(berth, traces, ledger, report, serve, origin_certificate, names):
    rng, origin, kills = random.Random(SEED), serve(), collections.Counter()
    with contextlib.closing(Service(berth, serve_flags(origin_certificate), names)) as service:
        furnish(berth, origin, warm=2)
        lasting = [Visit(berth, ledger, "lasting", kind) for kind in ("codegen", "session", "web")]
        assert all(visit.write() for visit in lasting)

        victims = service.victims(rng)
        order = (list(victims) * KILLS)[:KILLS]
        rng.shuffle(order)
        with churn(berth, ledger, CALLERS, origin) as await_more:
            for victim in order:
                await_more("files", rng.randint(0, 12))
                time.sleep(rng.uniform(0, 0.02))
                traces.note_cgroups()
                victims[victim]()
                kills[victim] += 1
            await_more("lifecycles", CALLERS)
        report(kills=kills.total(), of=dict(kills))

        for visit in lasting:
            wait_for(visit.write, "a lasting claim to serve")
            visit.release()
        fresh = Visit(berth, ledger, "fresh", "web")
        wait_for(lambda: (grant := fresh.acquire()) and fresh.call(grant, fetch(origin)) == "hello",
                 "the proxy to serve again")
        fresh.release()
        ledger.audit(berth)

        # A stop would clear up much, so this is judged while the service runs.
        furnish(berth, origin, warm=0)
        wait_for(lambda: not [pid for pid in traces.processes() if name_of(pid) == "berth-codegen"],
                 "every sandbox to end")
        wait_for(lambda: not [each for each in files(berth.state / "run") if each.is_socket()],
                 "the sandboxes' sockets to go")
        # An acquire that was never answered may leave an empty directory, for the sweep.
        assert files(berth.content / "default/default/sandboxes") == []

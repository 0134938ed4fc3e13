"""Callers who write files in real sandboxes, and a ledger of all that berth told them."""

import collections
import contextlib
import itertools
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from connecting import connection, url
from deployment import LIMITS
from executor import registry, runtime, sandbox
from forms import SEED
from harness import resource, wait_for
from wire import DEADLINE

# What a caller meets while the process that it called is down. A timeout is a hang, and no such.
CUT_OFF = (ConnectionError, FileNotFoundError, HTTPException)
SHORT_UID = 8
REAPED = "brief call cut off"  # The reaper may end a claim of that runtime under a slow caller.


def furnish(berth, origin=None, warm=0, **limits):
    """The sandboxes `codegen`, `session` and, given an origin, `web`; and the runtime `brief`."""
    kinds = [sandbox("codegen"), sandbox("session", "codegen", workspace="session")]
    more = []
    if origin:
        kinds.append(sandbox("web", "codegen", connections=[{"role": "web"}]))
        limits["connections"] = [
            {"sandbox": "web", "role": "web", "connectionRef": {"name": "site"}}]
        more.append(connection(origin, rules=[{"methods": ["GET"], "path": "/**"}]))
    berth.apply(resource("SandboxClass", "codegen", {"resources": LIMITS, "warm": warm}),
                registry(*kinds), runtime(**limits), runtime("brief", idleTimeout="1s"), *more)


def fetch(origin):
    """A command that goes through the proxy, and prints `hello`."""
    return f"curl -sS -m {DEADLINE // 2} {url(origin)} 2>&1"


def differences(folder, files):
    return [f"{folder / name} should hold {text}" for name, text in files.items()
            if not (folder / name).is_file() or (folder / name).read_text() != text]


class Ledger:
    def __init__(self, traces):
        self.traces = traces
        self.files = collections.defaultdict(dict)  # By the name and uid of their claim.
        self.lost = []
        self.counts = collections.Counter()
        self.refused = collections.Counter()
        self._lock = threading.Lock()

    def count(self, what):
        with self._lock:
            self.counts[what] += 1

    def note_refusal(self, reason):
        with self._lock:
            self.refused[reason] += 1

    def audit(self, berth):
        """Once every claim has ended, each acknowledged file is in its claim's result."""
        wait_for(lambda: not berth.claims(), "every claim to end")
        results = berth.content / "default/default/results"
        for (claim, uid), files in self.files.items():
            self.lost += differences(results / f"{claim}-{uid[:SHORT_UID]}", files)
        assert self.lost == []
        assert self.counts["files"] > 0

    def figures(self):
        return {"lifecycles": self.counts["lifecycles"], "files": self.counts["files"],
                "lost": len(self.lost), "refused": dict(self.refused)}


class Visit:
    """One session's use of one sandbox. It asks again after a refusal, as a patient caller does."""

    def __init__(self, berth, ledger, session, sandbox="codegen", runtime="default"):
        self.berth, self.ledger = berth, ledger
        self.key = (session, f"{sandbox}/default", runtime)
        self.claim = None
        self.serials = itertools.count()

    @property
    def files(self):
        return self.ledger.files[self.claim]

    def ask(self, verb):
        """One try. Returns None if it was cut off, and notes a refusal, which must be clear."""
        try:
            response = self.berth.sandboxes(verb, *self.key)
        except CUT_OFF:
            self.ledger.note_refusal("no answer")
            return None
        if response.status >= 400:
            assert response.message and response.reason != "Internal", response
            assert response.status != 503 or response.headers["Retry-After"]
            self.ledger.note_refusal(response.reason)
        return response

    def insist(self, verb):
        """Returns the first verdict, and whether an earlier try may have been carried out."""
        give_up = time.monotonic() + DEADLINE
        for tries in itertools.count():
            response = self.ask(verb)
            if response and response.status not in (202, 500, 503):
                return response, tries > 0
            assert time.monotonic() < give_up, f"no verdict on {verb} {self.key}: {response}"
            time.sleep(min(0.005 * 2**tries, 0.2))

    def accept(self, grant):
        """Only a claim that failed may be replaced. After a crash, its name may be used again."""
        claim = (grant["claim"], grant["uid"])
        if self.claim not in (None, claim):
            if not re.search(rf"{self.claim[0]}: \w+ -> Failed", self.berth.log):
                self.ledger.lost.append(f"the claim {self.claim} became {claim}")
            if self.key[1].startswith("session/"):
                self.ledger.files[claim] |= self.files
        if not self.ledger.traces.pools:
            self.ledger.traces.note_cgroups()
        self.claim = claim
        return grant

    def call(self, grant, command):
        """The output of a command, or None if the sandbox died under it."""
        with contextlib.suppress(*CUT_OFF):
            result = self.berth.mcp(grant).call("Bash", command=f"{command}; echo; echo done")
            if result.text.rstrip().endswith("\ndone"):
                return result.text.rstrip().removesuffix("done").strip()
        self.ledger.note_refusal(REAPED if self.key[2] == "brief" else "call cut off")
        return None

    def write_in(self, grant):
        """Reads the earlier files back, and adds one."""
        self.accept(grant)
        name = f"f{next(self.serials)}"
        text = f"{self.claim[1]}-{name}"
        output = self.call(grant, f"cat /dev/null {' '.join(self.files)} 2>&1; echo ' |'; "
                                  f"printf {text} 2>&1 > {name} && echo written")
        if output is None:
            return False
        earlier, _, outcome = (part.strip() for part in output.rpartition("|"))
        if earlier != "".join(self.files.values()):
            self.ledger.lost.append(f"{self.claim} had {self.files}, and now has {earlier}")
        if outcome != "written":
            return False
        self.files[name] = text
        self.ledger.count("files")
        return True

    def acquire(self):
        """The grant, or None if the claim has failed."""
        response, _ = self.insist("acquire")
        assert response.status == 200 or response.reason == "ClaimFailed", response
        return self.accept(response.json) if response.status == 200 else None

    def write(self):
        grant = self.acquire()
        return bool(grant) and self.write_in(grant)

    def check_synced(self, response):
        """The work must be on disk by the time of the answer."""
        if self.claim and self.files and response.json["claim"] == self.claim[0]:
            folder = self.berth.content / (response.json["syncedTo"] or "nowhere")
            self.ledger.lost += differences(folder, self.files)

    def sync(self, verb):
        response, repeated = self.insist(verb)
        assert response.status == 200 or response.reason == "UnknownClaim", response
        if response.status == 200:
            self.check_synced(response)
            return
        in_doubt = verb == "release" and (repeated or "was interrupted" in response.message)
        if self.claim and not in_doubt:
            self.ledger.lost.append(f"the claim {self.claim} is unknown to a {verb}")

    def try_once(self):
        """A whole lifecycle with no second tries. Returns whether it worked, and any refusal."""
        response = self.ask("acquire")
        if response.status != 200:
            return False, response.message
        if not self.write_in(response.json):
            return False, None
        response = self.ask("release")
        if response.status != 200:
            return False, response.message
        self.check_synced(response)
        return True, None

    def abandon(self):
        """Ends the claim, if there is one."""
        assert self.insist("release")[0].status in (200, 404)
        self.ledger.count("lifecycles")

    def release(self):
        self.sync("release")
        self.ledger.count("lifecycles")


def lifecycle(berth, ledger, session):
    """A plain one, which must work."""
    visit = Visit(berth, ledger, session)
    assert visit.write()
    visit.release()


def random_lifecycle(berth, ledger, session, rng, origin=None):
    if rng.random() < 0.1:  # Its caller leaves it to the reaper.
        Visit(berth, ledger, session, runtime="brief").write()
        ledger.count("lifecycles")
        return
    kind = rng.choice(["codegen"] * 6 + ["session"] * 2 + ["web"] * bool(origin))
    visit = Visit(berth, ledger, session, kind)
    for _ in range(rng.randint(1, 3)):
        if visit.write() and rng.random() < 0.25:
            visit.sync("promote")
    if kind == "web" and (grant := visit.acquire()):
        visit.call(grant, fetch(origin))
    visit.release()


@contextlib.contextmanager
def churn(berth, ledger, callers, origin=None):
    """Random lifecycles, for as long as the block runs. It gives a way to wait for progress."""
    done = threading.Event()

    def caller(number):
        rng = random.Random(f"{SEED}/{number}")
        for serial in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            random_lifecycle(berth, ledger, f"{number}-{serial}", rng, origin)

    def await_more(what, count):
        goal = ledger.counts[what] + count
        wait_for(lambda: ledger.counts[what] >= goal or any(each.done() for each in running), what)
        for each in running:
            assert not each.done(), each.result()

    with ThreadPoolExecutor(callers) as pool:
        running = [pool.submit(caller, number) for number in range(callers)]
        try:
            yield await_more
        finally:
            done.set()
    for each in running:
        each.result()

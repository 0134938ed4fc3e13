"""Several replicas, of which one leads."""

import collections
import http.client
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_for
from relay import status


def leader_of(space):
    """The replica that the Lease names, or None."""
    holder = space.kube.find("leases", "berth")["spec"].get("holderIdentity", "")
    return next((each for each in space.operators if holder.startswith(f"{each.name}_")), None)


def pods(space):
    return [(pod["metadata"]["uid"], pod["status"]["containerStatuses"][0]["restartCount"])
            for pod in space.kube.list("pods")]


def test_a_leader_hands_over_when_it_is_told_to_stop(idle_deployment):
    """Its Lease would last an hour, so nothing else explains a successor."""
    space = idle_deployment.space
    idle_deployment.define_runtime(maxConcurrent=1)
    first, second = (space.start_operator("--lease-duration", "1h") for _ in range(2))
    assert leader_of(space) is first
    caller = space.caller("default", second)
    grant = caller.acquire()
    before = pods(space)
    assert first.acquire()["uid"] == grant["uid"]

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(first.sandboxes, "acquire", "queued")
        wait_for(lambda: "queued" in idle_deployment.phases(), "a claim that must wait")
        first.stop()
        assert waiting.result().json["phase"] == "Queued"
    assert caller.acquire()["addresses"] == grant["addresses"]
    assert leader_of(space) is second
    assert pods(space) == before


def test_replicas_share_their_signing_keys_and_each_rotation_counts(idle_deployment):
    replicas = [idle_deployment.space.start_operator() for _ in range(2)]

    def shared_keys(count):
        one, other = ({key["kid"] for key in each.get("/.well-known/jwks.json").json["keys"]}
                      for each in replicas)
        return one == other and len(one) == count and one

    first = wait_for(lambda: shared_keys(1), "one key at both")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: each.run("token", "--rotate-keys"), replicas))
    wait_for(lambda: (now := shared_keys(2)) and not first & now, "two new keys at both")


def test_a_leader_that_is_cut_off_writes_no_more_and_then_follows(relay, idle_deployment):
    space = idle_deployment.space
    cut_off = space.start_operator("--lease-duration", "3s", server=relay.url)
    tried = []

    def busy(seen):
        """Keeps one write pending, which would succeed as soon as it got through."""
        if seen.method == "POST" and seen.plural == "sandboxclaims":
            tried.append(seen)
            return 429, status(429, "busy")
        return None

    relay.fault = busy
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(cut_off.acquire)
        wait_for(lambda: tried, "its write")
        relay.is_silent = lambda seen: seen.plural == "leases"
        relay.fault = lambda seen: (503, {}) if seen.plural == "leases" else busy(seen)
        successor = space.start_operator()
        wait_for(lambda: leader_of(space) is successor, "a successor")
        mark = len(tried), len(relay.writes())

        relay.mend()
        relay.cut()
        assert waiting.result()["uid"] == successor.acquire()["uid"]
    assert (len(tried), len(relay.writes())) == mark


class Churn:
    """Callers who race for a few handles through whichever replica answers."""

    SESSIONS = ("a", "b")
    HANDLES = ("codegen/one", "codegen/two", "codegen/three")
    LIMITS = {"maxConcurrent": 3, "maxPerSession": 2}
    UNREACHABLE = (OSError, http.client.HTTPException)

    def __init__(self, space):
        self.space, self.over = space, threading.Event()
        self.callers = [space.caller("default", each) for each in space.operators]
        self.outcomes = []

    def ask(self, chance, verb, *key, **more):
        try:
            response = chance.choice(self.callers).sandboxes(verb, *key, **more)
        except self.UNREACHABLE:
            return None
        assert response.status < 300 or response.reason in (
            "MaxPerSession", "UnknownClaim", "Overloaded"), response
        self.outcomes.append((verb, response.status))
        return response.status

    def race(self, seed):
        chance = random.Random(seed)
        while not self.over.is_set():
            key = chance.choice(self.SESSIONS), chance.choice(self.HANDLES)
            outcome = self.ask(chance, "acquire", *key, timeoutSeconds=3)
            if outcome == 200:
                self.ask(chance, "release", *key)
            elif outcome != 202:
                self.over.wait(0.1)

    def audit(self):
        """Each list is of one moment."""
        while not self.over.wait(0.1):
            try:
                response = self.space.kube.send("GET", "sandboxclaims")
            except self.UNREACHABLE:
                continue
            claims = response.json["items"] if response.status == 200 else []
            keys = [(each["spec"]["session"], each["spec"]["handle"]) for each in claims]
            bound = collections.Counter(each["spec"]["session"] for each in claims
                                        if each.get("status", {}).get("phase") == "Bound")
            assert len(keys) == len(set(keys)), claims
            assert sum(bound.values()) <= self.LIMITS["maxConcurrent"], claims
            assert max(bound.values(), default=0) <= self.LIMITS["maxPerSession"], claims

    def await_progress(self, workers):
        mark = len(self.outcomes)
        wait_for(lambda: [each.result() for each in workers if each.done()]
                 or self.outcomes[mark:].count(("acquire", 200)) >= 2, "more claims", deadline=120)


@pytest.mark.alone
def test_limits_hold_while_the_leader_dies_and_the_api_server_restarts(idle_deployment):
    deployment, space = idle_deployment, idle_deployment.space
    deployment.define_runtime(**Churn.LIMITS)
    deployment.define_sandbox(maxInstances=len(Churn.HANDLES))
    for _ in range(3):
        space.start_operator("--lease-duration", "3s")
    churn = Churn(space)

    with ThreadPoolExecutor(9) as pool:
        workers = [pool.submit(churn.audit), *(pool.submit(churn.race, seed) for seed in range(8))]
        try:
            churn.await_progress(workers)
            killed = wait_for(lambda: leader_of(space), "a leader")
            killed.kill()
            wait_for(lambda: leader_of(space) not in (killed, None), "a successor")
            churn.await_progress(workers)
            space.cluster.restart_api()
            churn.await_progress(workers)
        finally:
            churn.over.set()
        for each in workers:
            each.result()

    survivor = next(each for each in space.operators if each is not killed)

    def release_all():
        claims = deployment.claims()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda each: survivor.sandboxes(
                "release", each["spec"]["session"], each["spec"]["handle"]), claims))
        return not claims

    wait_for(release_all, "every claim to be released", deadline=120)
    wait_for(lambda: not space.built(), "nothing to be left", deadline=120)

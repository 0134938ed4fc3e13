"""What a warm pool is in a cluster. test_claims.py has what holds in every mode."""

from concurrent.futures import ThreadPoolExecutor

from harness import wait_for
from kube import is_ready
from pods import agent, may
from space import MANAGED
from test_lifecycle_warm import adopted, await_pool, fill, pool

OWNED = ("deployments", "services", "networkpolicies")


def waiting(kube, plural="deployments"):
    return {each["metadata"]["labels"]["berth.dev/sandbox"]
            for each in kube.list(plural, "berth.dev/warm=waiting")}


def owners(kube, name):
    """(kind, name, the label of its claim) of each of a sandbox's objects, without repeats."""
    found = (kube.find(plural, f"{name}-sandbox")["metadata"] for plural in OWNED)
    return {(owner["kind"], owner["name"], each["labels"].get("berth.dev/claim"))
            for each in found for owner in each["ownerReferences"]}


def pods_of(kube, name):
    return kube.list("pods", f"berth.dev/sandbox={name}")


def late(seen):
    return seen.plural != "leases" and 2


def test_a_warm_pod_admits_nobody_until_it_is_adopted_and_then_outlasts_its_pool(deployment):
    kube, caller = deployment.kube, agent(deployment.namespace)
    fill(deployment)
    [name] = waiting(kube)
    [pod] = pods_of(kube, name)
    assert owners(kube, name) == {("SandboxClass", "codegen", None)}
    assert not may(kube, caller, pod, 8080)

    claim = deployment.api.acquire()["claim"]
    assert adopted(deployment) == name
    assert may(kube, caller, pod, 8080)
    assert not may(kube, agent(deployment.namespace, "other"), pod, 8080)
    wait_for(lambda: owners(kube, name) == {("SandboxClaim", claim, claim)}, "its new owner")

    await_pool(deployment, adopted=1)
    [stray] = waiting(kube)
    deployment.api.stop()
    deployment.start()
    wait_for(lambda: len(now := waiting(kube)) == 1 and stray not in now, "a new pool")
    assert not pods_of(kube, stray)

    deployment.delete("sandboxclasses", "codegen")
    wait_for(lambda: not any(waiting(kube, each) for each in OWNED), "the pool to go")
    [same] = pods_of(kube, name)
    assert is_ready(same) and same["metadata"]["uid"] == pod["metadata"]["uid"]
    assert same["status"]["containerStatuses"][0]["restartCount"] == 0


def test_a_pod_that_will_not_end_keeps_only_its_own_place_in_the_next_pool(deployment):
    kube = deployment.kube
    fill(deployment, 2)
    earlier = waiting(kube)
    stuck = pods_of(kube, min(earlier))[0]["metadata"]["name"]
    kube.patch("pods", stuck, {"metadata": {"finalizers": ["berth.dev/test"]}})
    try:
        deployment.api.stop()
        deployment.start()
        wait_for(lambda: waiting(kube) - earlier and pool(deployment).get("ready") == 1, "a start")
        assert len(waiting(kube) - earlier) == 1
    finally:
        kube.patch("pods", stuck, {"metadata": {"finalizers": None}})
    await_pool(deployment, ready=2)


def test_late_events_give_no_sandbox_two_owners(relay, idle_deployment):
    relay.lateness = late
    idle_deployment.define_class(warm=10)
    deployment = idle_deployment.start(server=relay.url)
    await_pool(deployment, ready=10)
    ready = waiting(deployment.kube)

    sessions = [f"s{number}" for number in range(5)]
    with ThreadPoolExecutor(50) as callers:
        grants = list(callers.map(deployment.api.acquire, sessions * 10))
    claims = {adopted(deployment, session): each["claim"]
              for session, each in zip(sessions, grants)}
    assert len({(each["claim"], each["addresses"][0]["address"]) for each in grants}) == 5
    assert len(claims) == 5 and claims.keys() <= ready
    for name, claim in claims.items():
        wait_for(lambda: owners(deployment.kube, name) == {("SandboxClaim", claim, claim)})
    assert len(waiting(deployment.kube)) <= 10


def test_a_pool_whose_pods_never_turn_ready_backs_off(relay, idle_deployment):
    """No node is large enough. One might yet be added, so only the timeout ends a start."""
    kube, seen = idle_deployment.kube, set()
    relay.lateness = late
    idle_deployment.define_class(warm=20, startupTimeout="3s",
                                 resources={"limits": {"cpu": 1, "memory": "64Ti"}})
    deployment = idle_deployment.start(server=relay.url)

    def tries_again():
        assert len(kube.list("pods", MANAGED)) <= 20
        assert len(now := waiting(kube)) <= 20
        seen.update(now)
        return len(seen) > 20 or "waits 1 s" in pool(deployment).get("message", "")

    wait_for(tries_again, "a later try")
    await_pool(deployment, reason="BackingOff", status="False", ready=0)
    assert "StartupTimeout: " in pool(deployment)["message"]

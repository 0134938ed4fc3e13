"""Warm pools, in every mode."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from deployment import condition
from harness import resource, wait_for
from test_lifecycle_crash import bash_after_a_crash

STAMP = "echo $VERSION"


def pool(deployment, plural="sandboxclasses", name="codegen"):
    """The figures and the condition, once they are about the class as it now is."""
    found = deployment.get(plural, name)
    status = found.get("status", {})
    current = status.get("observedGeneration") == found["metadata"]["generation"]
    return status.get("warm", {}) | condition(found, "Warm") if current else {}


def await_pool(deployment, *which, **wanted):
    wanted = {"reason": "Ready"} | wanted
    wait_for(lambda: wanted.items() <= pool(deployment, *which).items(), f"a pool with {wanted}")


def fill(deployment, size=1, **spec):
    deployment.define_class(warm=size, **spec)
    await_pool(deployment, ready=size)


def adopted(deployment, session="s"):
    return deployment.claim(session)["status"].get("sandbox")


def directories(deployment, home=None):
    folder = deployment.content / (home or deployment.home) / "sandboxes"
    return {each.name for each in folder.glob("warm-*")}


def version(number):
    return [{"name": "VERSION", "value": str(number)}]


def test_a_claim_adopts_a_warm_sandbox_and_keeps_it_through_crashes(deployment):
    fill(deployment)
    [name] = directories(deployment)
    assert deployment.bash("ls -A; echo kept | tee file") == "kept"
    status = deployment.claim()["status"]
    assert (status["sandbox"], status["directory"]) == (name, f"{deployment.home}/sandboxes/{name}")
    await_pool(deployment, adopted=1, missed=0)
    [spare] = directories(deployment) - {name}

    deployment.crash_sandbox()
    assert bash_after_a_crash(deployment, "cat file") == "kept"
    deployment.crash()
    assert bash_after_a_crash(deployment, "cat file") == "kept"
    assert adopted(deployment) == name
    await_pool(deployment, adopted=0)
    wait_for(lambda: spare not in directories(deployment), "the old pool's directory to go")

    assert (deployment.content / deployment.api.release()["syncedTo"] / "file").exists()
    deployment.define_class()
    wait_for(lambda: not deployment.remains() and not directories(deployment), "the pool to go")
    assert pool(deployment) == {}


@pytest.mark.local
def test_racing_callers_share_no_sandbox(deployment):
    fill(deployment, 10)
    sessions = [f"s{number}" for number in range(5)]
    with ThreadPoolExecutor(50) as callers:
        grants = list(callers.map(deployment.api.acquire, sessions * 10))
    assert len({(each["claim"], each["addresses"][0]["address"]) for each in grants}) == 5
    assert len({adopted(deployment, each) for each in sessions} - {None}) == 5
    await_pool(deployment, ready=10, adopted=5)
    assert len(directories(deployment)) == 15


def test_a_changed_class_is_never_handed_out_as_it_was(deployment):
    fill(deployment, 2, env=version(1))
    assert deployment.bash(f"{STAMP} | tee file /tmp/scratch", "earlier") == "1"
    await_pool(deployment, adopted=1)
    outdated = directories(deployment) - {adopted(deployment, "earlier")}

    deployment.define_class(warm=2, env=version(2))
    assert deployment.bash(STAMP, "at once") == "2"
    await_pool(deployment, ready=2)
    assert deployment.bash(STAMP, "later") == "2"
    assert adopted(deployment, "later") not in {None, *outdated}
    wait_for(lambda: not outdated & directories(deployment), "the old ones to go")

    kept = {adopted(deployment, each) for each in deployment.phases()} - {None}
    await_pool(deployment, adopted=len(kept))  # A pod that is starting makes its directory again.
    deployment.delete("sandboxclasses", "codegen")
    wait_for(lambda: directories(deployment) == kept, "the pool to go")
    assert deployment.bash(f"{STAMP}; cat file /tmp/scratch", "earlier") == "1\n1\n1"


@pytest.mark.local
def test_a_session_resumes_on_the_files_of_its_warm_sandbox(deployment):
    deployment.define_sandbox(workspace="session")
    fill(deployment)
    deployment.bash("echo kept > file")
    assert adopted(deployment)
    deployment.define_runtime(idleTimeout="1s")
    deployment.await_phase(None)
    deployment.define_runtime()

    await_pool(deployment, adopted=1)
    [spare] = directories(deployment)
    assert deployment.bash("cat file") == "kept"
    assert adopted(deployment) is None
    deployment.api.release()
    assert deployment.bash("ls -A") == ""
    assert adopted(deployment) == spare


@pytest.mark.local
def test_only_a_claim_that_changes_nothing_adopts(deployment, tmp_path):
    fill(deployment)
    (tmp_path / "source").mkdir(mode=0o777)
    source = str(tmp_path / "source")
    for flag, value in {"env": ["A=b"], "from": source, "ro": [source], "launcher": "landlock",
                        "allow": ["example.test"]}.items():
        deployment.api.acquire(flag, overrides={flag: value})
        assert adopted(deployment, flag) is None
    deployment.api.acquire(overrides={"launcher": "bwrap"})
    assert adopted(deployment)
    await_pool(deployment, adopted=1, missed=0)


@pytest.mark.local
def test_a_pool_replaces_its_dead_and_backs_off_from_those_that_cannot_start(deployment):
    fill(deployment)
    [first] = directories(deployment)
    deployment.crash_launcher()
    wait_for(lambda: directories(deployment) - {first}, "another")
    await_pool(deployment, ready=1)
    wait_for(lambda: first not in directories(deployment), "its directory to go")

    deployment.define_class(warm=3, command=["sh", "-c", "exit 7"])
    await_pool(deployment, reason="BackingOff", status="False", ready=0)
    assert "0 of 3 ready; " in pool(deployment)["message"]


@pytest.mark.local
def test_a_cluster_class_shares_its_pool_among_workspaces(deployment):
    spec = {"trusted": True, "warm": 2}
    sandbox = {"name": "codegen", "class": {"name": "shared", "kind": "ClusterSandboxClass"},
               "handlers": [{"name": "tools"}]}
    deployment.apply(
        resource("Workspace", "second", {}),
        resource("ClusterSandboxClass", "shared", spec),
        resource("ToolRegistry", "default", {"sandboxes": [sandbox]}),
        resource("ToolRegistry", "default", {"sandboxes": [sandbox]}, "n"),
        resource("AgentRuntime", "r", {"workspaceRef": {"name": "second"}, "sandbox": {}}, "n"))
    await_pool(deployment, "clustersandboxclasses", "shared", ready=2)
    wait_for(lambda: len(directories(deployment)) == 1, "one in each")
    [name] = directories(deployment, "second/n")
    deployment.api.acquire(runtime="r", namespace="n")
    assert deployment.claim()["status"]["directory"] == f"second/n/sandboxes/{name}"
    line = 'berth_warm_adopted_total{namespace="",class="shared"} 1\n'
    wait_for(lambda: line in deployment.api.get("/metrics").text, "the metric")

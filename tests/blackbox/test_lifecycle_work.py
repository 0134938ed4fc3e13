"""Where a claim's files are, and where they go."""

import re

import pytest

from harness import resource, wait_for


def files(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def reap(deployment):
    deployment.define_runtime(idleTimeout="1s")
    wait_for(lambda: not deployment.claims(), "the claims to be reaped")
    deployment.define_runtime()


def test_work_lies_under_its_workspace_and_namespace(deployment):
    n, sandbox = deployment.other_namespace, {"name": "codegen", "class": {"name": "c"}}
    deployment.apply(
        resource("Workspace", "w", {}),
        resource("SandboxClass", "c", {"trusted": True}, n),
        resource("ToolRegistry", "default", {"sandboxes": [sandbox]}, n),
        resource("AgentRuntime", "default", {"workspaceRef": {"name": "w"}, "sandbox": {}}, n))
    assert deployment.bash("pwd | tee file", namespace=n) == "/workspace"
    claim = deployment.claim()
    name, uid = claim["metadata"]["name"], claim["metadata"]["uid"]
    assert claim["status"]["directory"] == f"w/{n}/sandboxes/{name}"
    assert files(deployment.content / f"w/{n}/sandboxes/{name}") == {"file": "/workspace\n"}

    synced = deployment.api.release(namespace=n)["syncedTo"]
    assert uid.startswith(re.fullmatch(f"w/{n}/results/{name}-(\\w+)", synced)[1])


@pytest.mark.parametrize("workspace", ["claim", "session"])
def test_after_a_release_a_claim_starts_empty_and_overwrites_nothing(deployment, workspace):
    deployment.define_sandbox(workspace=workspace)
    synced = []
    for word in ("first", "second"):
        assert deployment.bash(f"echo \"[$(ls -A)]\"; printf {word} > file") == "[]"
        synced.append(deployment.content / deployment.api.release()["syncedTo"])
    assert [files(each) for each in synced] == [{"file": "first"}, {"file": "second"}]


def test_an_empty_workspace_publishes_nothing(deployment):
    deployment.api.acquire()
    assert deployment.api.promote()["syncedTo"] is None
    assert deployment.api.release()["syncedTo"] is None
    assert deployment.results() == []


def test_a_later_sync_replaces_the_claims_own_folder(deployment):
    deployment.bash("printf 1 > changed; printf 1 > removed")
    synced = deployment.api.promote()["syncedTo"]
    deployment.bash("printf 2 > changed; rm removed")
    assert files(deployment.content / synced) == {"changed": "1", "removed": "1"}

    assert deployment.api.promote()["syncedTo"] == synced
    assert files(deployment.content / synced) == {"changed": "2"}
    deployment.bash("printf 3 > added")
    assert deployment.api.release()["syncedTo"] == synced
    assert [files(each) for each in deployment.results()] == [{"changed": "2", "added": "3"}]


def test_a_reap_syncs_and_the_next_claim_is_told_where(deployment):
    deployment.bash("printf kept > file")
    reap(deployment)
    [synced] = deployment.results()
    assert files(synced) == {"file": "kept"}

    assert deployment.content / deployment.api.acquire()["previousWork"] == synced
    assert deployment.bash("echo \"[$(ls -A)]\"") == "[]"


def test_a_session_workspace_resumes_after_a_reap(deployment):
    deployment.define_sandbox(workspace="session", maxInstances=2)
    deployment.bash("printf kept > file")
    reap(deployment)
    assert [files(each) for each in deployment.results()] == [{"file": "kept"}]

    assert deployment.bash("cat file") == "kept"
    assert "previousWork" not in deployment.api.acquire()
    for other in (("s", "codegen/other"), ("other",)):
        assert deployment.bash("echo \"[$(ls -A)]\"", *other) == "[]"


def test_a_workspace_past_its_limit_fails_the_claim_and_is_still_synced(deployment):
    deployment.define_class(filesystem={"workspace": {"sizeLimit": "1Mi"}})
    deployment.bash("printf kept > file; (until test -e go; do sleep 0.02; done;"
                    " head -c 3M /dev/urandom > big) > /dev/null 2>&1 &")
    (deployment.content / deployment.claim()["status"]["directory"] / "go").touch()
    deployment.await_phase("Failed")
    assert deployment.claim()["status"]["reason"] == "WorkspaceTooLarge"

    assert deployment.bash("echo \"[$(ls -A)]\"") == "[]"
    [synced] = wait_for(deployment.results, "the failed claim's work")
    assert (synced / "file").read_text() == "kept"
    assert deployment.content / deployment.api.acquire()["previousWork"] == synced


def test_a_sync_that_fails_keeps_the_claim_and_is_tried_again(deployment):
    deployment.bash("printf kept > file")
    obstacle = deployment.content / deployment.home / "results"
    obstacle.touch()
    response = deployment.api.sandboxes("release")
    assert response.status == 502 and "SyncFailed" in response.message
    wait_for(lambda: "SyncFailed" in [each["reason"]
                                      for each in deployment.claim()["status"]["conditions"]])

    obstacle.unlink()
    deployment.await_phase(None)
    assert [files(each) for each in deployment.results()] == [{"file": "kept"}]

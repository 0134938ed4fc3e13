"""What was acknowledged survives kill -9 of any process."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest

from harness import wait_for

CRASHES = ["crash", "crash_launcher", "crash_all"]
WRITER = "(trap '' HUP TERM; exec setsid flock lock sleep 1000) > /dev/null 2>&1 &"


def identities(deployment):
    return {(each["metadata"]["name"], each["metadata"]["uid"]) for each in deployment.claims()}


def bash_after_a_crash(deployment, command, session="s"):
    """Until berth notices, a call may meet a closed port. It must not hang, which is a timeout."""
    def attempt():
        with contextlib.suppress(ConnectionError, FileNotFoundError, HTTPException):
            return deployment.bash(command, session)

    return wait_for(attempt, "the sandbox to return")


@pytest.mark.parametrize("crash", [*CRASHES, "crash_sandbox"])
def test_a_sandbox_returns_alone_on_its_directory(deployment, crash):
    deployment.bash(f"echo kept > file; {WRITER} while flock -n lock true; do sleep 0.01; done")
    claims, before = identities(deployment), deployment.footprint()
    assert before.processes and before.sockets

    getattr(deployment, crash)()
    if crash in deployment.spared_by:
        assert bash_after_a_crash(deployment, "flock -n lock true || cat file") == "kept"
    else:
        assert bash_after_a_crash(deployment, "flock -n lock cat file") == "kept"
        assert deployment.still_running(before) == []
    assert identities(deployment) == claims

    after = deployment.footprint()
    synced = deployment.content / deployment.api.release()["syncedTo"]
    assert (synced / "file").read_text() == "kept\n"
    assert deployment.remains(before, after) == []


def test_one_sandboxs_death_leaves_the_others_running(deployment):
    deployment.bash("sleep 1000 > /dev/null 2>&1 & echo $! > pid", "other")
    deployment.api.acquire()
    deployment.crash_sandbox()
    assert bash_after_a_crash(deployment, "echo back") == "back"
    assert deployment.bash("cat /proc/$(cat pid)/comm", "other") == "sleep"


@pytest.mark.parametrize("crash", CRASHES)
def test_the_queue_keeps_its_order(deployment, crash):
    deployment.define_runtime(maxConcurrent=1)
    deployment.api.acquire("first")
    for session in "dbca":
        deployment.enqueue(session)

    getattr(deployment, crash)()
    deployment.await_phase("Bound", "first")
    assert [deployment.enqueue(session)["position"] for session in "eabcd"] == [5, 4, 2, 3, 1]
    deployment.api.release("first")
    deployment.await_phase("Bound", "d")
    assert deployment.phases() == {"d": "Bound"} | dict.fromkeys("abce", "Queued")


def test_a_release_and_a_deletion_stand(deployment):
    deployment.define_runtime("other")
    deployment.api.acquire("deleted", runtime="other")
    deployment.bash("echo kept > file")
    before = deployment.footprint()
    synced = deployment.content / deployment.api.release()["syncedTo"]
    deployment.delete("agentruntimes", "other")

    deployment.crash_all()
    wait_for(lambda: not deployment.claims() and not deployment.remains(before))
    assert (synced / "file").read_text() == "kept\n"
    assert deployment.api.sandboxes("acquire", runtime="other").reason == "UnknownRuntime"


def test_a_crash_amid_releases_loses_no_work(deployment):
    sessions = [f"s{number}" for number in range(min(8, deployment.crowd))]
    for session in sessions:
        deployment.bash(f"for n in $(seq 100); do echo {session} > $n; done", session)

    with ThreadPoolExecutor(len(sessions)) as pool:
        for session in sessions:
            pool.submit(deployment.api.sandboxes, "release", session)
        wait_for(lambda: list(deployment.phases().values()) != ["Bound"] * len(sessions))
        deployment.crash()
    for session in sessions:
        assert deployment.api.sandboxes("release", session).status in (200, 404)

    wait_for(lambda: not deployment.claims())
    synced = [[file.read_text() for file in folder.iterdir()] for folder in deployment.results()]
    assert sorted(synced) == [[f"{session}\n"] * 100 for session in sessions]

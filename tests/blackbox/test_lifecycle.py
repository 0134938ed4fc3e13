"""Claims: who gets one, when, and what happens when it fails."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from deployment import LIMITS, condition
from harness import resource, wait_for

DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
NEVER_ANSWERS = ["sleep", "1000"]


def refusal(response):
    return response.status, response.reason


# Asking.


@pytest.mark.parametrize("field", ["class", "targetPath", "connections"])
def test_a_request_cannot_choose_what_the_registry_decides(deployment, field):
    deployment.define_class("other")
    response = deployment.api.sandboxes("acquire", **{field: "other"})
    assert refusal(response) == (400, "BadRequest") and field in response.message
    assert deployment.claims() == []


def test_a_claim_takes_its_class_and_target_from_the_registry(deployment):
    deployment.define_class("other", env=[{"name": "FROM", "value": "the other class"}])
    deployment.define_sandbox(**{"class": {"name": "other"}, "targetPath": "out/put"})
    assert deployment.bash("echo $FROM | tee file") == "the other class"
    assert deployment.api.release()["syncedTo"].startswith(f"{deployment.home}/out/put/")


def test_a_caller_acts_for_its_own_runtime_alone(deployment):
    deployment.define_runtime("other")
    own, other = deployment.callers("default", "other")
    own.mcp(own.acquire()).bash("touch private")
    for verb in ("acquire", "renew", "promote", "release"):
        assert refusal(other.sandboxes(verb, runtime="default")) == (403, "Forbidden")
    assert "private" not in other.mcp(other.acquire(runtime="other")).bash("ls")


def test_what_is_not_declared_is_refused(deployment):
    deployment.apply(resource("AgentRuntime", "plain", {}))
    ask = deployment.api.sandboxes
    assert refusal(ask("acquire", runtime="missing")) == (404, "UnknownRuntime")
    assert refusal(ask("acquire", runtime="plain")) == (403, "SandboxesDisabled")
    assert refusal(ask("acquire", handle="missing/default")) == (404, "UnknownSandbox")
    for verb in ("renew", "promote", "release"):
        assert refusal(ask(verb)) == (404, "UnknownClaim")
    assert deployment.claims() == []


def test_callers_who_ask_at_once_reach_one_claim(deployment):
    with ThreadPoolExecutor(24) as pool:
        grants = list(pool.map(deployment.api.acquire, "abc" * 8))
    assert len({(session, grant["claim"]) for session, grant in zip("abc" * 8, grants)}) == 3
    assert deployment.phases() == dict.fromkeys("abc", "Bound")


def test_any_session_id_gives_a_valid_name_of_its_own(deployment):
    sessions = ["a", "A", "a ", "../../x", "é\n😀", "x" * 256]
    deployment.define_runtime(maxConcurrent=1)
    claims = {deployment.api.acquire(sessions[-1])["claim"],
              *(deployment.enqueue(session)["claim"] for session in sessions[:-1])}
    assert len(claims) == len(sessions) and all(map(DNS_LABEL.fullmatch, claims))
    assert set(deployment.phases()) == set(sessions)


def test_a_claim_is_bound_only_once_every_port_answers(deployment):
    server = ("python3 -m http.server 8001 & echo started > log; "
              "until test -e go; do sleep 0.05; done; python3 -m http.server 8002")
    ports = [{"name": "mcp", "port": 8001}, {"name": "late", "port": 8002}]
    deployment.define_class(command=["sh", "-c", server], ports=ports)
    assert deployment.api.sandboxes("acquire", timeoutSeconds=1).status == 202
    [log] = wait_for(lambda: list(deployment.content.glob(f"{deployment.home}/sandboxes/*/log")))
    assert deployment.phases() == {"s": "Provisioning"}

    log.with_name("go").touch()
    assert [each["name"] for each in deployment.api.acquire()["addresses"]] == ["mcp", "late"]


# Limits.


def test_claims_past_the_limit_bind_in_order_of_arrival(deployment):
    deployment.define_runtime(maxConcurrent=1)
    deployment.api.acquire("first")
    assert [deployment.enqueue(session)["position"] for session in "dbca"] == [1, 2, 3, 4]
    deployment.api.release("b")
    assert deployment.enqueue("a")["position"] == 3

    holder, waiting = "first", list("dca")
    while waiting:
        deployment.api.release(holder)
        holder = waiting.pop(0)
        deployment.await_phase("Bound", holder)
        assert deployment.phases() == {holder: "Bound"} | dict.fromkeys(waiting, "Queued")


def test_raising_the_limit_admits_a_caller_who_waits(deployment):
    deployment.define_runtime(maxConcurrent=1)
    deployment.api.acquire("first")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(deployment.api.acquire, "second")
        deployment.await_phase("Queued", "second")
        deployment.define_runtime(maxConcurrent=2)
        assert waiting.result()["phase"] == "Bound"


@pytest.mark.parametrize("per_session, instances, reason",
                         [(2, 9, "MaxPerSession"), (9, 2, "MaxInstances")])
def test_a_handle_past_a_sessions_limit_leaves_no_claim(deployment, per_session, instances, reason):
    def ask(handle, session="s"):
        return deployment.api.sandboxes("acquire", session, handle, wait=False)

    deployment.define_runtime(maxPerSession=per_session, maxConcurrent=1)
    deployment.define_sandbox(maxInstances=instances)
    handles = [f"codegen/{letter}" for letter in "abcdef"]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(ask, handles))
    assert [refusal(each) for each in answers if each.status > 202] == [(429, reason)] * 4
    held = [each["spec"]["handle"] for each in deployment.claims()]
    assert len(held) == 2

    assert ask(held[0]).status in (200, 202)
    assert ask("codegen/new", "another").status == 202
    deployment.api.release("s", held[0])
    assert ask("codegen/new").status == 202


# Failure.


def test_a_failed_claim_is_replaced_from_the_registry_as_it_is_now(deployment):
    deployment.define_class(command=["no-such-program"])
    failed = deployment.enqueue("s")["claim"]
    deployment.await_phase("Failed")
    deployment.define_class("mended")
    deployment.define_sandbox(**{"class": {"name": "mended"}, "targetPath": "later"})

    assert deployment.api.acquire()["claim"] != failed
    spec = deployment.claim()["spec"]
    assert spec["replaces"] == failed
    assert (spec["class"]["name"], spec["targetPath"]) == ("mended", "later")
    wait_for(lambda: len(deployment.claims()) == 1, "the failed claim to go")


def test_a_failed_replacement_stands_until_the_class_changes(deployment):
    deployment.define_class(command=["no-such-program"])
    for _ in range(5):
        response = deployment.api.sandboxes("acquire")
        assert refusal(response) == (502, "ClaimFailed") and "no-such-program" in response.message
    assert deployment.claim()["spec"]["attempt"] == 1

    deployment.define_class()
    assert deployment.bash("echo mended") == "mended"


@pytest.mark.local
def test_a_failed_replacement_stands_until_the_registry_changes(deployment):
    def attempt_after_an_acquire():
        assert refusal(deployment.api.sandboxes("acquire")) == (502, "ClaimFailed")
        return deployment.claim()["spec"]["attempt"]

    deployment.define_class(command=["no-such-program"])
    assert [attempt_after_an_acquire() for _ in range(3)][1:] == [1, 1]
    deployment.define_sandbox(targetPath="elsewhere")
    assert attempt_after_an_acquire() == 2


def test_a_slow_start_fails_and_frees_its_slot(deployment):
    deployment.define_runtime(maxConcurrent=1)
    deployment.define_class(command=NEVER_ANSWERS, startupTimeout="1s")
    deployment.enqueue("s")
    deployment.await_phase("Failed")
    assert deployment.claim()["status"]["reason"] == "StartupTimeout"
    wait_for(lambda: not deployment.remains(), "the sandbox to end")

    deployment.define_class()
    deployment.api.acquire("next")
    assert deployment.phases() == {"s": "Failed", "next": "Bound"}


def test_a_claim_can_be_released_while_it_starts(deployment):
    deployment.define_class(command=NEVER_ANSWERS)
    deployment.enqueue("s")
    starting = wait_for(lambda: (now := deployment.footprint()).processes and now)
    assert deployment.api.release()["syncedTo"] is None
    assert deployment.claims() == [] and deployment.remains(starting) == []


def test_a_sandbox_that_keeps_dying_fails_its_claim(deployment):
    deployment.define_class(command=["sh", "-c", "echo start >> starts; exit 3"])
    deployment.enqueue("s")
    deployment.await_phase("Failed")
    status = deployment.claim()["status"]
    assert status["reason"] == "CrashLoop" and "3" in status["message"]
    synced = deployment.content / deployment.api.release()["syncedTo"]
    assert len((synced / "starts").read_text().split()) > 1


# Resources that change.


def test_deleting_a_runtime_ends_its_claims_with_no_sync_back(deployment):
    deployment.define_runtime("doomed", maxConcurrent=1)
    deployment.bash("echo unsynced > file", runtime="doomed")
    directory = deployment.content / deployment.claim()["status"]["directory"]
    running = deployment.footprint()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(deployment.api.sandboxes, "acquire", "queued", runtime="doomed")
        deployment.await_phase("Queued", "queued")
        deployment.delete("agentruntimes", "doomed")
        assert refusal(waiting.result()) == (404, "UnknownRuntime")

    wait_for(lambda: not deployment.claims() and not deployment.remains(running))
    assert deployment.results() == []
    assert (directory / "file").read_text() == "unsynced\n"


def test_a_bound_sandbox_outlasts_a_change_of_class(deployment):
    deployment.bash("sleep 1000 > /dev/null 2>&1 & echo $! > pid")
    deployment.define_class(env=[{"name": "VERSION", "value": "new"}])
    assert deployment.bash("echo $VERSION", "later") == "new"
    assert deployment.bash("kill -0 $(cat pid) && echo alive$VERSION") == "alive"


def test_a_registry_says_what_it_lacks_and_recovers(deployment):
    def await_validity(status, cause=""):
        def reached():
            found = condition(deployment.get("toolregistries", "default"), "SandboxesValid")
            return found.get("status") == status and cause in found.get("message", "")
        wait_for(reached, f"SandboxesValid={status} {cause}")

    deployment.define_sandbox(**{"class": {"name": "shared", "kind": "ClusterSandboxClass"}})
    await_validity("False", "shared")
    response = deployment.api.sandboxes("acquire")
    assert refusal(response) == (502, "ClaimFailed") and "shared" in response.message
    assert "replaces" not in deployment.claim()["spec"]

    without_mcp = {"resources": LIMITS, "ports": [{"name": "web", "port": 80}]}
    deployment.apply(resource("ClusterSandboxClass", "shared", without_mcp))
    await_validity("False", "mcp")
    deployment.apply(resource("ClusterSandboxClass", "shared", {"resources": LIMITS}))
    await_validity("True")
    deployment.api.acquire()

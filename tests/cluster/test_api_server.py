"""The operator as the API server's client: what it sends, and what it survives."""

import json
import os
import ssl
import subprocess

from harness import BIN, wait_for
from kube import is_ready
from relay import status


def bind(deployment, session):
    """Asks without waiting, and leaves it to the operator's own watches to get any further."""
    deployment.enqueue(session)
    deployment.await_phase("Bound", session)


def once_each(fault):
    """Does `fault` to the first request that it answers for each method and resource."""
    done = set()

    def hook(seen):
        key = (seen.method, seen.plural, seen.is_watch)
        if key not in done and (outcome := fault(seen)):
            done.add(key)
            return outcome
        return None

    hook.done = done
    return hook


def test_a_silent_watch_and_then_410_lose_nothing(relay, idle_deployment):
    deployment = idle_deployment.start("--watch-timeout", "1s", server=relay.url)
    kube = deployment.kube
    bind(deployment, "earlier")
    earlier = kube.list("pods")[0]["metadata"]["uid"]

    relay.is_silent = lambda seen: seen.plural != "leases"
    deployment.enqueue("s")
    wait_for(lambda: sum(map(is_ready, kube.list("pods"))) == 2, "the second pod")
    assert deployment.phases()["s"] == "Provisioning"

    mark, relisted = len(relay.passed), set()

    def expired(seen):
        if seen.method == "GET" and "limit" in seen.query:
            relisted.add(seen.plural)
        too_old = {"type": "ERROR", "object": status(410, "too old resource version")}
        return seen.is_watch and seen.plural not in relisted and (200, too_old)

    relay.fault = expired
    wait_for(lambda: relisted >= {"pods", "deployments", "sandboxclaims", "agentruntimes"}, "lists")
    relay.mend()
    deployment.await_phase("Bound")

    assert deployment.phases() == {"earlier": "Bound", "s": "Bound"}
    assert earlier in [pod["metadata"]["uid"] for pod in kube.list("pods")]
    assert not [each for each in relay.passed[mark:] if each.method == "DELETE"]


def test_lists_come_in_pages_and_429_is_waited_out(relay, idle_deployment):
    names = [f"runtime-{number}" for number in range(5)]
    for name in names:
        idle_deployment.define_runtime(name)
    busy = once_each(lambda seen: seen.plural in ("agentruntimes", "sandboxclaims")
                     and (429, status(429, "busy"), ("Retry-After", "0")))
    stale_page = once_each(lambda seen: "continue" in seen.query and seen.plural == "agentruntimes"
                           and (410, status(410, "the continue token has expired")))

    def fault(seen):
        if seen.plural == "agentruntimes" and "limit" in seen.query:
            seen.query["limit"] = "2"
        return busy(seen) or stale_page(seen)

    relay.fault = fault
    deployment = idle_deployment.start(server=relay.url)
    listed = deployment.api.get("/v1/resources/agentruntimes").json["items"]
    assert [each["metadata"]["name"] for each in listed] == ["default", *names]
    assert stale_page.done

    bind(deployment, "s")
    assert {("POST", "sandboxclaims", False), ("PUT", "sandboxclaims", False)} <= busy.done


def test_a_write_whose_answer_is_lost_is_not_made_twice(relay, idle_deployment):
    deployment = idle_deployment.start(server=relay.url)
    relay.loses_answer = once_each(lambda seen: seen.method != "GET" and seen.plural != "leases")
    grant = deployment.api.acquire()
    assert [each["metadata"]["uid"] for each in deployment.claims()] == [grant["uid"]]
    assert len(deployment.kube.list("pods")) == 1
    deployment.api.release()
    assert not deployment.claims()
    wait_for(lambda: not deployment.space.built(), "its objects to go")


def has_reason(seen):
    sent = json.loads(seen.body)
    return "reason" in sent or "reason" in sent.get("status", {})


def test_six_writes_bind_a_claim_and_a_restart_repeats_none(relay, idle_deployment):
    deployment = idle_deployment.start(server=relay.url)
    deployment.define_class(startupTimeout="3m")  # Each returns once its status is written.
    deployment.define_sandbox(maxInstances=2)
    deployment.define_runtime(maxConcurrent=3)
    mark = len(relay.writes())

    deployment.api.acquire()
    # A reason is in an Event, which comes later, and in the news that a busy node keeps it waiting.
    made = [(each.method, each.plural) for each in relay.writes()[mark:] if not has_reason(each)]
    assert sorted(made) == [("POST", "deployments"), ("POST", "networkpolicies"),
                            ("POST", "sandboxclaims"), ("POST", "services"),
                            ("PUT", "sandboxclaims"), ("PUT", "sandboxclaims")]
    wait_for(lambda: json.loads(relay.writes()[-1].body).get("reason") == "Bound", "the Event")

    mark = len(relay.writes())
    deployment.crash()
    deployment.api.acquire()
    assert [each for each in relay.writes()[mark:] if each.plural != "selfsubjectreviews"] == []


def start_with_user(deployment, relay, folder, user, **place):
    """An operator whose kubeconfig lies in `folder`, and has that user."""
    space = deployment.space
    path = space.cluster.write_kubeconfig(folder / "config", "", relay.url)
    config = json.loads(path.read_text())
    config["users"][0]["user"] = user
    config["clusters"][0]["cluster"] |= place
    path.write_text(json.dumps(config))
    deployment.start(kubeconfig=path)


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


def test_credentials_are_read_again_when_they_are_refused(relay, idle_deployment, tmp_path):
    """The relay demands a client certificate, and stands in for the expiry of each token."""
    deployment, space = idle_deployment, idle_deployment.space
    accepted = []

    def check(seen):
        if seen.headers["Authorization"] != f"Bearer {accepted[-1]}":
            return 401, status(401, "Unauthorized")
        seen.headers.replace_header("Authorization", f"Bearer {space.token}")
        return None

    def rotate(token):
        replace(tmp_path / "token", f"{token}\n")
        accepted.append(token)

    relay.fault = check
    relay.tls.verify_mode = ssl.CERT_REQUIRED
    relay.tls.load_verify_locations(space.cluster.folder / "tls.crt")
    certificate = {"client-certificate": str(space.cluster.folder / "tls.crt"),
                   "client-key": str(space.cluster.folder / "tls.key")}
    (tmp_path / "plugin").write_text("""#!/bin/sh
        case $KUBERNETES_EXEC_INFO in *ExecCredential*) ;; *) exit 1 ;; esac
        printf '{"kind": "ExecCredential", "status": {"token": "%s"}}' "$(cat "$FOLDER/$1")"
        """)
    (tmp_path / "plugin").chmod(0o755)
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin",
              "args": ["token"], "env": [{"name": "FOLDER", "value": str(tmp_path)}]}

    for number, user in enumerate([{"tokenFile": "token"}, {"exec": plugin}], 1):
        rotate(f"first-{number}")
        start_with_user(deployment, relay, tmp_path, certificate | user,
                        **{"tls-server-name": "127.0.0.1"})
        rotate(f"second-{number}")
        deployment.define_runtime(maxConcurrent=number)  # Returns once its status is written.
        deployment.api.stop()


def test_the_benchmark_runs_against_a_cluster(cluster, installed, tmp_path):
    """It poses as the chart's operator, whom alone the admission policy lets write a status."""
    path = cluster.write_kubeconfig(tmp_path / "config", cluster.kube.token)
    config = json.loads(path.read_text())
    config["users"][0]["user"] |= {"as": "system:serviceaccount:berth:berth",
                                   "as-groups": ["system:masters"]}
    path.write_text(json.dumps(config))
    done = subprocess.run([BIN / "berth-bench", "churn", "--kubeconfig", path, "--rounds", "1",
                           "--rows", "cluster-churn,cluster-writes", "--count", "8",
                           "--scratch", tmp_path, "--json"],
                          capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    churn, writes = json.loads(done.stdout)["items"]
    assert (churn["id"], writes["id"]) == ("cluster-churn", "cluster-writes")
    assert writes["berth"]["p50"] == 3  # As many as the plain client makes.
    assert os.listdir(tmp_path) == ["config"]

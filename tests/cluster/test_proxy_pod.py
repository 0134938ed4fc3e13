"""Connections in a cluster: the proxy pod, `secretRef`, and the proof that berth wrote a claim."""

import base64
import json

import pytest

from deployment import condition
from harness import resource, wait_for
from kube import NODE_IP, core
from pods import agent, may, ready_pod
from reach import OUTSIDE, Peer

FIRST, SECOND = "first-0123456789abcdef", "second-0123456789abcdef"
POLICIES, BINDINGS = "validatingadmissionpolicies", "validatingadmissionpolicybindings"


def set_secret(kube, value):
    kube.apply(core("Secret", "token", data={"key": base64.b64encode(value.encode()).decode()}))


def connection(name, host, source):
    return resource("Connection", name, {
        "hosts": [host], "rules": [{"methods": ["GET"], "path": "/open/**"}],
        "credential": {"scheme": "bearer", "source": source}})


def connect(deployment, host):
    """Gives the sandbox `codegen` a Connection, and adds the sandbox `scratch` without one."""
    set_secret(deployment.kube, FIRST)
    scratch = {"name": "scratch", "class": {"name": "codegen"}, "handlers": [{"name": "tools"}]}
    binding = {"sandbox": "codegen", "role": "site", "connectionRef": {"name": "site"}}
    deployment.apply(
        connection("site", host, {"secretRef": {"name": "token", "key": "key"}}),
        resource("ToolRegistry", "default", {"sandboxes": [
            scratch | {"name": "codegen", "connections": [{"role": "site"}]}, scratch,
            scratch | {"name": "lasting", "workspace": "session"}]}))
    deployment.define_runtime(connections=[binding])


def await_audit(operator, claim, *wanted):
    """Waits for egress records of each (VERDICT, PATH)."""
    def has_all():
        records = map(json.loads, operator.audit_log.read_bytes().split(b"\n")[:-1])
        return set(wanted) <= {(each["verdict"], each.get("path")) for each in records
                               if each["kind"] == "egress" and each["claim"] == claim}

    wait_for(has_all, "the audit log")
    assert FIRST not in operator.audit_log.read_text()


def test_a_sandbox_fetches_through_its_proxy_pod(idle_deployment, origin):
    deployment, kube, home = idle_deployment, idle_deployment.kube, idle_deployment.namespace
    host = f"{NODE_IP}:{origin.port}"
    connect(deployment, host)
    deployment.start("--allow-private", f"{NODE_IP}/32", "--upstream-ca", origin.ca)
    claim = deployment.api.acquire()["claim"]

    def fetch(path="/open/file", patience=50):
        return deployment.bash(f"curl -sS --max-time {patience} https://{host}{path} 2>&1; true")

    def sends(secret, **options):
        return (fetch(**options) == "hello"
                and origin.headers[-1]["Authorization"] == f"Bearer {secret}")

    assert sends(FIRST)
    assert "berth: " in fetch("/closed") and len(origin.requests) == 1
    await_audit(deployment.api, claim, ("allow", "/open/file"), ("deny", "/closed"))
    set_secret(kube, SECOND)
    wait_for(lambda: sends(SECOND), "the secret to be rotated")

    sandbox, proxy = ready_pod(kube, claim), ready_pod(kube, claim, "proxy")
    other = Peer(home, sandbox["metadata"]["labels"] | {"berth.dev/claim-uid": "another"})
    assert may(kube, sandbox, proxy, 3128) and may(kube, proxy, OUTSIDE, 443)
    assert not may(kube, sandbox, OUTSIDE, 443) and not may(kube, proxy, sandbox, 8080)
    assert not any(may(kube, each, proxy, 3128) for each in (other, agent(home), OUTSIDE))
    assert [each["name"] for each in proxy["spec"]["volumes"]] == ["keys"]

    keys = kube.find("secrets", f"{claim}-proxy")["data"]
    seen = json.dumps([sandbox, proxy, deployment.claims(), deployment.api.log,
                       [base64.b64decode(each).decode() for each in keys.values()],
                       deployment.bash("env; cat /.berth/trust.pem")])
    assert FIRST not in seen and SECOND not in seen
    assert "PRIVATE KEY" not in deployment.bash("env; cat /.berth/trust.pem")

    # The sandbox trusts the CA that it started with, whatever starts again around it.
    kube.delete("pods", proxy["metadata"]["name"])
    deployment.crash()
    ready_pod(kube, claim, "proxy", after=proxy)
    # Until the node routes the Service anew, a connection goes to the old pod, and hangs.
    wait_for(lambda: sends(SECOND, patience=3), "the new proxy to reach the new leader")
    assert ready_pod(kube, claim)["metadata"]["uid"] == sandbox["metadata"]["uid"]

    deployment.api.release()
    assert deployment.space.built() == []
    assert not kube.find("secrets", f"{claim}-proxy")


def test_the_operators_own_files_and_secrets_are_no_source(deployment, tmp_path):
    mark = tmp_path / "ran"
    deployment.kube.apply(core("Secret", "own", stringData={"key": FIRST}, metadata={
        "name": "own", "labels": {"app.kubernetes.io/managed-by": "berth"}}))
    sources = {"env": ({"env": "PATH"}, "use secretRef"),
               "file": ({"file": str(tmp_path / "file")}, "use secretRef"),
               "command": ({"command": f"touch {mark}"}, "use secretRef"),
               "own": ({"secretRef": {"name": "own", "key": "key"}}, "a credential for berth"),
               "absent": ({"secretRef": {"name": "absent", "key": "key"}}, "not found")}
    for name, (source, words) in sources.items():
        deployment.apply(connection(name, "origin.test", source))
        wait_for(lambda: words in condition(deployment.get("connections", name), "SecretAvailable")
                 .get("message", ""), f"the source {name} to be refused")
    assert not mark.exists()


def forged(**spec):
    return resource("SandboxClaim", "forged", {
        "runtimeRef": {"name": "default"}, "session": "forged", "handle": "codegen/default"} | spec)


GRANTS = {"connections": [{"role": "site", "connectionRef": {"name": "site"}}],
          "mount": {"role": "project", "directory": "projects/x"},
          "workspace": "session", "overrides": {"from": "/absent"}}


def test_nobody_but_the_operator_writes_a_grant_or_a_status(space):
    kube, operator = space.kube, space.kube.acting_as(space.token)

    def refused(*args, media="application/merge-patch+json", **query):
        response = kube.send(*args, media=media, **query)
        return response.status == 403 and "berth-claims-" in response.text

    wait_for(lambda: refused("POST", "sandboxclaims", None, forged(workspace="session"),
                             media="application/json", dryRun="All"), "the policy to be in force")
    for key, value in GRANTS.items():
        assert refused("POST", "sandboxclaims", None, forged(**{key: value}),
                       media="application/json")
    kube.apply(forged())
    assert refused("PATCH", "sandboxclaims", "forged/status", {"status": {"phase": "Bound"}})
    for key, value in GRANTS.items():
        assert refused("PATCH", "sandboxclaims", "forged", {"spec": {key: value}})

    operator.patch("sandboxclaims", "forged", {"spec": {"connections": GRANTS["connections"]}})
    owner = {"apiVersion": "berth.dev/v1alpha1", "kind": "AgentRuntime", "name": "x", "uid": "x"}
    for change in ({"spec": {"session": "mine"}}, {"spec": {"connections": None}},
                   {"metadata": {"ownerReferences": [owner]}}):
        assert refused("PATCH", "sandboxclaims", "forged", change)
    kube.patch("sandboxclaims", "forged", {"metadata": {"labels": {"a": "b"}}})


@pytest.mark.alone
def test_without_the_admission_policy_only_scratch_sandboxes_work(idle_deployment):
    deployment, kube = idle_deployment, idle_deployment.kube
    connect(deployment, "origin.test")
    deployment.start()
    deployment.api.acquire("old", "lasting/1")

    def is_refused(reason, *key):
        return reason in deployment.api.sandboxes("acquire", *key, timeoutSeconds=0).text

    def bare(found):
        """As the chart would make it again."""
        return found | {"metadata": {key: found["metadata"][key]
                                     for key in ("name", "labels", "annotations")}}

    chart_made = [bare(kube.send("GET", plural, each["metadata"]["name"]).json)
                  for plural in (POLICIES, BINDINGS) for each in kube.list(plural)
                  if each["metadata"]["name"].startswith("berth-claims-")]
    try:
        kube.delete(BINDINGS, chart_made[1]["metadata"]["name"])
        kube.delete(POLICIES, chart_made[0]["metadata"]["name"])
        wait_for(lambda: is_refused("MountNotGranted", "old", "lasting/1"), "a refusal on reuse")
        assert "ConnectionsNotGranted" in deployment.api.sandboxes("acquire").text
        assert deployment.bash("echo works", "s", "scratch/1") == "works"
    finally:
        kube.apply(*chart_made)

    # A claim that is asked for right after an install waits until the policy can vouch for it.
    wait_for(lambda: any(each["kind"] == "proof" and each["state"] == "guarded"
                         for each in deployment.api.json("actors")["items"]), "the new policy")
    deployment.api.acquire("new", "lasting/1")

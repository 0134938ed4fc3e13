"""The chart: its operator as pods, an agent's pod, upgrade and uninstall."""

import json
import re
import secrets

import pytest

import chart
from executor import CODEGEN_TOOLS, greet
from harness import ROOT, resource, wait_for
from kube import core, is_ready
from space import Caller
from wire import DEADLINE, Http

TOKEN_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/token"
POD_NAME = "authentication.kubernetes.io/pod-name"


def start_agent(release, name, runtime):
    """A pod that runs as the ServiceAccount of its own name. It idles, reading stdin."""
    labels = {"app.kubernetes.io/name": "omnia-agent", "app.kubernetes.io/instance": runtime}
    container = {
        "name": "agent", "image": release.operator_image, "args": ["policy", "cel"], "stdin": True,
        "env": [{"name": "BERTH_URL", "value": release.url},
                {"name": "BERTH_TOKEN_FILE", "value": TOKEN_FILE}],
        "securityContext": {"runAsNonRoot": True, "allowPrivilegeEscalation": False,
                            "capabilities": {"drop": ["ALL"]},
                            "seccompProfile": {"type": "RuntimeDefault"}}}
    release.kube.apply(
        core("ServiceAccount", name),
        core("Pod", name, metadata={"name": name, "labels": labels},
             spec={"serviceAccountName": name, "containers": [container]}))


@pytest.fixture
def agents(release):
    """The names of two pods. The first is the agent of the runtime of its name."""
    own, other = (f"{word}-{secrets.token_hex(4)}" for word in ("coder", "stranger"))
    release.kube.apply(resource("AgentRuntime", own, {"serviceAccountName": own, "sandbox": {}}))
    for name in (own, other):
        start_agent(release, name, runtime=own)
    wait_for(lambda: all(is_ready(release.kube.find("pods", name)) for name in (own, other)))
    yield own, other
    release.kube.delete("agentruntimes", own)
    for name in (own, other):
        release.kube.delete("pods", name, gracePeriodSeconds=1)


def test_an_agents_pod_gets_a_sandbox_and_its_work_is_synced_on_reap(release, agents):
    own, other = agents
    kube = release.kube

    def berth_in(pod, *args):
        return ["--namespace", chart.NAMESPACE, "exec", "-i", pod, "--", "berth", *args,
                "--runtime", own]

    def claims():
        return [each for each in kube.list("sandboxclaims")
                if each["spec"]["runtimeRef"]["name"] == own]

    refused = release.cluster.kubectl(*berth_in(other, "run"), "true", check=False, input="")
    assert refused.returncode == 125 and "Forbidden" in refused.stderr
    assert claims() == []

    with release.cluster.start("kubectl", *berth_in(own, "mcp", "--session", "s")) as process:
        talk = greet(process)
        assert talk.tools() == CODEGEN_TOOLS
        said = talk.bash("git init -q && uname -n | tee file && rg -c . file")
        process.stdin.close()
        assert process.wait(DEADLINE) == 0

    [claim] = claims()
    name = claim["metadata"]["name"]
    [pod] = kube.list("pods", f"berth.dev/claim={name}")
    assert said.split() == [pod["metadata"]["name"], "1"]

    kube.patch("agentruntimes", own, {"spec": {"sandbox": {"idleTimeout": "1s"}}})
    wait_for(lambda: not claims(), "the claim to be reaped")
    [synced] = release.content.glob(f"default/{chart.NAMESPACE}/results/{name}-*")
    assert (synced / "file").read_text().split() == [pod["metadata"]["name"]]
    wait_for(lambda: not kube.list("pods", f"berth.dev/claim={name}"), "the pod to go")

    # Earlier replicas may have outlasted their rights, in an uninstall.
    replicas = [[each["metadata"]["name"]] for each in release.pods() if is_ready(each)]
    asked = [each for each in release.cluster.requests(chart.NAMESPACE)
             if each["user"].get("extra", {}).get(POD_NAME) in replicas]
    assert asked and [each["requestURI"] for each in asked
                      if each["annotations"]["authorization.k8s.io/decision"] != "allow"] == []


def test_a_proxy_pod_finds_the_leader_behind_the_service(release):
    """Its refusal comes from the bindings, which only the leader can have sent."""
    kube, name = release.kube, f"fetcher-{secrets.token_hex(4)}"
    sandbox = {"name": "codegen", "class": {"name": "codegen", "kind": "ClusterSandboxClass"},
               "connections": [{"role": "site"}]}
    binding = {"sandbox": "codegen", "role": "site", "connectionRef": {"name": name}}
    kube.apply(resource("Connection", name, {"hosts": ["origin.test"]}),
               resource("ToolRegistry", name, {"sandboxes": [sandbox]}),
               resource("AgentRuntime", name, {
                   "serviceAccountName": name, "toolRegistryRef": {"name": name},
                   "sandbox": {"connections": [binding]}}))
    caller = Caller(release.url, kube.new_token(name), chart.NAMESPACE)
    try:
        grant = wait_for(lambda: (now := caller.sandboxes("acquire", runtime=name)).status == 200
                         and now.json, "a sandbox")
        assert "HostNotAllowed" in caller.mcp(grant).bash("curl -sS http://other.test/")
    finally:
        for plural in ("agentruntimes", "toolregistries", "connections"):
            kube.delete(plural, name)


def test_helm_test_runs_a_command_with_the_charts_own_runtime(release):
    assert "berth works" in release.helm("test", chart.NAME, "--logs").stdout


def test_each_replica_serves_and_one_may_be_evicted(release):
    pods = [each for each in release.pods() if is_ready(each)]
    assert len(pods) == 2
    for pod in pods:
        url = f"http://{pod['status']['podIP']}:8080"
        assert Http(url).get("/metrics").status == 401
        assert "berth_" in Http(url, release.kube.new_token("default")).get("/metrics").text
    wait_for(lambda: release.kube.find("poddisruptionbudgets", chart.NAME)
             ["status"]["disruptionsAllowed"] == 1)


@pytest.mark.parametrize("account, verb, plural, namespace", [
    ("berth", "list", "secrets", "kube-system"),
    ("berth", "get", "secrets", "kube-system"),
    ("berth", "create", "pods", "berth"),
    ("berth", "create", "pods/exec", "berth"),
    ("berth", "update", "agentruntimes.berth.dev", "berth"),
    ("berth", "delete", "validatingadmissionpolicies.admissionregistration.k8s.io", ""),
    ("berth-agent", "create", "sandboxclaims.berth.dev", "berth"),
    ("berth-agent", "list", "sandboxclaims.berth.dev", "berth"),
])
def test_rights_that_are_not_needed_are_not_given(cluster, account, verb, plural, namespace):
    name, _, group = plural.partition(".")
    name, _, subresource = name.partition("/")
    review = cluster.kube.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": {
        "user": f"system:serviceaccount:{chart.NAMESPACE}:{account}",
        "resourceAttributes": {"verb": verb, "group": group, "resource": name,
                               "subresource": subresource, "namespace": namespace}}})
    assert review.json["status"]["allowed"] is False


# Values.


def render(cluster, **values):
    return cluster.helm("template", "other", chart.CHART, "--namespace", chart.NAMESPACE,
                        "--skip-tests", "--values", "-", input=json.dumps(values), check=False)


def test_every_value_gives_objects_that_the_api_server_takes(cluster):
    rendered = render(
        cluster, replicas=3, extraArgs=["--lease-duration=30s"], runAsUser=1000620000,
        jwks="https://dashboard.example/keys", allowPrivate=["10.0.0.0/8"],
        image={"registry": "registry.example:5000/team", "tag": "1.0", "pullSecrets": ["a", "b"]},
        content={"existingClaim": "123"}, api={"port": 443, "tlsSecret": "tls"},
        sandbox={"codegenClass": {"runtimeClassName": "gvisor"}, "allowedTools": ["Read"]},
        agent={"name": "mine", "defaultRuntime": {"sandbox": {"maxConcurrent": 1000000}}},
        podLabels={"a": "b"}, podAnnotations={"a": "b: {c"}, nodeSelector={"a": "true"},
        tolerations=[{"operator": "Exists"}], extraVolumes=[{"name": "x", "emptyDir": {}}],
        extraVolumeMounts=[{"name": "x", "mountPath": "/x"}])
    assert rendered.returncode == 0, rendered.stderr
    taken = cluster.kubectl("apply", "--server-side", "--force-conflicts", "--dry-run=server",
                            "-o", "json", "-f", "-", input=rendered.stdout)
    found = {each["kind"]: each.get("spec") for each in json.loads(taken.stdout)["items"]}
    assert "PersistentVolumeClaim" not in found and found["Workspace"]["contentClaimName"] == "123"
    assert found["ClusterSandboxClass"]["image"] == "registry.example:5000/team/berth-codegen:1.0"
    assert found["ClusterSandboxClass"]["runtimeClassName"] == "gvisor"
    [handler] = found["ToolRegistry"]["sandboxes"][0]["handlers"]
    assert handler["mcpConfig"]["toolFilter"] == {"allowlist": ["Read"]}


@pytest.mark.parametrize("enabled", [["codegen"], ["browser"], ["codegen", "browser"], []])
def test_the_default_registry_has_each_class_that_is_enabled(cluster, enabled):
    classes = {f"{name}Class": {"enabled": name in enabled} for name in ("codegen", "browser")}
    rendered = render(cluster, sandbox=classes).stdout
    assert re.findall(r"class: \{name: (\w+)", rendered) == enabled
    assert ("\nkind: ToolRegistry\n" in rendered) == bool(enabled)


def test_the_charts_classes_have_their_scratch_and_no_egress(installed):
    codegen, browser = (installed.kube.find("clustersandboxclasses", name)["spec"]
                        for name in ("codegen", "browser"))
    assert codegen["filesystem"]["readOnlyRoot"] is False
    assert {"mountPath": "/sandbox-cache", "sizeLimit": "4Gi"} in codegen["filesystem"]["scratch"]
    assert browser["filesystem"]["scratch"][0].items() >= {
        "mountPath": "/tmp", "medium": "Memory"}.items()
    assert "egress" not in codegen | browser


def test_the_api_server_takes_the_manuals_examples(cluster):
    blocks = re.findall(r"^```yaml\n(.*?)^```", (ROOT / "docs/kubernetes.md").read_text(),
                        re.M | re.S)
    cluster.kube.apply(core("Namespace", "web"))
    taken = cluster.kubectl("apply", "--server-side", "--force-conflicts", "--dry-run=server",
                            "-f", "-", input="---\n".join(blocks))
    assert "deployment.apps/coder" in taken.stdout and taken.stderr == ""


def test_a_wrong_value_is_refused_by_name(cluster):
    refused = render(cluster, replica=1, sandbox={"allowedTools": []}, runAsUser=0)
    assert refused.returncode == 1
    assert all(word in refused.stderr for word in ("replica", "allowedTools", "runAsUser"))


def test_the_chart_passes_lint_and_has_the_programs_version(cluster):
    cluster.helm("lint", "--strict", chart.CHART)
    assert re.search(rf"project\(berth VERSION {chart.VERSION} ",
                     (ROOT / "CMakeLists.txt").read_text())


@pytest.mark.alone
def test_work_outlasts_an_upgrade_and_an_uninstall(release):
    kube, session = release.kube, secrets.token_hex(4)

    def ask(verb):
        """A replica may refuse while the Lease changes hands."""
        url = f"http://{release.pods()[0]['status']['podIP']}:8080"
        caller = Caller(url, kube.new_token("berth-agent"), chart.NAMESPACE)
        answer = wait_for(lambda: (now := caller.sandboxes(verb, session)).status != 503 and now)
        assert answer.status == 200
        return caller, answer.json

    def bash(command):
        caller, grant = ask("acquire")
        return caller.mcp(grant).bash(command).strip()

    pod = bash("uname -n | tee file")

    columns = [{"op": "remove", "path": "/spec/versions/0/additionalPrinterColumns"}]
    assert kube.send("PATCH", "customresourcedefinitions", "workspaces.berth.dev", columns,
                     "application/json-patch+json").status == 200
    advice = release.install(check=False).stderr
    assert "workspaces.berth.dev" in advice and "kubectl apply --server-side" in advice
    release.cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", ROOT / "crds")

    release.helm("uninstall", chart.NAME)
    wait_for(lambda: not release.pods(), "the operator to go")
    assert is_ready(kube.find("pods", pod))
    kube.delete("leases", chart.NAME)  # Rather than wait for it to expire.

    try:
        release.install(watchNamespace="")  # Now each value is the default.
        release.await_ready()
        assert bash("uname -n; cat file").split() == [pod, pod]
    finally:
        release.install()
    release.await_ready()
    _, released = ask("release")
    assert (release.content / released["syncedTo"] / "file").read_text().strip() == pod

"""The launcher `kubernetes`: what it builds, and how it keeps it."""

from delegation import PROJECT_ROLE, project
from deployment import LIMITS, condition
from harness import HANDLE, resource, wait_for
from kube import core, is_ready
from pods import agent, may, pods_of, ready_pod, writes
from reach import OUTSIDE, Peer
from wire import Http

DNS = Peer("kube-system", {"k8s-app": "kube-dns"})


def test_a_sandbox_is_a_contained_pod_that_only_its_runtime_may_call(deployment):
    kube, home = deployment.kube, deployment.namespace
    wait_for(lambda: kube.find("persistentvolumeclaims", "content")["status"]["phase"] == "Bound")
    grant = deployment.api.acquire()
    claim = grant["claim"]
    pod = ready_pod(kube, claim)
    assert grant["addresses"] == [{"name": "mcp", "address": f"{pod['status']['podIP']}:8080"}]

    wait_for(lambda: len(writes(deployment.space)) >= 6, "the audit log")
    assert [kind for _, kind in writes(deployment.space)] == [
        "sandboxclaims", "sandboxclaims", "networkpolicies", "services", "deployments",
        "sandboxclaims"]
    uid = deployment.claim()["metadata"]["uid"]
    for plural in ("deployments", "services", "networkpolicies"):
        [owner] = kube.find(plural, f"{claim}-sandbox")["metadata"]["ownerReferences"]
        assert owner["uid"] == uid

    # Its namespace enforces `restricted`, or there would be no pod.
    status = deployment.bash("id -u; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status")
    assert status.split() == ["65532", "CapBnd:", "0" * 16, "NoNewPrivs:", "1", "Seccomp:", "2"]
    assert deployment.bash("ls /run/secrets /var/run/secrets 2>/dev/null | wc -l") == "0"
    written = deployment.bash("for d in / /.berth/bin /tmp /workspace;"
                              " do touch $d/f 2>/dev/null && echo $d; done")
    assert written.split() == ["/tmp", "/workspace"]
    deployment.bash("echo hoard > /.berth/lock; (sleep 0 &)")
    wait_for(lambda: deployment.bash("cat /proc/[0-9]*/stat | grep -c ') Z ' || true") == "0",
             "orphans to be reaped")

    channel = int(grant["channel"].rpartition(":")[2])
    assert may(kube, agent(home), pod, 8080) and may(kube, agent(home), pod, channel)
    assert not may(kube, agent(home), pod, 8000)
    operator = Peer("berth", {"app.kubernetes.io/name": "berth"})
    for stranger in (agent(home, runtime="other"), agent(home, name="other"), agent("elsewhere"),
                     operator, pod, OUTSIDE):
        assert not may(kube, stranger, pod, 8080) and not may(kube, stranger, pod, channel)
    for way in ((OUTSIDE, 443), (DNS, 53, "UDP"), (agent(home), 8080), (operator, 8080)):
        assert not may(kube, pod, *way)

    caller = deployment.space.caller("default")
    remote = {"BERTH_URL": caller.address, "BERTH_TOKEN": caller.token}
    ran = deployment.api.run("run", "--session", "s", "sh", "-c", "cat; uname -n; exit 7",
                             input="in ", env=remote, check=False)
    assert (ran.stdout.split(), ran.returncode) == (["in", pod["metadata"]["name"]], 7), ran.stderr
    relayed = caller.post(f"/v1/claims/{claim}/ports/mcp/mcp", {})
    assert relayed.json["error"]["reason"] == "Unsupported"
    wait_for(lambda: deployment.bash("wc -c < /.berth/lock") == "0", "the lock to be emptied")


def test_drift_is_mended(deployment):
    kube = deployment.kube
    claim = deployment.api.acquire()["claim"]
    name, pod = f"{claim}-sandbox", ready_pod(kube, claim)

    def state(plural):
        found = kube.find(plural, name) or {"metadata": {}, "spec": {}}
        spec = {key: value for key, value in found["spec"].items() if "clusterIP" not in key}
        return spec, found["metadata"].get("labels")

    for plural, change in (
            ("networkpolicies", {"spec": {"egress": [{}]}}),
            ("networkpolicies", {"spec": {"podSelector": {"matchLabels": {"a": "b"}}}}),
            ("networkpolicies", {"metadata": {"labels": None}, "spec": {"ingress": [{}]}}),
            ("networkpolicies", None),
            ("services", {"spec": {"type": "NodePort"}}),
            ("services", {"spec": {"selector": {"a": "b"}}}),
            ("services", None),
            ("deployments", {"spec": {"paused": True}})):
        before = state(plural)
        if change:
            kube.patch(plural, name, change)
        else:
            kube.delete(plural, name)
        wait_for(lambda: state(plural) == before, f"{plural} to be mended after {change}")
    assert ready_pod(kube, claim)["metadata"]["uid"] == pod["metadata"]["uid"]

    deployment.bash("echo kept > file")
    kube.patch("pods", pod["metadata"]["name"], {"metadata": {"labels": {"berth.dev/claim": None}}})
    wait_for(lambda: not kube.find("pods", pod["metadata"]["name"]), "the unconfined pod to go")
    pod = wait_for(lambda: pods_of(kube, claim), "its successor")[0]
    kube.delete("deployments", name, propagationPolicy="Foreground")
    pod = ready_pod(kube, claim, after=pod)
    wait_for(lambda: deployment.api.acquire()["addresses"][0]["address"]
             == f"{pod['status']['podIP']}:8080", "the new pod's address")
    assert deployment.bash("cat file") == "kept"


def test_a_new_leader_adopts_a_pod_and_a_second_pod_waits_for_the_lock(deployment):
    kube = deployment.kube
    grant = deployment.api.acquire()
    claim, pod = grant["claim"], ready_pod(kube, grant["claim"])
    version = deployment.claim()["metadata"]["resourceVersion"]
    deployment.define_class(env=[{"name": "LATER", "value": "1"}])
    deployment.api.stop()

    twin = core("Pod", "twin", spec=pod["spec"])
    kube.apply(twin)
    wait_for(lambda: "waiting for this claim's last pod" in kube.logs("twin"), "the twin to wait")
    assert not is_ready(kube.find("pods", "twin"))

    deployment.start()
    assert deployment.api.acquire() == grant
    assert deployment.bash("uname -n; echo $LATER") == pod["metadata"]["name"]
    assert deployment.claim()["metadata"]["resourceVersion"] == version
    assert kube.find("deployments", f"{claim}-sandbox")["metadata"]["generation"] == 1

    deployment.api.release()
    assert deployment.space.built() == []
    wait_for(lambda: is_ready(kube.find("pods", "twin")), "the twin to get the lock")
    wait_for(lambda: not any((deployment.content / ".pods/claims").iterdir()), "the lock to go")


def test_a_deleted_pod_unbinds_its_claim_and_returns_on_the_same_files(deployment):
    kube = deployment.kube
    claim = deployment.api.acquire()["claim"]
    deployment.bash("echo kept > file")
    pod = ready_pod(kube, claim)

    since = deployment.claim()["status"]["since"]
    kube.delete("pods", pod["metadata"]["name"])
    wait_for(lambda: deployment.claim()["status"]["since"] != since, "the claim to be unbound")
    assert deployment.bash("cat file; uname -n").split() == [
        "kept", ready_pod(kube, claim, after=pod)["metadata"]["name"]]
    assert deployment.claim()["metadata"]["name"] == claim


def test_a_pod_runs_nothing_on_a_mount_that_was_swapped_for_a_link(deployment):
    berth, projects = deployment.api, deployment.content / deployment.home / "projects"
    deployment.define_sandbox(mountRoles=[PROJECT_ROLE])
    key = {"namespace": deployment.namespace, "runtime": "default", "session": "s"}
    token = berth.run("token", "--user", "alice", "--role", "editor", "--delegation",
                      *(f"--{name}={value}" for name, value in key.items())).stdout.strip()

    def acquire():
        return berth.post("/v1/sandboxes/acquire", key | {"handle": HANDLE, "mount": project()},
                          {"X-Omnia-Delegation": token})

    assert acquire().status == 200
    (projects / "private").mkdir()
    (projects / "x").rename(projects / "was-x")
    (projects / "x").symlink_to("private")
    deployment.kube.delete("pods")
    deployment.await_phase("Failed")
    assert "replaced since it was granted" in deployment.claim()["status"]["message"]
    assert acquire().status >= 400


def test_a_class_runs_its_own_server_and_reaches_what_it_names(deployment):
    kube, home = deployment.kube, deployment.namespace
    script = 'echo "$0 $WORD"; exec python3 -m http.server -b 127.0.0.1 9000'
    deployment.define_class(
        command=["sh", "-c", script], args=["$(HOME)"], env=[{"name": "WORD", "value": "$$(HOME)"}],
        ports=[{"name": "mcp", "port": 9000}],
        egress={"dns": True, "allowedServices": [{"name": "mirror"}]})
    grant = deployment.api.acquire()
    pod = ready_pod(kube, grant["claim"])
    assert Http(f"http://{grant['addresses'][0]['address']}").get("/").status == 200
    wait_for(lambda: "$(HOME) $$(HOME)" in deployment.api.sandboxes("logs").text, "its log")

    def services_are(status, words):
        found = condition(deployment.claim(), "ServicesOpen")
        return found["status"] == status and words in found["message"]

    def define_mirror(**spec):
        kube.apply(core("Service", "mirror", spec=spec))

    mirror = Peer(home, {"app": "mirror"}, {"web": 8443})
    assert may(kube, pod, DNS, 53, "UDP") and may(kube, pod, DNS, 53)
    assert not may(kube, pod, OUTSIDE, 53, "UDP") and not may(kube, pod, DNS, 9153)
    assert services_are("False", "does not exist") and not may(kube, pod, mirror, 8443)

    define_mirror(selector={"app": "mirror"}, ports=[{"port": 443, "targetPort": "web"}])
    wait_for(lambda: services_are("True", ""), "the condition to follow")
    wait_for(lambda: may(kube, pod, mirror, 8443), "the policy to follow")
    assert not may(kube, pod, mirror, 443)
    assert not may(kube, pod, mirror._replace(namespace="elsewhere"), 8443)

    define_mirror(ports=[{"port": 443, "targetPort": 8443}])
    wait_for(lambda: services_are("False", "no pod selector"), "the condition to follow")
    wait_for(lambda: not may(kube, pod, mirror, 8443), "the policy to follow")
    assert not may(kube, pod, Peer(home), 8443)


def add_other_volume(space):
    """The claim `other`, on storage that is not the operator's."""
    folder = space.content / "other"
    folder.mkdir()
    folder.chmod(0o777)
    name = f"{space.name}-other"
    size = {"storage": "1Gi"}
    space.apply(
        core("PersistentVolume", name, spec={
            "accessModes": ["ReadWriteMany"], "capacity": size, "hostPath": {"path": str(folder)},
            "claimRef": {"namespace": space.name, "name": "other"}}),
        core("PersistentVolumeClaim", "other", spec={
            "accessModes": ["ReadWriteMany"], "resources": {"requests": size}, "volumeName": name}))


def test_a_sandbox_that_cannot_start_fails_its_claim_with_the_cause(idle_deployment):
    deployment, space = idle_deployment, idle_deployment.space
    add_other_volume(space)
    space.apply(core("ResourceQuota", "modest", spec={"hard": {"limits.memory": "32Gi"}}))
    wait_for(lambda: space.kube.find("resourcequotas", "modest")["status"].get("used"), "the quota")
    space.apply(core("RuntimeClass", space.name, apiVersion="node.k8s.io/v1", handler="absent"))
    cases = {  # The class, or the Workspace's volume; the reason; and words of the message.
        "image": ({"image": "Not An Image"}, "LaunchFailed", "InvalidImageName"),
        "runtime": ({"runtimeClassName": "absent"}, "LaunchFailed", 'RuntimeClass "absent"'),
        "handler": ({"runtimeClassName": space.name}, "LaunchFailed", "no runtime for"),
        "greedy": ({"resources": {"limits": {"cpu": 1, "memory": "64Gi"}}}, "LaunchFailed",
                   "exceeded quota"),
        "command": ({"command": ["absent"]}, "LaunchFailed", "absent"),
        "dying": ({"command": ["sh", "-c", "echo no luck; exit 3"]}, "CrashLoop",
                  "status 3, after printing: no luck"),
        "other": ("other", "WorkspaceFailed", "same storage"),
        "missing": ("missing", "WorkspaceFailed", '"missing" not found'),
    }
    sandboxes = []
    for name, (given, _, _) in cases.items():
        volume, spec = (given, {}) if isinstance(given, str) else ("content", given)
        workspace = f"{space.name}-{name}"
        deployment.apply(
            resource("Workspace", workspace, {"contentClaimName": volume}),
            resource("SandboxClass", name, {"resources": LIMITS, "startupTimeout": "1h"} | spec),
            resource("AgentRuntime", name, {"workspaceRef": {"name": workspace}, "sandbox": {}}))
        sandboxes.append({"name": name, "class": {"name": name}})
    deployment.apply(resource("ToolRegistry", "default", {"sandboxes": sandboxes}))
    deployment.start()
    for name in cases:
        deployment.api.sandboxes("acquire", name, f"{name}/1", name, wait=False)

    for name, (_, reason, words) in cases.items():
        deployment.await_phase("Failed", name)
        status = deployment.claim(name, f"{name}/1")["status"]
        assert status["reason"] == reason and words in status["message"], (name, status)
    assert "no luck" in deployment.api.sandboxes("logs", "dying", "dying/1", "dying").text
    wait_for(lambda: not space.built(), "the failed claims' objects to go")

"""The test cluster, and its API server as the administrator sees it."""

import contextlib
import ctypes
import fcntl
import json
import os
import socket
import ssl
import subprocess
from pathlib import Path
from urllib.parse import urlencode

from harness import ROOT
from wire import DEADLINE, Http

SCRIPT = ROOT / "tools/test-cluster"
NODE_IP = "10.77.0.1"  # Where pods reach a server of the test's.
CLONE_NEWNET = 0x40000000

GROUPS = {
    "api/v1": "configmaps events namespaces persistentvolumeclaims persistentvolumes pods secrets"
              " resourcequotas serviceaccounts services",
    "apis/apps/v1": "deployments replicasets",
    "apis/networking.k8s.io/v1": "networkpolicies",
    "apis/coordination.k8s.io/v1": "leases",
    "apis/node.k8s.io/v1": "runtimeclasses",
    "apis/policy/v1": "poddisruptionbudgets",
    "apis/rbac.authorization.k8s.io/v1": "clusterrolebindings clusterroles rolebindings roles",
    "apis/apiextensions.k8s.io/v1": "customresourcedefinitions",
    "apis/admissionregistration.k8s.io/v1":
        "validatingadmissionpolicies validatingadmissionpolicybindings",
}
CLUSTER_SCOPED = ("cluster", "custom", "validating", "namespaces", "workspaces", "runtimeclasses")


def plural_of(kind):
    word = kind.lower()
    return word[:-1] + "ies" if word.endswith("y") else word + ("es" if word.endswith("s") else "s")


def path_of(plural, name=None, namespace=None):
    group = next((group for group, plurals in GROUPS.items() if plural in plurals.split()),
                 "apis/berth.dev/v1alpha1")
    scoped = namespace and not plural.startswith(CLUSTER_SCOPED) and plural != "persistentvolumes"
    return "/".join(filter(None, [f"/{group}", scoped and f"namespaces/{namespace}", plural, name]))


def core(kind, name, **fields):
    """An object of Kubernetes' core group."""
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}} | fields


class Kube(Http):
    """Resources by their plurals, in one namespace or, with None, in all."""

    def __init__(self, context, token, namespace=None):
        super().__init__(f"https://{NODE_IP}:6443", token)
        self.context, self.namespace = context, namespace

    def connect(self):
        sock = socket.create_connection((self.url.hostname, self.url.port), DEADLINE)
        return self.context.wrap_socket(sock, server_hostname=self.url.hostname)

    def within(self, namespace):
        return Kube(self.context, self.token, namespace)

    def acting_as(self, token):
        return Kube(self.context, token, self.namespace)

    def send(self, method, plural, name=None, body=None, media="application/json", **query):
        """The response, whatever it is. `name` may go on to a subresource, as in `x/status`."""
        target = f"{path_of(plural, name, self.namespace)}?{urlencode(query)}"
        return self.request(method, target, body, {"Content-Type": media})

    def _succeed(self, *args, **options):
        response = self.send(*args, **options)
        assert response.status < 300, response
        return response.json

    def find(self, plural, name):
        """The object, or None."""
        response = self.send("GET", plural, name)
        assert response.status in (200, 404), response
        return response.json if response.status == 200 else None

    def list(self, plural, labels=""):
        return self._succeed("GET", plural, labelSelector=labels)["items"]

    def apply(self, *objects):
        """A field that an earlier call set, and this one leaves out, is removed."""
        for each in objects:
            there = self.within(each["metadata"].get("namespace", self.namespace))
            there._succeed("PATCH", plural_of(each["kind"]), each["metadata"]["name"], each,
                           "application/apply-patch+yaml", fieldManager="tests", force="true")

    def patch(self, plural, name, changes):
        return self._succeed("PATCH", plural, name, changes, "application/merge-patch+json")

    def delete(self, plural, name=None, **query):
        """With no name, all of them. It does not wait."""
        response = self.send("DELETE", plural, name, **query)
        assert response.status < 300 or response.status == 404, response

    def new_token(self, account):
        """Of that ServiceAccount, which is made if it is missing."""
        if not self.find("serviceaccounts", account):
            self.apply(core("ServiceAccount", account))
        request = {"spec": {"expirationSeconds": 3600}}
        answer = self._succeed("POST", "serviceaccounts", f"{account}/token", request)
        return answer["status"]["token"]

    def logs(self, pod):
        return self.send("GET", "pods", f"{pod}/log", tailLines=200).text


def is_ready(pod):
    conditions = pod.get("status", {}).get("conditions", [])
    return ("deletionTimestamp" not in pod["metadata"]
            and any(each["type"] == "Ready" and each["status"] == "True" for each in conditions))


def run(*command, check=True, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=5 * DEADLINE, **options)
    assert not check or done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done


class Cluster:
    """A cluster of tools/test-cluster."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.kubeconfig = self.folder / "kubeconfig"

    @property
    def _env(self):
        return os.environ | {"BERTH_CLUSTER": str(self.folder)}

    def command(self, *args, **options):
        return run(SCRIPT, *args, env=self._env, **options)

    @contextlib.contextmanager
    def start(self, *command):
        """A process on its network, with pipes. It is killed at the end."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen([SCRIPT, "exec", *command], env=self._env, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def kubectl(self, *args, **options):
        return self.command("exec", "kubectl", *args, **options)

    def helm(self, *args, **options):
        return self.command("exec", "helm", *args, **options)

    def restart_api(self):
        """Only for a test that is marked `alone`."""
        self.command("restart-api")

    def join(self):
        """Moves this thread, and all that it starts from now on, to the cluster's network."""
        with open(f"/proc/{int((self.folder / 'run/unshare').read_text())}/ns/net") as network:
            libc = ctypes.CDLL(None, use_errno=True)
            assert libc.setns(network.fileno(), CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            del os.environ[name]
        token = (self.folder / "authorization").read_text().split()[-1]
        context = ssl.create_default_context(cafile=self.folder / "tls.crt")
        context.set_ecdh_curve("prime256v1")  # A cheap one, since each request has a connection.
        self.kube = Kube(context, token)

    def write_kubeconfig(self, path, token, server=None):
        place = {"server": server or self.kube.address,
                 "certificate-authority": str(self.folder / "tls.crt")}
        path.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": place}],
            "users": [{"name": "test", "user": {"token": token}}]}))
        return path

    def requests(self, namespace):
        """What ServiceAccounts have asked of the API server there, as audit events."""
        with open(self.folder / "log/audit.jsonl") as log:
            return [json.loads(line) for line in log
                    if f'"namespace":"{namespace}"' in line and line.endswith("\n")]

    @contextlib.contextmanager
    def lock(self, name, exclusive=True):
        """Among all processes that test this cluster."""
        with open(self.folder / f"run/{name}.lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
            yield

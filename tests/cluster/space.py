"""A test's namespace, and operators that serve it from processes on the cluster's network."""

import contextlib
import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
from collections import namedtuple
from pathlib import Path

import chart
from deployment import Deployment, kill, read_process
from harness import Api, Berth, is_running, wait_for
from kube import NODE_IP, plural_of
from wire import Http, Mcp

MANAGED = "app.kubernetes.io/managed-by=berth"
BUILT = ("deployments", "services", "networkpolicies", "pods")
OUTSIDE = ("Workspace", "ClusterSandboxClass", "PersistentVolume", "RuntimeClass")

Footprint = namedtuple("Footprint", "processes sockets")


class InNamespace:
    """For an `Api` whose calls name a namespace, and whose sandboxes are pods."""

    def sandboxes(self, *args, **more):
        return super().sandboxes(*args, **{"namespace": self.namespace} | more)

    def mcp(self, grant, port="mcp"):
        address = next(each["address"] for each in grant["addresses"] if each["name"] == port)
        return Mcp(Http(f"http://{address}"))


class Caller(InNamespace, Api):
    """The API as a ServiceAccount sees it."""

    def __init__(self, url, token, namespace):
        super().__init__(url, token)
        self.namespace = namespace


@contextlib.contextmanager
def reserved_port():
    """One that nothing else is given, and that a server which sets SO_REUSEADDR can listen on."""
    with socket.socket() as sock:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind(("0.0.0.0", 0))
        yield sock.getsockname()[1]


class Operator(InNamespace, Berth):
    """One replica, with the chart's ServiceAccount and rights. As an `Api`, its socket's owner."""

    verb = "operator"

    def __init__(self, scratch, space, name):
        super().__init__(scratch)
        self.namespace, self.content, self.name = space.name, space.content, name
        self.env["POD_NAME"] = name
        self.env["OPENSSL_CONF"] = os.devnull  # The machine's may choose a slow key exchange.
        self.audit_log = scratch / "audit.jsonl"
        self._ports = contextlib.ExitStack()
        self.port, self.link_port = (self._ports.enter_context(reserved_port()) for _ in range(2))

    def start_service(self, *args, **options):
        """What follows its first lines goes to `audit_log`, so that the pipe never fills."""
        process, lines = super().start_service(*args, **options)
        with open(self.audit_log, "ab") as log:
            self._started.append(subprocess.Popen(["cat"], stdin=process.stdout, stdout=log))
        return process, lines

    def close(self):
        with self._ports:
            return super().close()


class Space:
    """A `restricted` namespace with a content volume."""

    def __init__(self, release, name, scratch):
        self.release, self.cluster, self.name = release, release.cluster, name
        self.kube = chart.new_namespace(self.cluster, name)
        self.content = self.cluster.folder / "volumes" / name
        self.operators = []
        self._scratch, self._numbers, self._outside = scratch, itertools.count(), set()
        chart.claim_volume(self.kube)
        release.extend_to(self.kube)
        self.token = release.operator_token()

    def start_operator(self, *flags, server=None, kubeconfig=None, env=None):
        """One more replica, once it is ready. `server` stands between it and the API server."""
        name = f"replica-{next(self._numbers)}"
        (self._scratch / name).mkdir()
        operator = Operator(self._scratch / name, self, name)
        self.operators.append(operator)
        kubeconfig = kubeconfig or self.cluster.write_kubeconfig(
            operator.scratch / "kubeconfig", self.token, server)
        operator.serve(
            "--kubeconfig", kubeconfig,
            "--namespace", self.name, "--watch-namespace", self.name, "--content", self.content,
            "--listen", f"{NODE_IP}:{operator.port}", "--advertise", NODE_IP,
            "--link-port", str(operator.link_port), "--proxy-image", self.release.operator_image,
            "--proxy-link", f"{NODE_IP}:{self.operators[0].link_port}", *flags, env=env)
        wait_for(lambda: operator.get("/readyz").status == 200, "the operator to be ready")
        return operator

    def caller(self, account, operator=None):
        url = f"http://{NODE_IP}:{(operator or self.operators[0]).port}"
        return Caller(url, self.kube.new_token(account), self.name)

    def apply(self, *objects):
        """Those that lie in no namespace are deleted with this one all the same."""
        self._outside |= {(plural_of(each["kind"]), each["metadata"]["name"]) for each in objects
                          if each["kind"] in OUTSIDE}
        self.kube.apply(*objects)

    def built(self):
        """What the operator has made here, as PLURAL/NAME."""
        return [f"{plural}/{each['metadata']['name']}"
                for plural in BUILT for each in self.kube.list(plural, MANAGED)]

    def close(self):
        """Returns what went wrong. Pods end now, and the namespace at leisure."""
        problems = [problem for each in self.operators for problem in each.close()]
        for claim in self.kube.list("sandboxclaims"):
            self.kube.send("PATCH", "sandboxclaims", claim["metadata"]["name"],
                           {"metadata": {"finalizers": None}}, "application/merge-patch+json")
        for plural in ("sandboxclaims", "deployments", "replicasets", "pods"):
            self.kube.delete(plural, gracePeriodSeconds=1)
        for plural, name in self._outside:
            self.kube.delete(plural, name)
        return problems

    def remove(self):
        self.kube.delete("namespaces", self.name)
        self.kube.delete("persistentvolumes", self.name)
        shutil.rmtree(self.content, ignore_errors=True)


class InCluster(Deployment):
    """`berth operator`, with a pod for each sandbox."""

    crowd = 4
    spared_by = ("crash",)

    def __init__(self, space):
        self.space, self.kube, self.content = space, space.kube, space.content
        self.namespace = self.other_namespace = space.name
        self.api = None
        self.define_class()
        self.define_runtime()
        self.define_sandbox()

    def start(self, *flags, **options):
        self.api = self.space.start_operator(*flags, **options)
        return self

    def apply(self, *resources):
        """Adds what only a cluster needs. On return the operator has seen them."""
        image = self.space.release.codegen_image
        for each in resources:
            name = each["metadata"]["name"]
            needs = {"SandboxClass": {"image": image}, "ClusterSandboxClass": {"image": image},
                     "AgentRuntime": {"serviceAccountName": name}}.get(each["kind"], {})
            self.space.apply(each | {"spec": needs | each["spec"]})
        for each in resources if self.api else ():
            if each["kind"] != "Workspace":  # Its status has nothing to say.
                wait_for(lambda: self._is_observed(each), f"the operator to see {each['kind']}")

    def _is_observed(self, applied):
        found = self.get(plural_of(applied["kind"]), applied["metadata"]["name"])
        return found.get("status", {}).get("observedGeneration") == found["metadata"]["generation"]

    def get(self, plural, name):
        return self.kube.find(plural, name)

    def delete(self, plural, name):
        self.kube.delete(plural, name)

    def claims(self):
        """One has no status for a moment after it is made."""
        return [{"status": {"phase": "Queued"}} | each for each in self.kube.list("sandboxclaims")]

    def callers(self, *runtimes):
        return [self.space.caller(each) for each in runtimes]

    def crash(self):
        self.api.restart()
        wait_for(lambda: self.api.get("/readyz").status == 200, "the operator to be ready")

    def crash_launcher(self):
        """Removes the pods behind the operator's back."""
        before = self._processes()
        self.kube.delete("pods", labelSelector=MANAGED)
        wait_for(lambda: not any(map(is_running, before)), "the pods to end")

    def crash_all(self):
        os.kill(self.api.pid, signal.SIGSTOP)
        self.crash_launcher()
        self.crash()

    def _processes(self, directory=""):
        """Those of pods whose workspace is in that directory of the content. Any pod that is still
        starting sees it too, but among the kubelet's own mounts."""
        mounted = re.compile(rf"volumes/{self.namespace}/{directory}\S* /workspace ")
        pids = (int(each.name) for each in Path("/proc").iterdir() if each.name.isdigit())
        return [pid for pid in pids if "/kubepods/" in read_process(pid, "cgroup")
                and mounted.search(read_process(pid, "mountinfo"))]

    def crash_sandbox(self, session="s"):
        kill(self._processes(self.claim(session)["status"]["directory"]))

    def footprint(self):
        return Footprint(self._processes(), sockets=self.kube.list("services", MANAGED))

    def remains(self, *earlier):
        return [*self._processes(), *self.space.built()]

    def still_running(self, footprint):
        return [pid for pid in footprint.processes if is_running(pid)]

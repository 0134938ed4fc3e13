"""The run's one release of the chart, and its images."""

import contextlib
import hashlib
import json
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor

from harness import BIN, ROOT, wait_for
from kube import core, is_ready, run
from wire import Http

CHART = ROOT / "helm"
NAME = NAMESPACE = "berth"
OPERATORS = "app.kubernetes.io/component=operator"
INTERRUPTED = "owner=helm,status in (pending-install,pending-upgrade)"  # Helm stops at these.
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
VERSION = re.search(r"appVersion: (\S+)", (CHART / "Chart.yaml").read_text())[1]
EXTRAS = {"operator": [], "codegen": ["--package", "python3"]}  # For servers inside sandboxes.


def fingerprint(*paths):
    stamps = [f"{path} {path.stat().st_mtime_ns}" for path in sorted(paths)]
    return hashlib.sha256(str(stamps).encode()).hexdigest()[:12]


def image_tags(fresh):
    """A cluster that is used again must not run an earlier build. Pods get berth-codegen from the
    operator, so the codegen image lasts."""
    if fresh:
        return dict.fromkeys(EXTRAS, VERSION)
    recipes = hashlib.sha256((ROOT / "tools/images").read_bytes()).hexdigest()[:12]
    return {"operator": fingerprint(*BIN.glob("berth*")), "codegen": recipes}


def new_namespace(cluster, name):
    """One that is `restricted`, and has a volume on volumes/NAME for the claim `content`."""
    kube = cluster.kube.within(name)
    kube.apply(core("Namespace", name, metadata={"name": name, "labels": RESTRICTED}))
    add_volume(cluster, name, name)
    wait_for(lambda: kube.find("serviceaccounts", "default"), "the namespace's ServiceAccount")
    return kube


def add_volume(cluster, namespace, folder):
    path = cluster.folder / "volumes" / folder
    path.mkdir(exist_ok=True)
    path.chmod(0o777)
    cluster.kube.apply(core("PersistentVolume", namespace, spec={
        "accessModes": ["ReadWriteMany"], "capacity": {"storage": "1Ti"},
        "hostPath": {"path": str(path)}, "claimRef": {"namespace": namespace, "name": "content"}}))


def claim_volume(kube):
    kube.apply(core("PersistentVolumeClaim", "content", spec={
        "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}))


def prepare(cluster, fresh):
    """Starts the cluster if it is to be fresh, and brings its images and the release up to date."""
    tags = image_tags(fresh)
    marks = {image: cluster.folder / f"run/{image}-{tag}" for image, tag in tags.items()}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        builds = {image: pool.submit(run, ROOT / "tools/images", image, *EXTRAS[image], "--bin",
                                     BIN, "--output", folder, "--tag", tags[image])
                  for image in tags if not marks[image].exists()}
        if fresh:
            cluster.command("up")
        for image, build in builds.items():
            build.result()
            cluster.command("load", f"{folder}/berth-{image}.tar")
            marks[image].touch()

    cluster.join()
    mark = cluster.folder / "run/release"
    wanted = tags["operator"] + fingerprint(*CHART.rglob("*"), *ROOT.glob("crds/*"))
    with cluster.lock("tests", exclusive=False), cluster.lock("release"):
        if not mark.exists() or mark.read_text() != wanted:
            new_namespace(cluster, NAMESPACE)
            if not fresh:
                cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", ROOT / "crds")
            release = Release(cluster, fresh)
            release.kube.delete("secrets", labelSelector=INTERRUPTED)
            release.install()
            mark.write_text(wanted)


class Release:
    """It serves its own namespace alone, which leaves the others to their tests' operators."""

    def __init__(self, cluster, fresh):
        self.cluster, self.kube = cluster, cluster.kube.within(NAMESPACE)
        self.content = cluster.folder / "volumes" / NAMESPACE
        tags = image_tags(fresh)
        self.operator_image = f"localhost/berth-operator:{tags['operator']}"
        self.codegen_image = f"localhost/berth-codegen:{tags['codegen']}"
        self._images = {} if fresh else {
            "image": {"tag": tags["operator"]},
            "sandbox": {"codegenClass": {"image": self.codegen_image}}}

    def helm(self, *args, **options):
        return self.cluster.helm("--namespace", NAMESPACE, *args, **options)

    def install(self, check=True, **values):
        """Or upgrades. It does not wait."""
        values = self._images | {"watchNamespace": NAMESPACE} | values
        return self.helm("upgrade", "--install", NAME, CHART, "--force-conflicts", "--values", "-",
                         input=json.dumps(values), check=check)

    def pods(self):
        return self.kube.list("pods", OPERATORS)

    def await_ready(self):
        def rolled_out():
            found = self.kube.find("deployments", NAME)
            status, wanted = found["status"], found["spec"]["replicas"]
            return (status.get("observedGeneration") == found["metadata"]["generation"]
                    and status.get("replicas") == status.get("updatedReplicas") == wanted
                    and list(map(is_ready, self.pods())) == [True] * wanted)

        def answers():
            with contextlib.suppress(OSError):
                return Http(self.url).get("/readyz").status == 200

        wait_for(rolled_out, "the operator's pods", deadline=120)
        wait_for(answers, "the operator's Service")

    @property
    def url(self):
        """By address, since the cluster has no DNS."""
        return f"http://{self.kube.find('services', NAME)['spec']['clusterIP']}:8080"

    def operator_token(self):
        return self.kube.new_token(NAME)

    def extend_to(self, kube):
        """Gives the operator, in that namespace, the rights that it has in its own."""
        role = self.kube.find("roles", f"{NAME}-replicas")
        kube.apply(role | {"metadata": {"name": f"{NAME}-replicas"}})
        for name in (f"{NAME}-replicas", f"{NAME}-sandboxes"):
            binding = (self.kube.find("rolebindings", name)
                       or self.kube.find("clusterrolebindings", name))
            kube.apply(binding | {"kind": "RoleBinding", "metadata": {"name": name}})

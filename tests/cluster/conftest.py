"""A run has one cluster and one release of the chart, and each test a namespace of its own.

It starts and stops its own cluster, unless $BERTH_CLUSTER names one of tools/test-cluster's.
"""

import contextlib
import os
import secrets
import signal
import ssl
import subprocess
import tempfile

import pytest

pytest.register_assert_rewrite("chart", "deployment", "harness", "kube", "space", "wire")

import chart  # noqa: E402 (imported after their asserts are set to be explained)
from egress import Origin  # noqa: E402
from harness import skip  # noqa: E402
from kube import NODE_IP, Cluster  # noqa: E402
from relay import Relay  # noqa: E402
from space import InCluster, Space  # noqa: E402

# What the first process leaves in the environment for pytest-xdist's workers.
OBSTACLE, FRESH = "BERTH_CLUSTER_OBSTACLE", "BERTH_CLUSTER_FRESH"


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    if hasattr(session.config, "workerinput") or session.config.option.collectonly:
        return
    own = "BERTH_CLUSTER" not in os.environ
    if own:
        if obstacle := Cluster("/").command("check", check=False).stderr:
            os.environ[OBSTACLE] = obstacle.strip()
            return
        os.environ |= {"BERTH_CLUSTER": tempfile.mkdtemp(prefix="berth-cluster-"), FRESH: "1"}
    cluster = Cluster(os.environ["BERTH_CLUSTER"])
    if own:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        session.config.add_cleanup(lambda: cluster.command("down"))
    chart.prepare(cluster, fresh=own)


def pytest_collection_modifyitems(items):
    """The short tests come late, so that no long one keeps those that run alone waiting."""
    items[:] = sorted((item for item in items if not item.get_closest_marker("local")),
                      key=lambda item: (bool(item.get_closest_marker("alone")),
                                        item.path.stem == "test_crds",
                                        item.path.stem == "test_claims"))


def describe(kube):
    """What is in a namespace, for whoever has to find out why a test failed."""
    lines = [f"claim {each['metadata']['name']} {each['spec']['session']}: {each.get('status')}"
             for each in kube.list("sandboxclaims")]
    lines += sorted(f"{each['metadata']['creationTimestamp']} {each['involvedObject'].get('name')}"
                    f" {each.get('reason')}: {each.get('message')}" for each in kube.list("events")
                    if each.get("reason") != "MissingClusterDNS")[-60:]
    for pod in kube.list("pods"):
        name, status = pod["metadata"]["name"], pod["status"]
        states = [each["state"] for each in status.get("containerStatuses", [])]
        lines += [f"pod {name}: {status['phase']} {states}", kube.logs(name)]
    return "\n".join(lines)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and report.when != "teardown":
        for kube in getattr(item, "namespaces", []):
            try:
                text = describe(kube)
            except (AssertionError, OSError) as error:
                text = f"the API server does not say: {error!r}"
            report.sections.append((f"namespace {kube.namespace}", text))


@pytest.fixture(scope="session")
def cluster():
    if OBSTACLE in os.environ:
        skip(os.environ[OBSTACLE])
    made = Cluster(os.environ["BERTH_CLUSTER"])
    made.join()
    return made


@pytest.fixture(autouse=True)
def turn(request, cluster):
    request.node.namespaces = []
    with cluster.lock("tests", exclusive=bool(request.node.get_closest_marker("alone"))):
        yield


@pytest.fixture(scope="session")
def installed(cluster):
    return chart.Release(cluster, FRESH in os.environ)


@pytest.fixture
def release(request, installed):
    """The chart's operator, as pods that are ready."""
    request.node.namespaces.append(installed.kube)
    installed.await_ready()
    return installed


@pytest.fixture
def relay(cluster):
    """For an operator's `server`. Name it before `space`, so that it outlasts the operator."""
    made = Relay(cluster)
    yield made
    made.close()


@pytest.fixture
def space(request, installed, tmp_path_factory):
    """A namespace with no resource and no operator yet."""
    made = Space(installed, f"test-{secrets.token_hex(4)}", tmp_path_factory.mktemp("space"))
    request.node.namespaces.append(made.kube)
    yield made
    problems = made.close()
    if FRESH not in os.environ:  # It costs the API server as much as a test does.
        made.remove()
    assert not problems, "\n".join(problems)


@pytest.fixture
def idle_deployment(space):
    """A namespace with a class, a registry and a runtime. `start(FLAGS)` adds the operator."""
    return InCluster(space)


@pytest.fixture
def deployment(idle_deployment):
    return idle_deployment.start()


@pytest.fixture
def origin(tmp_path):
    """On the node's address, with its certificate in `ca`."""
    path = tmp_path / "origin.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
         "-nodes", "-days", "2", "-subj", "/CN=origin", "-out", path, "-keyout", f"{path}.key",
         "-addext", f"subjectAltName=IP:{NODE_IP}"], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, f"{path}.key")
    with contextlib.closing(Origin(lambda call: call.reply(b"hello"), context, NODE_IP)) as made:
        made.ca = path
        yield made

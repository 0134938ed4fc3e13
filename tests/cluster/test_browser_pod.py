"""The browser's image, and the chart's class for it."""

import base64
import json

import pytest

from browsing import SID, Browser, Site, need_browser, storage_state
from deployment import kill
from executor import registry
from harness import BIN, ROOT, resource, wait_for
from kube import NODE_IP, core, run


@pytest.fixture
def image(cluster, tmp_path):
    need_browser()
    archive = tmp_path / "berth-browser.tar"
    run(ROOT / "tools/images", "browser", "--bin", BIN, "--output", tmp_path, "--tag", "test")
    assert "4 executables" in run(ROOT / "tools/check-browser-image", archive).stdout
    cluster.command("load", archive)
    archive.unlink()
    return "localhost/berth-browser:test"


def test_the_image_passes_its_check_and_serves_a_page_signed_in(image, idle_deployment, origin):
    deployment, kube = idle_deployment, idle_deployment.kube
    site = origin.answer = Site()
    host = f"{NODE_IP}:{origin.port}"
    state = storage_state(f"https://{host}", NODE_IP)
    kube.apply(core("Secret", "state", data={"key": base64.b64encode(state.encode()).decode()}))
    charts = deployment.space.release.kube
    session = {"source": {"secretRef": {"name": "state", "key": "key"}}}
    _, sandbox = charts.find("toolregistries", "default")["spec"]["sandboxes"]
    deployment.apply(
        resource("SandboxClass", "browser",
                 charts.find("clustersandboxclasses", "browser")["spec"] | {"image": image}),
        registry(sandbox | {"class": {"name": "browser"}}),
        resource("Connection", "site", {"hosts": [host], "browserSession": session}))
    deployment.define_runtime(
        connections=[{"sandbox": "browser", "role": "site", "connectionRef": {"name": "site"}}])
    deployment.start("--allow-private", f"{NODE_IP}/32", "--upstream-ca", origin.ca)

    def visit(path):
        browser = Browser(deployment.api.mcp(deployment.api.acquire("s", "browser/default")))
        text = browser.ok("read", url=f"https://{host}{path}")
        assert site.seen[path] == SID and SID not in text
        return text

    def restarts():
        return sum(each["restartCount"] for pod in kube.list("pods")
                   for each in pod["status"]["containerStatuses"] if each["ready"])

    assert "[redacted]" in visit("/spellings")
    assert SID not in json.dumps([*kube.list("pods"), *deployment.claims()])
    kill(deployment.footprint().processes)
    wait_for(restarts, "the sandbox to start again")
    assert "The manual" in visit("/again")

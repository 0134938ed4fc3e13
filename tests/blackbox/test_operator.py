"""What `berth operator` says when it cannot start. tests/cluster has the rest."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class NoDefinitions(BaseHTTPRequestHandler):
    """An API server with Leases and no more."""

    def do_GET(self):
        self.send_response(200 if "/leases" in self.path else 404)
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), NoDefinitions) as made:
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{made.server_port}"
        made.shutdown()


def kubeconfig(folder, server, **user):
    (folder / "config").write_text(json.dumps({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": server}}],
        "users": [{"name": "u", "user": user}]}))
    return ["--kubeconfig", folder / "config"]


def test_a_mistake_is_explained(berth, server, tmp_path):
    def complaint(*args, state=tmp_path / "operator"):
        env = {"no_proxy": "127.0.0.1", "POD_IP": None, "BERTH_STATE": state}
        return berth.fails("operator", *args, env=env)

    assert "no kubeconfig at nowhere" in complaint("--kubeconfig", "nowhere")
    config = kubeconfig(tmp_path, server)
    for flags, advice in [
        (["--context", "b"], 'no context "b"'),
        (["--lease-duration", "1500ms"], "whole seconds"),
        (["--watch-namespace", "a,b"], "one namespace"),
        (["--advertise", "localhost"], "an IP address"),
        (["--link-port", "65536"], "up to 65535"),
        (["--content", tmp_path / "config"], "--content must name a directory"),
        ([], "kubectl apply -f crds/"),
    ]:
        assert advice in complaint(*config, *flags)

    secure = server.replace("http:", "https:")
    plugin = {"apiVersion": "v1", "command": "no-such-plugin", "installHint": "Install it."}
    assert "Install it." in complaint(*kubeconfig(tmp_path, secure, exec=plugin))
    plugin = {"apiVersion": "v1", "command": "sh", "args": ["-c", "exec >&-; sleep 0.1; exit 3"]}
    assert "status 3" in complaint(*kubeconfig(tmp_path, secure, exec=plugin))
    assert "cannot read the token" in complaint(*kubeconfig(tmp_path, secure, tokenFile="missing"))

    assert "the state of `berth serve`" in complaint(*kubeconfig(tmp_path, server),
                                                     state=berth.state)

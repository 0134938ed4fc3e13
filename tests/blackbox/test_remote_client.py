"""berth token, and commands that reach a service by $BERTH_URL."""

import http.server
import socket
import threading
from datetime import datetime, timezone

import pytest

from executor import talk
from harness import resource


@pytest.fixture
def served(idle_berth):
    idle_berth.listen()
    return idle_berth


@pytest.fixture
def caller(new_berth):
    """Another machine's user, whose own state directory must stay untouched."""
    made = new_berth()
    yield made
    assert not made.state.exists()


def test_a_token_lasts_until_it_is_revoked(served):
    token = served.new_token()
    assert served.remote(token).get("/v1/whoami").json["runtime"] == "default"
    assert served.run("token", "--runtime", "default", "--revoke").stdout == "revoked 1 token\n"
    assert served.remote(token).get("/v1/whoami").status == 401
    assert served.run("token", "--runtime", "default", "--revoke").stdout == "revoked 0 tokens\n"


def test_ttl_sets_its_expiry(berth):
    expiry = berth.json("token", "--runtime", "default", "--ttl", "3d12h")["expiresAt"]
    left = datetime.fromisoformat(expiry.replace("Z", "+00:00")) - datetime.now(timezone.utc)
    assert round(left.total_seconds() / 3600) == 84


def test_an_unknown_runtime_gets_no_token(berth):
    assert "UnknownRuntime" in berth.fails("token", "--runtime", "absent", status=1)


def test_a_token_names_the_runtime_and_namespace(served, caller):
    codegen = {"resources": {"limits": {"cpu": "1", "memory": "1Gi"}}}
    served.apply(
        resource("SandboxClass", "tools", codegen, "team"),
        resource("ToolRegistry", "default",
                 {"sandboxes": [{"name": "shell", "class": {"name": "tools"}}]}, "team"),
        resource("Workspace", "default", {}, "team"),
        resource("AgentRuntime", "coder", {"sandbox": {}}, "team"))
    env = served.remote_env(served.new_token("coder", "-n", "team"))

    caller.run("run", "--session", "s", "touch", "made", env=env)
    folder = caller.run("release", "--session", "s", env=env).stdout.strip()
    assert folder.startswith("default/team/results/")
    assert (served.content / folder / "made").exists()


def test_a_token_file_may_end_in_a_line_break(served, caller, tmp_path):
    (tmp_path / "token").write_bytes(served.new_token().encode() + b"\r\n")
    env = {"BERTH_URL": served.listen_url + "/", "BERTH_TOKEN_FILE": tmp_path / "token"}
    assert "UnknownClaim" in caller.fails("logs", "--session", "s", env=env)


def test_a_token_file_may_be_renewed_under_a_running_command(served, new_berth, tmp_path):
    file = tmp_path / "token"
    file.write_text(served.new_token())
    session = talk(new_berth(), env={"BERTH_URL": served.listen_url, "BERTH_TOKEN_FILE": file})
    session.bash("true")
    served.run("token", "--runtime", "default", "--revoke")
    file.write_text(served.new_token())
    assert session.bash("echo still here").strip() == "still here"


def test_the_owners_commands_are_refused(served, caller):
    env = served.remote_env(served.new_token())
    assert "Forbidden" in caller.fails("stop", env=env)
    assert "Forbidden" in caller.fails("token", "--runtime", "default", env=env)
    assert "unset BERTH_URL" in caller.fails("actors", env=env)
    assert served.get("/readyz").status == 200


@pytest.mark.parametrize("env, message", [
    ({}, "set BERTH_TOKEN or BERTH_TOKEN_FILE"),
    ({"BERTH_TOKEN": "wrong"}, "Unauthenticated"),
    ({"BERTH_TOKEN": "two\r\nlines"}, "BERTH_TOKEN does not hold a token"),
    ({"BERTH_TOKEN_FILE": "absent"}, "cannot read absent"),
    ({"BERTH_TOKEN_FILE": "/dev/null"}, "/dev/null does not hold a token"),
    ({"BERTH_URL": "no-scheme"}, "must begin with https://"),
    ({"BERTH_URL": "http://127.0.0.1:port"}, "BERTH_URL"),
])
def test_bad_settings_are_explained(served, caller, env, message):
    env = {"BERTH_URL": served.listen_url} | env
    assert message in caller.fails("logs", "--session", "s", env=env, status=1)


def test_tls_needs_a_trusted_certificate(idle_berth, caller, certificate):
    assert idle_berth.listen(certificate).startswith("https://")
    env = idle_berth.remote_env(idle_berth.new_token())
    assert "UnknownClaim" in caller.fails("logs", "--session", "s", env=env)
    untrusting = env | {"BERTH_CA_FILE": None}
    assert "BERTH_CA_FILE" in caller.fails("logs", "--session", "s", env=untrusting)


def test_a_closed_port_is_named(caller):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert f"no answer from {url}" in caller.fails("get", "claims", env={"BERTH_URL": url})


@pytest.mark.parametrize("status", [200, 502])
def test_another_server_is_told_apart(caller, status):
    class Page(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"<html>\x1b[2J</html>")

    with http.server.HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        env = {"BERTH_URL": f"http://127.0.0.1:{server.server_port}"}
        assert "not from berth" in caller.fails("logs", "--session", "s", env=env, status=1)

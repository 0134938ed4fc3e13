"""berth-codegen as a program, and every revision of MCP over its transports."""

import contextlib
import json
import re
import subprocess
import urllib.parse

import pytest

from codegen import META, PROGRAM, STATELESS, events, message, stateless
from harness import block_signals, is_running, wait_for
from wire import DEADLINE, Http

HANDSHAKES = ["2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
TOOLS = ["Read", "Write", "Edit", "Glob", "Grep", "Bash", "BashOutput", "KillShell",
         "run_tests", "run_lint", "run_typecheck"]
ECHO = {"name": "Bash", "arguments": {"command": "echo hi"}}
SLEEP = {"name": "Bash", "arguments": {"command": "sleep 300 & echo $! > child; wait"}}
HI = {"content": [{"type": "text", "text": "hi\n"}], "isError": False}


def initialize(revision):
    return message("initialize", 0, protocolVersion=revision, capabilities={},
                   clientInfo={"name": "tests", "version": "0"})


def open_session(codegen, revision="2025-11-25"):
    """Returns the headers of its later requests."""
    response = codegen.post("/mcp", initialize(revision))
    assert response.json["result"]["protocolVersion"] == revision
    return {"Mcp-Session-Id": response.headers["Mcp-Session-Id"], "MCP-Protocol-Version": revision,
            "Accept": "application/json, text/event-stream"}


@contextlib.contextmanager
def open_stream(codegen, headers=None):
    """Gives the endpoint, and an iterator over the messages."""
    with codegen.begin("GET", "/sse", headers=headers) as connection:
        with connection.getresponse() as response:
            stream = events(response)
            name, endpoint = next(stream)
            assert name == "endpoint"
            yield endpoint, (json.loads(data) for _, data in stream)


def test_flags(tmp_path):
    def run(*args):
        return subprocess.run([PROGRAM, *args], capture_output=True, text=True, timeout=DEADLINE)

    address = f"-addr=unix:{tmp_path}/socket"
    assert "-workspace DIR" in run(address, "--help").stdout
    assert run(address, "-enable-ssh").returncode == run(address, "extra").returncode == 2
    missing = run(address, "-workspace", tmp_path / "absent")
    assert missing.returncode == 1 and "absent: No such file" in missing.stderr


def test_it_serves_on_a_unix_socket_and_removes_it(tmp_path):
    (tmp_path / "work").mkdir()
    with subprocess.Popen([PROGRAM, "--addr=unix:socket", "--workspace=work"], cwd=tmp_path,
                          stderr=subprocess.PIPE, text=True, preexec_fn=block_signals) as process:
        try:
            assert process.stderr.readline() == "berth-codegen: listening on unix:socket\n"
            server = Http(f"unix:{tmp_path}/socket")
            assert (server.get("/healthz").status, server.get("/exec").status) == (200, 404)
        finally:
            process.terminate()
            try:
                process.wait(DEADLINE)
            finally:
                process.kill()
    assert process.returncode == 0 and not (tmp_path / "socket").exists()


@pytest.mark.parametrize("revision", HANDSHAKES)
def test_streamable_http(codegen, revision):
    headers = open_session(codegen, revision)

    def post(body):
        return codegen.post("/mcp", body, headers)

    assert post(message("notifications/initialized")).status == 202
    assert post(message("ping", "p")).json == {"jsonrpc": "2.0", "id": "p", "result": {}}
    tools = post(message("tools/list", 1)).json["result"]["tools"]
    assert [each["name"] for each in tools] == TOOLS
    assert post(message("tools/call", 2, **ECHO)).json["result"] == HI
    assert post(message("tools/call", 3, name="Nope")).json["error"]["code"] == -32602

    batch = post([message("tools/call", 4, **ECHO), message("ping", 5)])
    if revision == "2025-03-26":
        assert {each["id"]: each["result"] for each in batch.json} == {4: HI, 5: {}}
    else:
        assert (batch.status, batch.json["error"]["code"]) == (400, -32600)

    assert codegen.get("/mcp", headers).status == 405
    assert codegen.request("DELETE", "/mcp", headers=headers).status == 200
    assert post(message("ping", 6)).status == 404


@pytest.mark.parametrize("revision", HANDSHAKES)
def test_http_with_sse(codegen, revision):
    with open_stream(codegen) as (endpoint, messages):
        assert re.fullmatch(r"/message\?sessionId=\w+", endpoint)
        assert codegen.post(endpoint, initialize(revision)).status == 202
        assert next(messages)["result"]["protocolVersion"] == revision
        codegen.post(endpoint, message("notifications/initialized"))
        codegen.post(endpoint, message("tools/call", 1, **ECHO))
        assert next(messages) == {"jsonrpc": "2.0", "id": 1, "result": HI}

        codegen.post(endpoint, message("tools/call", 2, **SLEEP))
        child = codegen.number_in("child")
    wait_for(lambda: not is_running(child), "the end of the stream to cancel the call")
    assert codegen.post(endpoint, message("ping", 3)).status == 404
    assert codegen.post("/message", message("ping", 3)).status == 400


def test_the_sse_endpoint_stays_under_a_relay_s_prefix(codegen):
    prefix = "/v1/claims/c/ports/mcp"
    with open_stream(codegen, {"X-Forwarded-Prefix": prefix}) as (endpoint, _):
        assert urllib.parse.urljoin(f"{prefix}/sse", endpoint).startswith(f"{prefix}/message?")


def test_a_stateless_request_is_one_round_trip_of_plain_json(codegen):
    found = codegen.post("/mcp", *stateless("server/discover")).json["result"]
    assert found["supportedVersions"] == [STATELESS] and found["capabilities"] == {"tools": {}}

    listed = codegen.post("/mcp", *stateless("tools/list")).json["result"]
    assert listed.items() >= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}.items()
    required = {each["name"]: each["inputSchema"]["required"] for each in listed["tools"]}
    assert list(required) == TOOLS and required["Bash"] == ["command"]

    called = codegen.post("/mcp", *stateless("tools/call", **ECHO))
    assert called.headers["Content-Type"] == "application/json"
    assert "Mcp-Session-Id" not in called.headers
    result = called.json["result"]
    assert result.pop("_meta")[META + "serverInfo"]["name"] == "berth-codegen"
    assert result == HI | {"resultType": "complete"}


@pytest.mark.parametrize("method, meta, headers, status, code", [
    ("tools/call", {}, {"Mcp-Name": "Read"}, 400, -32020),
    ("tools/call", {}, {"Mcp-Method": "tools/list"}, 400, -32020),
    ("tools/call", {}, {"MCP-Protocol-Version": "2025-11-25"}, 400, -32020),
    ("tools/call", {META + "clientCapabilities": None}, {}, 400, -32602),
    ("tools/call", {META + "protocolVersion": "2030-01-01"}, {"MCP-Protocol-Version": "2030-01-01"},
     400, -32022),
    ("ping", {}, {}, 404, -32601),
    ("initialize", {}, {}, 404, -32601),
])
def test_bad_stateless_requests(codegen, method, meta, headers, status, code):
    body, usual = stateless(method, meta, name="Bash", arguments={"command": "touch ran"})
    response = codegen.post("/mcp", body, usual | headers)
    assert response.status == status
    assert (response.json["id"], response.json["error"]["code"]) == (1, code)
    assert not (codegen.workspace / "ran").exists()


@pytest.mark.parametrize("body, headers, status, why", [
    (b"{", {}, 400, "bad JSON"),
    (b"", {}, 400, "bad JSON"),
    (b"[" * 101, {}, 400, "limit of 100"),
    (b'"\\u0000"', {}, 400, "u0000"),
    (b"7", {}, 400, "not a JSON-RPC message"),
    (message("ping", 1), {}, 400, "initialize first"),
    (message("ping", 1), {"Mcp-Session-Id": "unknown"}, 404, "start a new one"),
    (initialize("2025-11-25"), {"Content-Type": "text/plain"}, 415, "application/json"),
    (initialize("2025-11-25"), {"Origin": "https://page.example"}, 403, "Origin"),
    (b"", {"Content-Length": str(2**25 + 1)}, 413, "32"),
])
def test_bad_requests(codegen, body, headers, status, why):
    response = codegen.post("/mcp", body, headers)
    assert response.status == status and why in response.message


def test_progress_comes_while_a_command_runs(codegen):
    codegen.bash("mkfifo go")
    call = stateless("tools/call", {"progressToken": "t"},
                     name="Bash", arguments={"command": "cat go"})
    with codegen.begin("POST", "/mcp", *call) as connection:
        messages = (json.loads(data) for _, data in events(connection.getresponse()))
        assert next(messages)["params"]["progressToken"] == "t"
        codegen.bash("echo hi > go")
        assert list(messages)[-1]["result"]["content"] == HI["content"]


def test_leaving_cancels_a_stateless_call(codegen):
    with codegen.begin("POST", "/mcp", *stateless("tools/call", **SLEEP)):
        child = codegen.number_in("child")
    wait_for(lambda: not is_running(child), "the call to be cancelled")


def test_a_notification_cancels_a_call_of_its_own_session_only(codegen):
    mine, other = open_session(codegen), open_session(codegen)
    cancel = message("notifications/cancelled", requestId=7)
    with codegen.begin("POST", "/mcp", message("tools/call", 7, **SLEEP), mine) as connection:
        child = codegen.number_in("child")
        codegen.post("/mcp", cancel, other)
        assert "in flight" in codegen.post("/mcp", message("tools/list", 7), mine).message
        assert codegen.post("/mcp", cancel, mine).status == 202
        assert connection.getresponse().read() == b""
    wait_for(lambda: not is_running(child), "the call to be cancelled")


def test_leaving_does_not_cancel_a_call_in_a_session(codegen):
    codegen.bash("mkfifo go")
    call = message("tools/call", 1, name="Bash",
                   arguments={"command": "echo 1 > began; cat go > ended"})
    with codegen.begin("POST", "/mcp", call, open_session(codegen)):
        codegen.number_in("began")
    codegen.bash("echo 2 > go")
    assert codegen.number_in("ended") == 2


def test_abandoned_sessions_make_room_and_busy_ones_stay(codegen):
    busy, abandoned = open_session(codegen), open_session(codegen)
    with codegen.begin("POST", "/mcp", message("tools/call", 1, **SLEEP), busy):
        codegen.number_in("child")
        for _ in range(1023):
            open_session(codegen)
        assert codegen.post("/mcp", message("ping", 2), abandoned).status == 404
        assert codegen.post("/mcp", message("ping", 2), busy).status == 200

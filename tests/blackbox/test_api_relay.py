"""The relays to a sandbox's ports and channel."""

import contextlib
import hashlib
import http.client
import json
import os
import urllib.parse

import pytest

from harness import resource, wait_for
from wire import Http

UPGRADE = "Connection: Upgrade\r\nUpgrade: berth-channel\r\n"
SERVER = r'''
import hashlib, http.server, json, time

class Handler(http.server.BaseHTTPRequestHandler):
    written = 0

    def answer(self, value):
        self.send_response(200)
        self.send_header("X-From", "sandbox")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def do_GET(self):
        if self.path == "/garbage":
            self.wfile.write(b"garbage\r\n\r\n")
        elif self.path == "/half":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")
        elif self.path == "/quiet":
            self.answer("")
            time.sleep(3600)
        elif self.path == "/flood":
            self.answer("")
            while True:
                Handler.written += self.wfile.write(bytes(1 << 16))
        else:
            self.answer({"path": self.path, "headers": dict(self.headers), "written": self.written})

    def do_PUT(self):
        time.sleep(3600)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(float(self.headers.get("X-Sleep", 0)))
        self.answer(hashlib.sha256(body).hexdigest())

http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
'''


@pytest.fixture
def served(idle_berth):
    idle_berth.listen()
    return idle_berth


def web(berth, **sandbox):
    """The port of a sandbox that runs SERVER, as the bearer of its runtime's token reaches it."""
    berth.apply(
        resource("SandboxClass", "web", {
            "command": ["/usr/bin/python3", "-c", SERVER],
            "ports": [{"name": "web", "port": 8000}],
            "resources": {"limits": {"cpu": "1", "memory": "512Mi"}}}),
        resource("ToolRegistry", "web", {"sandboxes": [{"name": "web", "class": {"name": "web"}}]}),
        resource("AgentRuntime", "web", {"toolRegistryRef": {"name": "web"}, "sandbox": sandbox}))
    token = berth.new_token("web")
    grant = berth.remote(token).acquire(handle="web/default", runtime="web")
    return Http(grant["addresses"][0]["address"], token)


def open_get(server, path, more=""):
    """The socket of a GET whose answer is yet to be read."""
    sock = server.connect()
    sock.sendall(f"GET {server.url.path}{path} HTTP/1.1\r\n"
                 f"Authorization: Bearer {server.token}\r\n{more}\r\n".encode())
    return sock


def read_to_end(sock):
    with contextlib.suppress(ConnectionResetError):
        while sock.recv(1 << 20):
            pass


def test_the_sandbox_gets_the_request_but_not_the_token(served):
    port = web(served)
    answer = port.get("/a%2Fb/?c=d%20e", {"X-Kept": "1", "X-Forwarded-Prefix": "/forged",
                                          "Connection": "X-Hop", "X-Hop": "1",
                                          "x-omnia-delegation": "a-person-s-token"})
    assert answer.headers["X-From"] == "sandbox"
    assert answer.json["path"] == "/a%2Fb/?c=d%20e"
    headers = answer.json["headers"]
    assert (headers["X-Kept"], headers["X-Forwarded-Prefix"]) == ("1", port.url.path)
    assert "X-Hop" not in headers and port.token not in answer.text
    assert "a-person-s-token" not in answer.text
    assert port.get("").json["path"] == "/"


def test_only_the_owning_runtime_reaches_a_claim(served):
    port = web(served)
    path = port.url.path
    claim = path.removesuffix("/ports/web")
    stranger, own = served.remote(served.new_token("default")), served.remote(port.token)
    upgrade = {"Connection": "Upgrade", "Upgrade": "berth-channel"}
    assert stranger.get(path).reason == "Forbidden"
    assert stranger.get(f"{claim}/channel", upgrade).reason == "Forbidden"
    assert own.get(f"{path}?namespace=team").reason == "Forbidden"
    assert own.get(f"{claim}/channel").reason == "BadRequest"
    assert own.get(f"{claim}/ports/absent/").reason == "NotFound"
    assert own.get(f"{claim}/ports/8001/").reason == "NotFound"
    assert own.get(f"{claim}/ports/8000/").status == 200
    assert served.get(path).status == 200

    assert served.request("DELETE", claim.replace("/v1/", "/v1/resources/")).status == 200
    assert own.get(path).reason == "UnknownClaim"


def test_a_body_passes_whole_up_to_the_limit(served):
    port = web(served)
    body = os.urandom(32 << 20)
    assert port.post("/", body).json == hashlib.sha256(body).hexdigest()
    refused = port.post("/", body + b"x")
    assert refused.status == 413 and "32 MiB" in refused.message


def test_a_broken_answer_does_not_pass_for_a_good_one(served):
    port = web(served)
    assert port.get("/garbage").status == 502
    with pytest.raises(http.client.IncompleteRead):
        port.get("/half")


def test_a_caller_that_does_not_read_holds_the_sandbox_back(served):
    port = web(served)
    seen = []

    def stalled():
        seen.append(port.get("/").json["written"])
        assert seen[-1] < 64 << 20
        return seen[-1] > 0 and seen[-5:] == [seen[-1]] * 5

    with open_get(port, "/flood") as sock:
        wait_for(stalled)
        for _ in range(2000):
            assert sock.recv(1 << 16)


def test_a_call_in_flight_keeps_its_claim_and_an_open_get_does_not(served):
    port = web(served, idleTimeout="2s")
    with open_get(port, "/quiet"):
        assert port.post("/", b"", {"X-Sleep": "4"}).status == 200
        wait_for(lambda: served.claims() == [])


def test_a_silent_sandbox_cannot_keep_the_claim_of_callers_who_left(served):
    port = web(served, idleTimeout="2s")
    channel = Http(port.address.replace("/ports/web", "/channel"), port.token)
    connect = bytes([2, 0, 0, 3, 1]) + (8000).to_bytes(2, "big")
    with (open_get(channel, "", UPGRADE) as quiet, open_get(channel, "", UPGRADE) as stuck,
          port.connect() as upload):
        for sock in (quiet, stuck):
            sock.sendall(connect + b"PUT / HTTP/1.0\r\n\r\n")
            with sock.makefile("rb") as answer:
                while answer.readline().strip():
                    pass
                assert answer.read(4) == bytes([32, 0, 0, 0])
        upload.sendall(f"PUT {port.url.path} HTTP/1.1\r\nAuthorization: Bearer {port.token}\r\n"
                       f"Content-Length: {32 << 20}\r\n\r\n".encode())
        for sock in (stuck, upload):
            sock.settimeout(0.2)
            with pytest.raises(TimeoutError):
                sock.sendall(bytes(32 << 20))
    wait_for(lambda: served.claims() == [])


def test_open_relays_end_with_their_token(served):
    port = web(served)
    channel = Http(port.address.replace("/ports/web", "/channel"), port.token)
    with open_get(port, "/quiet") as quiet, open_get(channel, "", UPGRADE) as raw:
        assert quiet.recv(12) == b"HTTP/1.1 200" and raw.recv(12) == b"HTTP/1.1 101"
        served.run("token", "--runtime", "web", "--revoke")
        read_to_end(quiet)
        read_to_end(raw)

    port.token = served.new_token("web", "--ttl", "2s")
    with open_get(port, "/quiet") as quiet:
        read_to_end(quiet)
    assert port.get("/").status == 401


def test_both_mcp_transports_work_through_the_relay(served):
    caller = served.remote(served.new_token())
    grant = caller.acquire()
    assert "relayed" in caller.mcp(grant).bash("echo relayed")

    port = Http(grant["addresses"][0]["address"], caller.token)
    with open_get(port, "/sse", "Accept: text/event-stream\r\n") as sock:
        stream = http.client.HTTPResponse(sock)
        stream.begin()
        data = (line[5:].decode().strip() for line in stream if line.startswith(b"data:"))
        target = urllib.parse.urljoin(f"{port.address}/sse", next(data))
        ping = {"jsonrpc": "2.0", "id": 7, "method": "ping"}
        assert port.post(target.removeprefix(port.address), ping).status == 202
        assert json.loads(next(data))["id"] == 7


def test_the_service_stops_cleanly_with_requests_open(served):
    port = web(served, maxConcurrent=1)
    channel = Http(port.address.replace("/ports/web", "/channel"), port.token)
    body = b'{"runtime": "web", "session": "second", "handle": "web/default"}'
    with (open_get(port, "/quiet") as quiet, open_get(channel, "", UPGRADE) as raw,
          served.connect() as waiting):
        waiting.sendall(b"POST /v1/sandboxes/acquire HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s"
                        % (len(body), body))
        assert quiet.recv(12) == b"HTTP/1.1 200" and raw.recv(12) == b"HTTP/1.1 101"
        wait_for(lambda: len(served.claims()) == 2)
        served.stop()
        assert waiting.recv(1) == b""

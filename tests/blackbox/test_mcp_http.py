"""`berth mcp --listen`: who gets in, and what keeps conversations apart."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from executor import Listener, runtime, synced
from harness import resource, wait_for
from wire import Mcp


@pytest.fixture
def executor(berth):
    made = Listener(berth, "--allow-origin", "https://app.example")
    yield made
    made.end()


def test_a_bare_port_is_on_loopback(executor):
    assert executor.url.startswith("http://127.0.0.1:")


def test_tls(berth, certificate):
    executor = Listener(berth, "--tls-cert", certificate.cert, "--tls-key", certificate.key,
                        ca_file=certificate.cert)
    assert executor.url.startswith("https://")
    assert executor.bash(berth.new_token(), "echo private") == "private"
    executor.end()


def test_every_request_needs_a_token(berth, executor):
    for token in (None, "made-up"):
        for method, path in [("POST", "/mcp"), ("DELETE", "/mcp"), ("GET", "/sse"),
                             ("POST", "/message?sessionId=1"), ("GET", "/")]:
            response = executor.http(token).request(method, path)
            assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert executor.post(None, headers={"Authorization": "Bearer "}).status == 401
    assert berth.claims() == []


def test_a_token_must_be_for_this_runtime_and_namespace(berth, executor):
    berth.apply(runtime("other"), resource("AgentRuntime", "default", {"sandbox": {}}, "team"))
    for token in (berth.new_token("other"), berth.new_token("default", "--namespace", "team")):
        assert executor.post(token).status == 403
    assert berth.claims() == []


def test_expiry_and_revocation_hold_within_a_conversation(berth, executor):
    brief = berth.new_token("default", "--ttl", "1s")
    wait_for(lambda: executor.http(brief).get("/").status == 401, "the token to expire")

    token = berth.new_token()
    conversation = Mcp(executor.http(token))
    conversation.bash("true")
    berth.run("token", "--runtime", "default", "--revoke")
    ping = {"jsonrpc": "2.0", "id": 9, "method": "ping"}
    assert executor.http(token).post("/mcp", ping, conversation.headers).status == 401


def test_origin_is_checked(berth, executor):
    token = berth.new_token()
    for origin in ("https://evil.example", "https://app.example.evil.example", "null"):
        asked = executor.http(None).request("OPTIONS", "/mcp", None, {"Origin": origin})
        called = executor.post(token, headers={"Origin": origin})
        assert (asked.status, called.status) == (403, 403)
    assert berth.claims() == []

    for origin in ("https://app.example", "http://localhost:5173"):
        asked = executor.http(None).request("OPTIONS", "/mcp", None, {"Origin": origin})
        called = executor.post(token, headers={"Origin": origin})
        assert (asked.status, called.status) == (204, 200)
        assert called.headers["Access-Control-Allow-Origin"] == origin


def test_conversations_are_apart_and_each_ends_by_itself(berth):
    executor = Listener(berth)
    server = executor.http(berth.new_token())
    first, second = Mcp(server), Mcp(server)
    first.bash("touch first")
    assert second.bash("touch second; ls").strip() == "second"

    assert server.request("DELETE", "/mcp", None, first.headers).status == 200
    wait_for(lambda: len(berth.claims()) == 1, "the first to be released")
    assert second.bash("ls").strip() == "second"
    assert [os.listdir(each) for each in synced(executor.end())] == [["first"], ["second"]]
    assert berth.claims() == []


def test_a_conversation_belongs_to_its_first_user(berth, executor):
    owner, other = berth.new_token(), berth.new_token()
    conversation = Mcp(executor.http(owner))
    ping = {"jsonrpc": "2.0", "id": 9, "method": "ping"}
    assert executor.http(other).post("/mcp", ping, conversation.headers).status == 403
    assert executor.http(other).request("DELETE", "/mcp", None, conversation.headers).status == 403
    assert executor.http(owner).post("/mcp", ping, conversation.headers).status == 200

    with executor.http(owner).connect() as sock, sock.makefile("rb") as stream:
        sock.sendall(f"GET /sse HTTP/1.1\r\nAuthorization: Bearer {owner}\r\n\r\n".encode())
        endpoint = next(line for line in stream if b"data:" in line).split()[-1].decode()
        assert [executor.http(each).post(endpoint, ping).status for each in (other, owner)] == [
            403, 202]

    executor.bash(owner, "touch mine", "?session=a")
    assert executor.post(other, "ls", "?session=a").status == 403
    assert executor.http(other).request("DELETE", "/mcp?session=a").status == 403
    assert executor.bash(owner, "ls", "?session=a") == "mine"


def test_a_stateless_client_names_its_conversation_or_has_its_tokens(berth, executor):
    token = berth.new_token()
    executor.bash(token, "touch unnamed")
    executor.bash(token, "touch named", "?session=a%20b")
    assert executor.bash(token, "ls") == "unnamed"
    assert executor.bash(token, "ls", headers={"X-Omnia-Session-Id": "a b"}) == "named"
    assert executor.bash(berth.new_token(), "touch other; ls") == "other"

    for query in ("?session=", "?session=%zz", "?session=" + "x" * 257):
        assert executor.post(token, query=query).status == 400
    assert executor.post(token, "true", "?session=a", {"X-Omnia-Session-Id": "b"}).status == 400

    for path in ("/mcp", "/mcp?session=a%20b"):
        assert executor.http(token).request("DELETE", path).status == 200
        assert executor.http(token).request("DELETE", path).status == 404
    wait_for(lambda: len(berth.claims()) == 1, "both to be released")


def test_a_name_gives_no_way_into_a_session_of_the_service(berth, executor):
    berth.mcp(berth.acquire("private")).bash("touch secret")
    assert "secret" not in executor.bash(berth.new_token(), "ls", "?session=private")


def test_a_session_from_the_flag_is_shared_by_one_users_clients(berth):
    executor = Listener(berth, "--session", "kept")
    token = berth.new_token()
    Mcp(executor.http(token)).bash("touch f")
    assert executor.bash(token, "ls") == "f"
    assert executor.post(berth.new_token()).status == 403
    assert executor.post(token, query="?session=another").status == 400
    assert executor.http(token).request("DELETE", "/mcp").status == 403
    assert executor.end() == ""
    assert [claim["spec"]["session"] for claim in berth.claims()] == ["kept"]


def test_conversations_are_bounded(berth):
    executor = Listener(berth, "--max-conversations", "1")
    token = berth.new_token()
    executor.bash(token, query="?session=a")
    refused = executor.post(token, query="?session=b")
    assert (refused.status, refused.reason) == (503, "Overloaded")
    executor.http(token).request("DELETE", "/mcp?session=a")
    executor.bash(token, query="?session=b")
    executor.end()


def test_an_idle_conversation_expires_and_a_busy_one_does_not(berth):
    executor = Listener(berth, "--conversation-timeout", "1s")
    token = berth.new_token()
    Mcp(executor.http(token)).bash("touch f")
    assert executor.bash(token, "touch f; sleep 2; echo whole") == "whole"
    wait_for(lambda: not berth.claims(), "both to be released")
    assert [os.listdir(each) for each in synced(executor.end())] == [["f"], ["f"]]


def test_calls_in_flight_end_with_the_executor(berth):
    executor = Listener(berth)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(executor.post, berth.new_token(), "touch began; sleep 600")
        wait_for(lambda: list(berth.content.rglob("began")), "the command to begin")
        (folder,) = synced(executor.end())
        assert isinstance(call.exception(), ConnectionError)
    assert os.listdir(folder) == ["began"]

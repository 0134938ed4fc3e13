"""Input at each limit, and far past it, with the process under caps on memory and processor time.

tests/blackbox and tests/unit have the input that is just past each one.
"""

import contextlib
import http.client
import itertools
import json
import resource
import select
import subprocess

import pytest

from executor import Listener, runtime, talk
from forms import sized
from harness import resource as make_resource
from usage import MIB, cap_memory
from wire import DEADLINE, Response

DEEP = 100
KEY = {"runtime": "default", "session": "s", "handle": "codegen/default", "wait": False}
ACQUIRE = "POST /v1/sandboxes/acquire HTTP/1.1\r\n"
CHUNK = b"10000\r\n" + b" " * 0x10000 + b"\r\n"
CEDAR = dict.fromkeys(("principal", "action", "resource"), {"type": "Action", "id": "a"})


def capped(memory):
    """For a command. Work that is slow in the size of its input runs out of processor time."""
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    return {"preexec_fn": cap}


@pytest.fixture
def service(berth):
    berth.serve(**capped(resource.RLIM_INFINITY))
    berth.run("run", "true")  # So that its threads, whose stacks count, have started.
    cap_memory(berth.pid, 128 * MIB)
    return berth


def answer_to(server, start, endless=None):
    """Sends `start`, and then `endless` again and again until it is answered."""
    with server.connect() as sock:
        sock.sendall(start.encode())
        for sent in itertools.count(0, len(endless)) if endless else ():
            if select.select([sock], [], [], 0)[0]:
                break
            assert sent < 1024 * MIB, "it is not refused"
            try:
                sock.sendall(endless)
            except ConnectionError:  # It answered and hung up while this process waited its turn.
                break
        answer = http.client.HTTPResponse(sock)
        answer.begin()
        return Response(answer)


def nested(levels, opening="[", middle="", closing="]"):
    return opening * levels + middle + closing * levels


def test_requests_at_the_limits_are_served(service):
    body = json.dumps(KEY | {"session": "é" * 128}).encode().ljust(MIB)
    assert service.post("/v1/sandboxes/acquire", body).status in (200, 202)
    assert service.release("é" * 128)
    head = "GET /healthz HTTP/1.1\r\nPadding: ".ljust(65536 - 4, "x") + "\r\n\r\n"
    assert answer_to(service, head).status == 200
    call = '{"headers":{"X-Omnia-Tool-Registry":"default","X-Omnia-Tool-Name":"Bash"},"body":%s}'
    deepest = call % nested(DEEP - 1, '{"a":', "1", "}")
    assert service.post("/v1/decision", deepest.encode()).json["allow"]


def test_requests_far_past_the_limits_are_refused(service):
    executor, token = Listener(service, **capped(256 * MIB)), service.new_token()
    mcp = (f"POST /mcp HTTP/1.1\r\nAuthorization: Bearer {token}\r\n"
           "Content-Type: application/json\r\nAccept: application/json\r\n")
    for server, start, limit in [(service, ACQUIRE, "1 MiB"), (executor.http(None), mcp, "32 MiB"),
                                 (service, "POST /v1/resources HTTP/1.1\r\n", "16 MiB")]:
        for rest, endless, status, words in [
            (f"Content-Length: {1 << 50}\r\n\r\n", None, 413, limit),
            ("Transfer-Encoding: chunked\r\n\r\n", CHUNK, 413, limit),
            ("Long: ", b"x" * 65536, 431, "64 KiB"),
            ("", b"Many: x\r\n" * 8192, 431, "limit of"),
            ("Transfer-Encoding: chunked\r\n\r\n0\r\nTrailer: ", b"x" * 65536, 431, "64 KiB"),
            ("Transfer-Encoding: chunked\r\n\r\n1;extension=", b"x" * 65536, 431, "64 KiB"),
        ]:
            answer = answer_to(server, start + rest, endless)
            assert answer.status == status and words in answer.message, (start, rest)
        for opening, endless in [("GET /", b"x" * 65536), ("", b"\r\n" * 32768)]:
            assert "64 KiB" in answer_to(server, opening, endless).message
    executor.end()

    for path, body, words in [("/v1/sandboxes/acquire", b"[" * MIB, "limit of 100"),
                              ("/v1/resources", b'{"a":' * (3 * MIB), "limit of 100"),
                              ("/v1/sandboxes/acquire", KEY | {"session": "s" * 10**6}, "256")]:
        answer = service.post(path, body)
        assert answer.status == 400 and words in answer.message and len(answer.message) < 300
    assert service.claims() == []


def test_mcp_messages_at_the_limit_and_far_past_it(service):
    client = talk(service, **capped(384 * MIB))
    call = {"jsonrpc": "2.0", "id": "largest", "method": "tools/call",
            "params": {"name": "Write", "arguments": {"file_path": "f", "content": ""}}}
    size = 32 * MIB - 1024  # The sandbox has the same limit, and berth adds to what it passes on.
    call["params"]["arguments"]["content"] = "x" * size
    client.process.stdin.write(json.dumps(call).ljust(32 * MIB).encode() + b"\n")
    client.process.stdin.flush()
    assert not client.result("largest").is_error
    assert client.bash("wc -c < f; rm f").strip() == str(size)

    for piece, count, words in [(b"x", sized(64, 1024), "32 MiB"), (b"[", 31, "limit of 100")]:
        client.seen.clear()
        for _ in range(count):
            client.process.stdin.write(piece * MIB)
        client.process.stdin.write(b"\n")
        assert client.bash("echo on").strip() == "on"
        assert words in client.seen[0]["error"]["message"]
    client.end()


def evaluate(berth, language, requests):
    lines = "".join(json.dumps(each) + "\n" for each in requests)
    output = berth.run("policy", language, input=lines, **capped(128 * MIB)).stdout
    return [json.loads(line) for line in output.splitlines()]


def test_policies_nested_to_the_limit_and_far_past_it(service):
    def cedar(levels):
        when = nested(levels, "(", "true", ")")
        return f"permit(principal, action, resource) when {{ {when} }};"

    cel = [nested(levels, "(", "true", ")") for levels in (DEEP, 49_000, 500_000)]
    at, far, long = evaluate(service, "cel", [{"expr": each} for each in cel])
    assert at == {"value": True} and "limit of 100" in far["error"] and "limit" in long["error"]
    at, far = evaluate(service, "cedar", [CEDAR | {"policies": cedar(levels)}
                                          for levels in (DEEP, 490_000)])
    assert at == {"decision": "allow"} and "limit of 100" in far["error"]

    # The service compiles them on threads of its own, whose stacks must bear as much.
    def apply(cel_levels, cedar_levels):
        rule = {"name": "r", "deny": {"cel": nested(cel_levels, "(", "false", ")"), "message": "m"}}
        spec = {"selector": {"registry": "default"}, "rules": [rule], "cedar": cedar(cedar_levels)}
        return service.post("/v1/resources", {"items": [make_resource("ToolPolicy", "p", spec)]})

    assert apply(DEEP, DEEP).status == 200
    for refusal in (apply(4000, 1), apply(1, 30_000)):
        assert refusal.status == 400 and "limit of 100" in refusal.message


def test_resource_files_at_the_limit_and_far_past_it(service):
    def refusal(text):
        return service.fails("apply", "-f", "-", input=text, status=1, **capped(128 * MIB))

    largest = json.dumps(runtime("large")) + "\n---\n#"
    service.run("apply", "-f", "-", input=largest.ljust(16 * MIB, "#"), **capped(128 * MIB))
    assert service.get("/v1/resources/agentruntimes/large").status == 200

    laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}*a{n}]\n"
                                       for n in range(50))
    wide = f"a: &a {'x' * MIB}\nb: [{'*a, ' * 100_000}]\n"
    for text in (laughs, wide):
        assert "limit of 16 MiB" in refusal(text)
    for text in ("[" * (15 * MIB), "- " * (7 * MIB), '{"a":' * (3 * MIB), "{a: " * (3 * MIB)):
        assert "limit of 100" in refusal(text)

    with subprocess.Popen(["yes", "# more"], stdout=subprocess.PIPE) as endless:
        with contextlib.closing(endless.stdout):
            assert "limit of 16 MiB" in service.fails("apply", "-f", "-", stdin=endless.stdout,
                                                      **capped(128 * MIB))
        endless.wait(DEADLINE)

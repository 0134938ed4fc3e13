"""The HTTP API as the owner sees it on api.sock."""

import http.client
import re

import pytest

from delegation import GRANT_TYPE
from harness import HANDLE, resource, wait_for
from hosting import new_hosting  # noqa: F401 (a fixture)
from standins.daytona import Daytona
from wire import Response

KEY = {"runtime": "default", "session": "s", "handle": HANDLE}
JSON_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "integer": int,
              "number": (int, float), "null": type(None)}


def runtime(name, namespace=None, **sandbox):
    return resource("AgentRuntime", name, {"sandbox": sandbox}, namespace)


def send(berth, data):
    with berth.connect() as sock:
        sock.sendall(data)
        answer = http.client.HTTPResponse(sock)
        answer.begin()
        return Response(answer)


def metric(berth, name):
    found = re.search(rf"^{re.escape(name)} (\S+)$", berth.get("/metrics").text, re.M)
    return found and float(found[1])


def test_bad_requests_say_why_and_change_nothing(berth):
    for body, status, reason, part in [
        (b"", 400, "BadRequest", "JSON"),
        (b'{"runtime": "default",\n"runtime": "other"}', 400, "BadRequest", "line 2"),
        (b"[" * 101, 400, "BadRequest", "100"),
        ([], 400, "BadRequest", "object"),
        (KEY | {"sesion": "s"}, 400, "BadRequest", '"session"'),
        (KEY | {"wait": "yes"}, 400, "BadRequest", "wait"),
        (KEY | {"session": "s" * 257}, 400, "BadRequest", "256"),
        (KEY | {"handle": "codegen"}, 400, "BadRequest", "SANDBOX/INSTANCE"),
        (KEY | {"session": "s" * (1 << 20)}, 413, "TooLarge", "1 MiB"),
        (KEY | {"mount": {"role": "project"}}, 403, "MountNotGranted", "project"),
        (KEY | {"runtime": "absent"}, 404, "UnknownRuntime", "absent"),
        (KEY | {"handle": "absent/default"}, 404, "UnknownSandbox", "absent"),
    ]:
        answer = berth.post("/v1/sandboxes/acquire", body)
        assert (answer.status, answer.reason) == (status, reason)
        assert part in answer.message
    for verb in ("renew", "promote", "release", "logs"):
        answer = berth.sandboxes(verb)
        assert (answer.status, answer.reason) == (404, "UnknownClaim")
    assert berth.claims() == []


def test_spaces_in_a_key_keep_claims_apart(berth):
    keys = [("c", "codegen/a b"), ("b c", "codegen/a")]
    claims = [berth.acquire(*key)["claim"] for key in keys]
    assert claims[0] != claims[1]
    assert [berth.release(*key)["claim"] for key in keys] == claims


def test_what_is_not_a_route_is_told_apart_from_a_wrong_method(berth):
    for path in ("/", "/v1/sandboxes/", "/v1/resources/tokens", "/v1/resources/classes/%zz"):
        assert berth.get(path).reason == "NotFound"
    answer = berth.request("PUT", "/v1/resources/classes/codegen")
    assert (answer.status, answer.headers["Allow"]) == (405, "GET, DELETE")
    assert berth.request("HEAD", "/readyz").status == 200


def test_limits_are_enforced_before_the_rest_is_sent(berth):
    answer = send(berth, b"POST /v1/resources HTTP/1.1\r\nContent-Length: 16777217\r\n\r\n")
    assert answer.status == 413 and "16 MiB" in answer.message
    answer = send(berth, b"GET /healthz HTTP/1.1\r\nPadding: " + b"x" * 65536)
    assert answer.status == 431 and "64 KiB" in answer.message


def test_resources_are_applied_all_or_none(berth):
    def apply(*items):
        return berth.post("/v1/resources", {"items": items})

    def results(*items):
        return [each["result"] for each in apply(*items).json["items"]]

    refused = apply(runtime("a"), runtime("b", maxConcurent=1))
    assert refused.status == 400 and "/items/1" in refused.message
    assert "maxConcurrent" in refused.message
    assert berth.get("/v1/resources/agentruntimes/a").reason == "NotFound"
    assert apply(resource("Token", "forged", {})).status == 400

    assert results() == []
    assert results(runtime("a"), runtime("a", "team")) == ["created", "created"]
    changed = runtime("a", "team", maxConcurrent=1)
    assert results(runtime("a"), changed) == ["unchanged", "configured"]
    assert berth.get("/v1/sandboxes?runtime=a").json["items"][0]["name"] == "codegen"

    assert berth.request("DELETE", "/v1/resources/agentruntimes/a?namespce=team").status == 400
    assert berth.request("DELETE", "/v1/resources/agentruntimes/a").json["result"] == "deleted"
    assert berth.get("/v1/sandboxes?runtime=a").reason == "UnknownRuntime"
    kept = berth.get("/v1/resources/agentruntimes/a?namespace=team").json
    assert kept["spec"]["sandbox"]["maxConcurrent"] == 1


@pytest.mark.parametrize("count", [512, 1300])
def test_a_long_list_comes_whole(berth, count):
    names = [f"w{number:04}" for number in range(count - 1)]
    items = [resource("Workspace", name, {"contentClaimName": "c" * 60}) for name in names]
    assert berth.post("/v1/resources", {"items": items}).status == 200
    listed = berth.get("/v1/resources/workspaces").json["items"]
    assert [each["metadata"]["name"] for each in listed] == ["default", *names]


def test_a_waiting_caller_may_leave(berth):
    berth.apply(runtime("one", maxConcurrent=1))
    berth.acquire("first", runtime="one")
    wait_for(lambda: berth.json("actors", "uplink")["items"], "the proxy to open its link")
    open_before = metric(berth, "process_open_fds")
    with berth.connect() as sock:
        body = b'{"runtime": "one", "session": "second", "handle": "codegen/default"}'
        sock.sendall(b"POST /v1/sandboxes/acquire HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s"
                     % (len(body), body))
        wait_for(lambda: metric(berth, 'berth_claims{phase="Queued"}') == 1)
    wait_for(lambda: metric(berth, "process_open_fds") <= open_before)

    queued = berth.sandboxes("acquire", "second", runtime="one", wait=False)
    assert (queued.status, queued.json["phase"], queued.json["position"]) == (202, "Queued", 1)
    berth.release("first", runtime="one")
    assert berth.acquire("second", runtime="one")["claim"] == queued.json["claim"]


def test_metrics_count_requests_claims_and_actors(berth):
    berth.acquire()
    berth.sandboxes("acquire", runtime="absent")
    berth.get("/no/such/route")
    for name, value in {
        'berth_http_requests_total{route="/v1/sandboxes/acquire",status="200"}': 1,
        'berth_http_requests_total{route="/v1/sandboxes/acquire",status="404"}': 1,
        'berth_http_requests_total{route="none",status="404"}': 1,
        'berth_acquire_duration_seconds_bucket{le="120"}': 1,
        "berth_acquire_duration_seconds_count": 1,
        'berth_claims{phase="Bound"}': 1,
        'berth_claims{phase="Failed"}': 0,
        'berth_actors{kind="api"}': 1,
    }.items():
        assert metric(berth, name) == value, name
    assert metric(berth, "process_resident_memory_bytes") > 1 << 20


def test_metrics_name_nobody_since_any_token_may_read_them(berth):
    berth.listen()
    berth.apply(runtime("hushed"), runtime("hushed", "covert"))
    claim = berth.acquire("private", runtime="hushed")["claim"]
    berth.get(f"/v1/claims/{claim}/ports/mcp/healthz")
    berth.get("/v1/resources/agentruntimes/hushed?namespace=covert")
    text = berth.remote(berth.new_token()).get("/metrics").text
    assert 'berth_claims{phase="Bound"} 1' in text
    assert not re.search("hushed|covert|private|codegen", text)


def faults(document, schema, value, at="$"):
    """Where a value departs from a schema. Members that it does not describe count too."""
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].split("/")[-1]]
    if "oneOf" in schema:
        each = [faults(document, choice, value, at) for choice in schema["oneOf"]]
        return min(each, key=len)
    types = schema.get("type", list(JSON_TYPES))
    types = [types] if isinstance(types, str) else types
    if not isinstance(value, tuple(JSON_TYPES[name] for name in types)):
        return [f"{at} is not {types}"]
    if value not in schema.get("enum", [schema.get("const", value)]):
        return [f"{at} cannot be {value}"]
    found = [f"{at}.{name} is missing" for name in schema.get("required", []) if name not in value]
    for item in value if "items" in schema else []:
        found += faults(document, schema["items"], item, f"{at}[]")
    for name in value if "properties" in schema else []:
        known, member = schema["properties"].get(name), f"{at}.{name}"
        found += faults(document, known, value[name], member) if known else [f"{member} is unknown"]
    return found


def test_openapi_has_no_description_that_a_comma_cut_short(berth):
    """In YAML's flow style, what follows the comma becomes a member with no value."""
    assert not re.findall(r'"[^"]*": ?null', berth.get("/openapi.json").text)


def test_openapi_describes_what_each_route_takes_and_answers(new_hosting):  # noqa: F811
    hosting = new_hosting(Daytona).serve()
    hosting.delete("sandboxclasses", "codegen")
    berth = hosting.berth
    document = berth.get("/openapi.json").json
    assert document["openapi"].startswith("3.1")
    operations = {operation["operationId"]: (method.upper(), path, operation)
                  for path, methods in document["paths"].items()
                  for method, operation in methods.items()}

    def call(name, body=None, /, **parameters):
        method, path, operation = operations.pop(name)
        answer = berth.request(method, path.format(**parameters), body)
        content = operation["responses"][str(answer.status)].get("content")
        if body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            assert not faults(document, schema, body), name
        if content is None:
            assert answer.body == b""
            return None
        kind = answer.headers.get_content_type()
        value = answer.json if kind == "application/json" else answer.text
        assert not faults(document, content[kind]["schema"], value), name
        return value

    def upgrade(name, headers, **parameters):
        method, path, operation = operations.pop(name)
        lines = "".join(f"{key}: {value}\r\n" for key, value in headers.items())
        head = f"{method} {path.format(**parameters)} HTTP/1.1\r\nConnection: Upgrade\r\n{lines}"
        with berth.connect() as sock, sock.makefile("rb") as answer:
            sock.sendall(f"{head}\r\n".encode())
            assert answer.readline().split()[1].decode() in operation["responses"], name

    made = call("openSession", {"runtime": "default", "host_type": "managed",
                                "provider": "daytona"})
    upgrade("connectHost", {
        "Upgrade": "websocket", "Sec-WebSocket-Version": 13, "Sec-WebSocket-Key": "A" * 22 + "==",
        "X-Omnigent-Host-Token": hosting.network.tokens[0]})
    call("closeSession", session=made["session"])

    grant = call("acquire", KEY | {"timeoutSeconds": 60, "overrides": {"env": ["A=b"]}})
    berth.mcp(grant).bash("touch file; mkfifo skipped")
    call("getResource", plural="sandboxclaims", name=grant["claim"])
    upgrade("openChannel", {"Upgrade": "berth-channel"}, claim=grant["claim"])
    for name in [each for each in operations if each.startswith("relay")]:
        method, path, _ = operations.pop(name)
        answer = berth.request(method, path.format(claim=grant["claim"], port="mcp", path="mcp"))
        assert answer.json["jsonrpc"] == "2.0", name  # The sandbox's own refusal.
    call("rotateSecrets", KEY | {"overrides": {"env": ["A=b"]}})
    for name in ("renew", "logs", "refusals", "promote", "release"):
        call(name, KEY)
    call("applyResources", {"items": [runtime("a")]})
    call("decide", {"headers": {"X-Omnia-Tool-Name": "Bash"}, "body": {"command": "true"}})
    call("listResources", plural="agentruntimes")
    call("createToken", {"runtime": "a", "ttlSeconds": 60})
    call("revokeTokens", {"runtime": "a"})
    call("deleteResource", plural="agentruntimes", name="a")
    person = call("createUserToken", {"user": "u", "role": "owner", "runtime": "default"})["token"]
    call("exchangeToken", {"grant_type": GRANT_TYPE, "subject_token": person, "session": "s",
                           "runtime": "default"})
    for name in ("rotateKeys", "keys", "readAudit", "listSandboxes", "whoami", "health", "ready",
                 "metrics", "openapi", "stop"):
        call(name)
    assert berth.service.wait() == 0
    assert operations == {}

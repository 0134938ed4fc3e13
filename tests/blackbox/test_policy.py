"""ToolPolicy: applying one, POST /v1/decision, and the executor's asking before each call."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from delegation import Socket
from deployment import Split, condition
from executor import Listener, registry, sandbox, stateless_class, talk
from harness import ROOT, resource, wait_for

ALLOWED = {"allow": True, "deniedBy": "", "message": "", "mode": "", "wouldDeny": False,
           "injectedHeaders": {}}
MIB = 1 << 20


def policy(name="p", tools=(), namespace=None, **spec):
    selector = {"registry": "default", "tools": list(tools)}
    return resource("ToolPolicy", name, {"selector": selector} | spec, namespace)


def rule(cel, name="no", message="Not that."):
    return {"name": name, "deny": {"cel": cel, "message": message}}


def decide(caller, headers=None, **more):
    call = {"X-Omnia-Tool-Registry": "default", "X-Omnia-Tool-Name": "Bash"}
    return caller.post("/v1/decision", {"headers": call | (headers or {})} | more)


def records(berth, *fields):
    found = berth.json("audit", "--kind", "policy")["items"]
    return [tuple(each.get(field) for field in fields) for each in found]


def test_a_policy_is_in_force_from_its_apply_to_its_delete(berth):
    assert decide(berth).json == ALLOWED
    berth.apply(policy(rules=[rule("true")]))
    denied = {"allow": False, "deniedBy": "no", "message": "Not that.", "mode": "enforce",
              "wouldDeny": False, "injectedHeaders": None}
    assert decide(berth).json == denied
    berth.restart()
    assert decide(berth).json == denied
    berth.apply(policy(rules=[rule("true")], mode="audit"))
    assert decide(berth).json == denied | {"allow": True, "wouldDeny": True, "mode": "audit",
                                           "injectedHeaders": {}}
    berth.run("delete", "toolpolicy", "p")
    assert decide(berth).json == ALLOWED
    assert records(berth, "verdict", "policy")[-2:] == [("wouldDeny", "p"), ("allow", None)]


def test_a_bad_policy_is_refused_and_a_narrow_one_is_warned_of(berth):
    bad = policy(cedar='permit(principal, action, resource)\nwhen { context.a = "b" };')
    assert "ToolPolicy p: spec.cedar: line 2, column 18: " in berth.fails(
        "apply", "-f", "-", input=json.dumps(bad))
    assert berth.post("/v1/resources", {"items": [bad]}).status == 400
    assert berth.json("get", "policies")["items"] == []

    tools = ["agent_browser_open", "agent_browser_read", "agent_browser_tab_new"]
    berth.apply(policy("narrow", tools[:2]), policy("whole", tools))
    wait_for(lambda: all("status" in each for each in berth.json("get", "policies")["items"]))
    narrow, whole = berth.json("get", "policies")["items"]
    assert "but not agent_browser_tab_new;" in condition(narrow, "Warning")["message"]
    assert (condition(whole, "Compiled")["status"], condition(whole, "Warning")) == ("True", {})


def test_a_policy_is_warned_of_for_as_long_as_its_registry_is_missing(berth):
    def warning():
        return condition(berth.json("get", "policies")["items"][0], "Warning")

    berth.apply(resource("ToolPolicy", "p", {"selector": {"registry": "defualt"}}))
    assert wait_for(warning)["reason"] == "UnknownRegistry"
    assert "no ToolRegistry named defualt" in warning()["message"]
    berth.apply(resource("ToolRegistry", "defualt", registry(sandbox("codegen"))["spec"]))
    wait_for(lambda: not warning(), "the warning to go")

    berth.apply(resource("ToolPolicy", "p", {
        "selector": {"registry": "outside", "tools": ["agent_browser_open"]}}))
    assert wait_for(warning)["reason"] == "URLToolsNotSelected"
    assert "no ToolRegistry named outside" in warning()["message"]


def test_the_example_is_not_fooled_by_how_a_url_is_spelled(berth):
    berth.run("apply", "-f", ROOT / "docs/examples/policy.yaml")
    wanted = {"https://a.wiki.example:8443/x#y": "", "https://DOCS.example?q": "",
              "https://ADMIN.wiki.example": "cedar:no-admin",
              "https://admin.wiki.example./": "cedar",
              "https://\uff41dmin.wiki.example/": "plain-url",
              "https://ad\u00admin.wiki.example/": "plain-url",
              "https://docs.example\\@else.example/": "plain-url",
              "file://docs.example/etc/passwd": "plain-url"}
    tool = {"X-Omnia-Tool-Name": "agent_browser_open"}
    got = {url: decide(berth, tool, body={"url": url}).json["deniedBy"] for url in wanted}
    assert got == wanted


def test_the_route_has_the_brokers_errors(berth):
    def post(body, **options):
        answer = berth.request("POST", "/v1/decision", body, **options)
        return answer.status, answer.json

    fits = b'{"other": 123456789012345678901234, "body": {"a": "\\u0000"}}'.ljust(MIB)
    assert post(fits) == (200, ALLOWED)
    for body in (b"", b"{", b"[]", b'{"body": []}', b'{"headers": {"a": 1}}',
                 b'{"identity": {"claims": {"a": []}}}', fits + b" "):
        assert post(body) == (400, {"error": "malformed_request"})
    chunks = b"%x\r\n%s\r\n1\r\n \r\n0\r\n\r\n" % (MIB, fits)
    assert post(chunks, headers={"Transfer-Encoding": "chunked"})[0] == 400
    answer = berth.get("/v1/decision")
    assert (answer.status, answer.json) == (405, {"error": "method_not_allowed"})
    assert answer.headers["Allow"] == "POST"


def test_a_token_speaks_for_its_own_runtime_and_namespace_alone(idle_berth):
    berth = idle_berth
    berth.listen()
    berth.apply(resource("AgentRuntime", "coder", {"sandbox": {}}, "team"),
                policy(namespace="team",
                       cedar='permit(principal == Agent::"coder", action, resource);'),
                policy(rules=[rule("true")]))
    token = berth.post("/v1/tokens", {"runtime": "coder", "namespace": "team"}).json["token"]
    caller = berth.remote(token)
    own = {"X-Omnia-Agent-Name": "coder", "X-Omnia-Namespace": "team"}

    assert decide(caller).json == decide(caller, own).json == decide(berth, own).json == ALLOWED
    assert decide(berth).json["deniedBy"] == "no"
    assert decide(berth, {"X-Omnia-Namespace": "team"}).json["deniedBy"] == "cedar"
    for answer in (decide(caller, {"X-Omnia-Namespace": "default"}),
                   decide(caller, {"X-Omnia-Agent-Name": "default"}),
                   decide(caller, own, identity={"agent": "default"})):
        assert (answer.status, answer.reason) == (403, "Forbidden")


def test_a_denied_call_reaches_no_sandbox_and_the_model_is_told_why(berth):
    berth.apply(policy(tools=["Bash"], rules=[rule('body.command.contains("push")')]))
    client = talk(berth, "--session", "s")
    denied = client.call("Bash", command="touch push")
    assert denied.is_error and "Not that." in denied.text and "did not run" in denied.text
    assert berth.claims() == []
    assert "push" not in client.bash("ls; echo fine")

    padded = client.call("Bash", command="touch push #" + " " * MIB)
    assert padded.is_error and "past the limit of 1 MiB" in padded.text
    assert not client.call("Write", file_path="large", content="x" * MIB).is_error
    berth.apply(policy(rules=[rule("int(body.command) > 0")]))
    assert "could not be evaluated" in client.call("Bash", command="private words").text

    assert records(berth, "verdict", "tool", "reason") == [
        ("deny", "Bash", "no"), ("allow", "Bash", None), ("deny", "Bash", "arguments-too-large"),
        ("allow", "Write", None), ("deny", "Bash", "no")]
    assert set(records(berth, "namespace", "runtime", "session")) == {("default", "default", "s")}
    assert "private words" not in (berth.state / "audit.jsonl").read_text()


def test_headers_are_injected_and_a_renamed_tool_is_still_selected(berth):
    seen = " + '/' + ".join(f"headers['X-Omnia-{name}']" for name in (
        "Namespace", "Agent-Name", "Session-Id", "Tool-Registry", "Tool-Name", "Param-Region"))
    injected = [{"header": "X-Seen", "cel": seen},
                *({"header": name, "value": "7"} for name in
                  ("X-Fixed", "content-length", "Mcp-Name", "Authorization", "Host"))]
    berth.apply(stateless_class("other"), registry(sandbox("codegen"), sandbox("other")),
                policy("inject", ["headers"], headerInjection=injected),
                policy("deny", ["Bash"], rules=[rule("true")]))
    client = talk(berth, "--session", "s", "--sandbox", "codegen", "--sandbox", "other")

    answer = client.answer(client.begin("headers", region="north"))
    headers = answer["result"]["structuredContent"]
    assert headers["x-seen"] == "default/default/s/default/headers/north"
    assert [name for name, value in headers.items() if value == "7"] == ["x-fixed"]
    assert "Not that." in client.call("other_Bash").text


def test_the_identity_is_that_of_the_conversations_token(berth):
    said = "[identity.origin, identity.endUser, identity.agent, identity.workspace].join(' ')"
    berth.apply(policy(requiredClaims=[{"claim": "wrole", "message": "Sign in."}], rules=[
        rule(f"{said} == 'management-plane ann default default'", message="Not you, Ann.")]))
    listener = Listener(berth)
    ann = berth.new_token("default", "--user", "ann", "--role", "editor", "--session", "s")
    with Socket(listener.url, ann) as socket:
        assert socket.open("s") == {"type": "opened"}
        assert "Not you, Ann." in socket.call("Bash", command="true").text
    bearer = berth.new_token()
    assert "Sign in." in listener.bash(bearer)
    subject = berth.get("/v1/whoami", {"Authorization": f"Bearer {bearer}"}).json["subject"]
    assert records(berth, "user") == [("ann",), (subject,)]
    listener.end()


def test_anything_but_a_decision_is_a_denial(berth):
    answers, asked = [(503, b""), (200, b"<html>"), (200, b'{"allow": "yes"}'), None], []

    class Service(BaseHTTPRequestHandler):
        """Lists the sandboxes as the real one does, and then gives each of those answers."""

        def answer(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.answer(200, berth.get(self.path).body)

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            asked.append(self.path)
            if answer := answers[len(asked) - 1]:
                self.answer(*answer)

    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        env = {"BERTH_URL": f"http://127.0.0.1:{server.server_port}", "BERTH_TOKEN": "any"}
        client = talk(berth, "--runtime", "default", "--session", "s", env=env)
        results = [client.call("Bash", command="true") for _ in answers]
        server.shutdown()
    assert all(each.is_error and "PolicyUnreachable" in each.text for each in results), results
    assert asked == ["/v1/decision"] * len(answers)


def test_the_api_of_another_process_decides_too(idle_berth):
    with contextlib.closing(Split(idle_berth)) as split:
        split.apply(policy(rules=[rule("size(body.text) > 3")]))
        assert decide(split.api, body={"text": "\0"}).json == ALLOWED
        assert decide(split.api, body={"text": "x" * (MIB - 200)}).json["deniedBy"] == "no"
        assert split.api.post("/v1/decision", b"{").json == {"error": "malformed_request"}
        split.crash_role("reconciler")
        assert decide(split.api, body={"text": "long"}).json["deniedBy"] == "no"

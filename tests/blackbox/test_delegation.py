"""The mint and mounts, with tokens from an independent JWT library."""

import base64
import hashlib
import http.server
import itertools
import json
import threading
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
import websocket

from delegation import (GRANT_TYPE, PROJECT_ROLE, SANDBOX_API, Dashboard, Socket, exchange, minted,
                        project)
from executor import Listener, call_line, registry, sandbox
from harness import HANDLE, resource, wait_for

ROTATE = "/v1/delegation/rotate"


@pytest.fixture(scope="module")
def dashboard():
    return Dashboard()


@pytest.fixture
def lender(idle_berth, dashboard):
    """A service that trusts the dashboard, and whose sandbox has mount roles."""
    (idle_berth.scratch / "jwks.json").write_text(json.dumps(dashboard.jwks))
    idle_berth.serve("--jwks", "jwks.json")
    roles = [PROJECT_ROLE, {"name": "any", "path": "{a}/{b}", "minRole": "viewer"}]
    idle_berth.apply(registry(sandbox("codegen", mountRoles=roles)),
                     resource("AgentRuntime", "other", {"sandbox": {}}))
    (idle_berth.content / "default/default/projects/x").mkdir(parents=True)
    return idle_berth


def acquire(berth, token, mount, session="s"):
    body = {"runtime": "default", "session": session, "handle": HANDLE, "mount": mount}
    headers = {"X-Omnia-Delegation": token} if token else {}
    return berth.post("/v1/sandboxes/acquire", body, headers)


def verified(berth, token, audience):
    keys = jwt.PyJWKSet.from_dict(berth.get("/.well-known/jwks.json").json).keys
    (key,) = [each for each in keys if each.key_id == jwt.get_unverified_header(token)["kid"]]
    return jwt.decode(token, key.key, ["RS256"], audience=audience)


def test_each_step_is_bound_and_outlives_no_parent(lender, dashboard):
    parent = dashboard.claims(exp=int(time.time()) + 100)
    form = {"grant_type": GRANT_TYPE, "subject_token": dashboard.token(**parent), "scope": "any",
            "runtime": "default", "session": "a b&é"}
    first = lender.post("/v1/delegation/token", urllib.parse.urlencode(form).encode(),
                        {"Content-Type": "application/x-www-form-urlencoded"})
    assert first.headers["Cache-Control"] == "no-store" and first.json["token_type"] == "Bearer"
    session = first.json["access_token"]
    delegation = minted(lender, session, "a b&é")

    for token, audience in ((session, "omnia/session"), (delegation, SANDBOX_API)):
        claims = verified(lender, token, audience)
        assert (claims["sid"], claims["act"], claims["exp"]) == (
            "a b&é", {"sub": "default"}, parent["exp"])
        assert (claims["sub"], claims["workspace"], claims["wrole"]) == (
            "alice", "default", "editor")

    (key,) = lender.get("/.well-known/jwks.json").json["keys"]
    members = json.dumps({name: key[name] for name in ("e", "kty", "n")}, separators=(",", ":"))
    digest = base64.urlsafe_b64encode(hashlib.sha256(members.encode()).digest())
    assert key["kid"] == digest.decode().rstrip("=") and "d" not in key

    for unproven in ({"obo": None}, {"obo": ""}, {"workspace": None}, {"wrole": "admin"}):
        token = minted(lender, dashboard.token(**unproven), audience=SANDBOX_API)
        assert "wrole" not in verified(lender, token, SANDBOX_API)


def test_the_audit_log_says_whose_sandbox_it_was(lender, dashboard):
    run = ["run", "--session", "s", "--allow", "a.test", "sh", "-c", "! curl -s https://no.test"]
    lender.run(*run)
    token = minted(lender, dashboard.token(), audience=SANDBOX_API)
    assert acquire(lender, token, None).status == 200
    lender.run(*run)
    lender.release()
    users = {kind: [each.get("user") for each in lender.json("audit", "--kind", kind)["items"]]
             for kind in ("egress", "claim")}
    assert users == {"egress": [None, "alice"], "claim": [None, None, "alice", "alice"]}


def test_the_mint_refuses_with_the_reason(lender, dashboard):
    session = minted(lender, dashboard.token())
    header = {"kid": dashboard.kid}
    now = int(time.time())
    cases = [
        (dashboard.token(exp=now - 1), {}, "expired at"),
        (dashboard.token(exp=None), {}, 'no "exp"'),
        (dashboard.token(nbf=now + 3600), {}, "not valid yet"),
        (dashboard.token(aud="else"), {}, 'audience "else"'),
        (dashboard.token(origin="oidc"), {}, 'origin "oidc"'),
        (dashboard.token(agent="other"), {}, 'agent "other"'),
        (dashboard.token(workspace="else"), {}, 'workspace "else"'),
        (dashboard.token(obo=None, sub=None), {}, "names nobody"),
        (dashboard.token(**jwt.decode(session, options={"verify_signature": False})), {},
         "key that berth does not know"),
        (Dashboard().token(), {}, "wrong signature"),
        (jwt.encode(dashboard.claims(), None, "none", header), {}, "not signed with RS256"),
        (jwt.encode(dashboard.claims(), "secret", "HS256", header), {}, "not signed with RS256"),
        (jwt.encode(dashboard.claims(), dashboard.key, "RS256"), {}, '"kid"'),
        ("nonsense", {}, "not a JWT"),
        (session, {"session": "t"}, 'conversation "s"'),
        (session, {"runtime": "other"}, 'agent "default"'),
        (minted(lender, session), {}, f'audience "{SANDBOX_API}"'),
    ]
    for token, more, why in cases:
        response = exchange(lender, token, **more)
        assert (response.status, response.reason) == (401, "Unauthenticated"), why
        assert why in response.message and token not in response.message

    for more in ({"grant_type": "password"}, {"audience": "else"}, {"session": ""}):
        assert exchange(lender, session, **more).reason == "BadRequest"
    assert exchange(lender, session, runtime="absent").reason == "UnknownRuntime"


def test_a_bad_token_or_mount_is_refused_and_makes_no_claim(lender, dashboard, tmp_path):
    def token(session="s", runtime="default", **claims):
        subject = dashboard.token(agent=runtime, **claims)
        return minted(lender, subject, session, runtime, audience=SANDBOX_API)

    def at(a, b):
        return {"role": "any", "params": {"a": a, "b": b}}

    lender.apply(resource("Workspace", "else", {}),
                 resource("AgentRuntime", "default", {"workspaceRef": {"name": "else"}}))
    elsewhere = token(workspace="else")
    lender.apply(resource("AgentRuntime", "default", {"sandbox": {}}))

    content = lender.content / "default/default"
    (content / "sandboxes").mkdir()
    (content / "projects/file").touch()
    for name, target in {"out": tmp_path, "up": "../..", "top": "..", "own": "../sandboxes",
                         "dangling": "../absent", "loop": "loop"}.items():
        (content / "projects" / name).symlink_to(target)

    def short_lived():
        subject = dashboard.token(exp=int(time.time()) + 2)
        return exchange(lender, subject, audience=SANDBOX_API).json.get("access_token")

    good, brief = token(), wait_for(short_lived)
    claims = verified(lender, good, SANDBOX_API)
    header = {"kid": jwt.get_unverified_header(good)["kid"]}
    cases = [
        (None, project(), "no delegation token"),
        (token("t"), project(), 'conversation "t"'),
        (token(runtime="other"), project(), 'agent "other"'),
        (elsewhere, project(), "not for the Workspace default"),
        (minted(lender, dashboard.token()), project(), 'audience "omnia/session"'),
        (token(wrole="viewer"), project(), "at least the role editor"),
        (token(wrole=None), at("projects", "x"), "alice has none"),
        (token(obo=None), project(), "verified user"),
        (jwt.encode(claims, None, "none", header), project(), "not signed with RS256"),
        (jwt.encode(claims, dashboard.key, "RS256", header), project(), "wrong signature"),
        (dashboard.token(**claims), project(), "key that berth does not know"),
        (good, {"role": "absent"}, 'no mount role "absent"'),
        (good, {"role": "project"}, 'needs the parameter "project"'),
        *((good, project(name), "one plain name") for name in ("..", "../x", "/etc", "", "a\n")),
        *((good, at(name, "x"), "berth's own") for name in ("sandboxes", "Sessions", ".berth")),
        (good, project("own"), "berth's own"),
        *((good, project(name), "does not lead to a directory inside")
          for name in ("out", "up", "top", "dangling", "loop", "file")),
    ]
    for given, mount, why in cases:
        response = acquire(lender, given, mount)
        assert (response.status, response.reason) == (403, "MountNotGranted"), why
        assert why in response.message
    wait_for(lambda: "expired at" in acquire(lender, brief, project("..")).message, "its expiry")
    assert "expired at" in acquire(lender, brief, project()).message

    assert lender.claims() == [] and list(tmp_path.iterdir()) == []
    records = lender.json("audit", "--kind", "mount")["items"]
    assert len(records) > len(cases) and {each["verdict"] for each in records} == {"deny"}


def test_a_mount_is_recorded_and_authorised_anew(lender):
    def token(role="editor", session="s"):
        return lender.run("token", "--user", "alice", "--role", role, "--runtime", "default",
                          "--session", session, "--delegation").stdout.strip()

    projects = lender.content / "default/default/projects"
    (projects / "alias").symlink_to("x")
    editor = token()
    grant = acquire(lender, editor, project("alias")).json
    lender.mcp(grant).bash("echo kept > note")
    (claim,) = lender.claims()
    assert claim["spec"]["mount"]["directory"] == "projects/x"

    assert acquire(lender, editor, project("y")).reason == "MountConflict"
    for given, mount in ((None, None), (None, project("alias")), (token("viewer"), None)):
        assert acquire(lender, given, mount).reason == "MountNotGranted"
    lender.acquire("scratch")
    assert acquire(lender, "nonsense", None, "scratch").status == 200
    assert acquire(lender, token(session="scratch"), project(), "scratch").status == 409

    lender.apply(registry(sandbox("codegen", mountRoles=[PROJECT_ROLE | {"path": "b/{project}"}])))
    lender.restart()
    for mount in (project("alias"), None):
        assert lender.mcp(acquire(lender, editor, mount).json).bash("cat note") == "kept\n"
    assert lender.promote()["syncedTo"] is None and lender.release()["syncedTo"] is None
    assert [each.name for each in (projects / "x").iterdir()] == ["note"]

    lender.run("token", "--rotate-keys")
    assert acquire(lender, editor, project("new")).status == 200
    assert (lender.content / "default/default/b/new").is_dir()
    lender.run("token", "--rotate-keys")
    assert "does not know" in acquire(lender, editor, project("new")).message


def test_two_rotations_at_once_push_out_two_keys(berth):
    def key_ids(answer):
        return {key["kid"] for key in answer.json["keys"]}

    first = key_ids(berth.get("/.well-known/jwks.json"))
    with ThreadPoolExecutor() as pool:
        assert {each.status for each in pool.map(berth.post, [ROTATE] * 2, [{}] * 2)} == {200}
    last = key_ids(berth.get("/.well-known/jwks.json"))
    assert (len(first), len(last)) == (1, 2) and not first & last


def test_a_link_in_place_of_a_recorded_directory_is_not_followed(lender, dashboard, tmp_path):
    token = minted(lender, dashboard.token(), audience=SANDBOX_API)
    assert acquire(lender, token, project()).status == 200
    projects = lender.content / "default/default/projects"
    (tmp_path / "x").mkdir()
    projects.rename(projects.with_name("former"))
    projects.symlink_to(tmp_path)
    lender.restart()
    assert acquire(lender, token, project()).reason == "ClaimFailed"


def test_a_dashboards_keys_are_cached_and_fetched_again_for_a_new_one(idle_berth, dashboard):
    served, fetches = [dashboard], []

    class Keys(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            fetches.append(self.path)
            self.send_response(200 if served else 500)
            self.end_headers()
            self.wfile.write(json.dumps(served[0].jwks if served else {}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Keys) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        idle_berth.serve("--jwks", f"http://127.0.0.1:{server.server_port}/keys",
                         env={"no_proxy": "*"})
        for _ in range(3):
            minted(idle_berth, dashboard.token())
        assert fetches == ["/keys"]

        served[0] = successor = Dashboard("dashboard-2")
        minted(idle_berth, successor.token())
        served.clear()
        response = exchange(idle_berth, dashboard.token())
        assert response.status == 503 and "answered 500" in response.message
        minted(idle_berth, successor.token())
        server.shutdown()


def test_a_key_file_that_cannot_be_used_is_refused_at_the_start(idle_berth):
    (idle_berth.scratch / "empty.json").write_text('{"keys": []}')
    assert "no RS256 key" in idle_berth.fails("serve", "--jwks", "empty.json")
    assert "No such file" in idle_berth.fails("serve", "--jwks", "absent.json")


def test_a_session_on_a_websocket_belongs_to_its_first_user(lender, dashboard):
    lender.apply(registry(sandbox("codegen", mountRoles=[PROJECT_ROLE], allocation="eager")))
    listener = Listener(lender)

    def refusal(token, *args, **more):
        with Socket(listener.url, token) as socket:
            answer = socket.open(*args, **more)
            assert answer["type"] == "refused" and socket.close_code() == 1008
            return answer["reason"]

    assert refusal(dashboard.token(exp=1), "s", project()) == "Unauthenticated"
    assert refusal(dashboard.token(obo="bob", wrole="viewer"), "s", project()) == "MountNotGranted"
    assert refusal(dashboard.token(), "s", project(), sandbox="absent") == "UnknownSandbox"
    assert refusal(dashboard.token(), "") == "BadRequest"
    assert refusal(lender.new_token(), "s", project()) == "MountNotGranted"
    with pytest.raises(websocket.WebSocketBadStatusException, match="401"):
        Socket(listener.url, "nonsense")
    assert listener.http(dashboard.token()).get("/ws").status == 400
    assert lender.claims() == []

    with Socket(listener.url, dashboard.token()) as socket:
        assert socket.open("s", project()) == {"type": "opened"}
        assert not socket.call("Write", file_path="big", content="é" * 100_000).is_error
        socket.raw.ping("there?")
        assert socket.raw.recv_frame().data == b"there?"
    assert refusal(dashboard.token(obo="bob"), "s", project()) == "Forbidden"
    assert refusal(dashboard.token(), "s", project("y")) == "MountConflict"

    with Socket(listener.url, dashboard.token()) as socket:
        assert socket.open("s") == {"type": "opened"}
        assert socket.bash("wc -c < big") == "200000"
        socket.raw.sock.sendall(b"\x81\xff" + (33 << 20).to_bytes(8, "big") + b"mask")
        assert socket.close_code() == 1009
    with Socket(listener.url, dashboard.token()):
        listener.end()
    assert [each["spec"]["session"] for each in lender.claims()] == ["s"]


def test_a_declared_sandbox_is_not_waited_for_and_its_mount_is_on_record(lender, dashboard):
    lender.apply(resource("AgentRuntime", "default", {"sandbox": {"maxConcurrent": 1}}))
    lender.acquire("holder")
    listener = Listener(lender)
    with Socket(listener.url, dashboard.token()) as socket:
        assert socket.open("s", project()) == {"type": "opened"}
    listener.end()
    (claim,) = [each for each in lender.claims() if each["spec"]["session"] == "s"]
    assert claim["status"]["phase"] == "Queued"
    (record,) = lender.json("audit", "--kind", "mount")["items"]
    assert record.items() >= {
        "verdict": "allow", "runtime": "default", "session": "s", "user": "alice",
        "claim": claim["metadata"]["name"], "role": "project", "path": "projects/x"}.items()


def test_a_websocket_ends_with_its_token(lender, dashboard):
    listener = Listener(lender)
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}

    def assert_dismissed(socket):
        socket.raw.send(call_line(2, "Bash", command="true"))
        assert socket.close_code() == 1008

    with Socket(listener.url, lender.new_token()) as socket:
        assert socket.open("revoked") == {"type": "opened"}
        for number in range(20):
            socket.raw.send(json.dumps(ping | {"id": number}))
        assert [json.loads(socket.raw.recv())["id"] for _ in range(20)] == list(range(20))
        lender.restart()
        assert socket.ask(ping)["result"] == {}
        lender.run("token", "--runtime", "default", "--revoke")
        assert_dismissed(socket)

    def opens_and_expires():
        expiry = int(time.time()) + next(lives)
        with Socket(listener.url, dashboard.token(exp=expiry)) as socket:
            if socket.open("expired") != {"type": "opened"}:
                return False
            wait_for(lambda: time.time() > expiry + 0.1, "its expiry")
            assert_dismissed(socket)
        return True

    lives = itertools.count(1)
    wait_for(opens_and_expires, "a token that lasts until the session is open")
    assert lender.claims() == []
    listener.end()

"""The TCP listener: tokens, and TLS."""

import json
import sqlite3
import subprocess

import pytest

from harness import HANDLE, need_program, resource, wait_for


@pytest.fixture
def served(idle_berth):
    idle_berth.listen()
    return idle_berth


def mint(berth, runtime="default", **more):
    answer = berth.post("/v1/tokens", {"runtime": runtime} | more)
    assert answer.status == 201
    return berth.remote(answer.json["token"])


def test_only_the_health_checks_and_the_keys_need_no_token(served):
    mint(served)
    paths = served.get("/openapi.json").json["paths"]
    for caller in (served.remote(None), served.remote("berth_" + "0" * 64)):
        for path, methods in (paths | {"/absent": ["get"]}).items():
            for method in methods:
                answer = caller.request(method.upper(), path.replace("{", "").replace("}", ""))
                if path in ("/healthz", "/readyz", "/.well-known/jwks.json"):
                    assert answer.status == 200
                else:
                    assert (answer.status, answer.reason) == (401, "Unauthenticated")
                    assert answer.headers["WWW-Authenticate"] == "Bearer"


def test_a_token_is_good_for_its_own_runtime_alone(served):
    served.apply(resource("AgentRuntime", "other", {"sandbox": {}}),
                 resource("AgentRuntime", "default", {"sandbox": {}}, "team"))
    caller = mint(served)
    for answer in [
        *(caller.sandboxes(verb, **elsewhere)
          for verb in ("acquire", "renew", "promote", "release", "logs")
          for elsewhere in ({"runtime": "other"}, {"namespace": "team"})),
        caller.get("/v1/sandboxes?runtime=other"),
        caller.get("/v1/sandboxes?runtime=default&namespace=team"),
        caller.sandboxes("acquire", overrides={"dir": str(served.scratch)}),
        caller.get("/v1/resources/sandboxclaims"),
        caller.get("/v1/resources/agentruntimes/default"),
        caller.request("DELETE", "/v1/resources/agentruntimes/other"),
        caller.post("/v1/resources", {"items": []}),
        caller.post("/v1/tokens", {"runtime": "default"}),
        caller.post("/v1/tokens/revoke", {"runtime": "other"}),
        caller.post("/v1/stop"),
    ]:
        assert (answer.status, answer.reason) == (403, "Forbidden")
    assert served.claims() == []

    identity = mint(served, namespace="team").get("/v1/whoami").json
    assert (identity["runtime"], identity["namespace"]) == ("default", "team")
    assert identity["subject"] != caller.get("/v1/whoami").json["subject"]


def test_a_token_outlasts_a_crash_and_is_not_on_disk(served):
    token = mint(served).token
    served.restart()
    assert served.remote(token).get("/v1/whoami").status == 200
    for file in served.state.iterdir():
        assert not file.is_file() or token.removeprefix("berth_").encode() not in file.read_bytes()


def test_tokens_end_by_revocation_or_with_their_runtime(served):
    other = resource("AgentRuntime", "other", {"sandbox": {}})
    served.apply(other)
    first, second, others = mint(served), mint(served), mint(served, "other")
    assert served.post("/v1/tokens/revoke", {"runtime": "default"}).json == {"revoked": 2}
    assert [each.get("/v1/whoami").status for each in (first, second, others)] == [401, 401, 200]
    assert served.post("/v1/tokens/revoke", {"runtime": "default"}).json == {"revoked": 0}

    served.run("delete", "runtime", "other")
    served.apply(other)
    assert others.get("/v1/whoami").status == 401


def test_an_expired_token_is_refused_and_cleaned_out(served):
    def stored():
        database = sqlite3.connect(f"file:{served.state}/store.db?mode=ro", uri=True)
        try:
            return database.execute("SELECT count(*) FROM objects WHERE kind='Token'").fetchone()[0]
        finally:
            database.close()

    lasting, brief = mint(served), mint(served, ttlSeconds=0.2)
    wait_for(lambda: brief.get("/v1/whoami").status == 401)
    wait_for(lambda: stored() == 1)
    assert lasting.get("/v1/whoami").status == 200


def test_a_token_needs_a_runtime_and_a_sane_life(served):
    for body, reason in [
        ({"runtime": "absent"}, "UnknownRuntime"),
        ({}, "BadRequest"),
        *(({"runtime": "default", "ttlSeconds": ttl}, "BadRequest")
          for ttl in (0, -1, 1e300, "1h")),
    ]:
        assert served.post("/v1/tokens", body).reason == reason


def test_curl_works_over_tls(idle_berth, certificate):
    url = idle_berth.listen(certificate)
    authorization = f"Authorization: Bearer {mint(idle_berth).token}"

    def curl(*args):
        command = [need_program("curl"), "-q", "-sS", "--noproxy", "*", "-H", authorization, *args]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    def post(address, body):
        done = curl("--cacert", certificate.cert, "-H", "Content-Type: application/json",
                    "-H", "Accept: application/json, text/event-stream",
                    "-H", "Expect: 100-continue", "-d", json.dumps(body), address)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert curl(f"{url}/healthz").returncode == 60  # Nothing vouches for the certificate.
    assert curl(url.replace("https:", "http:") + "/healthz").returncode != 0

    named = url.replace("127.0.0.1", "localhost")
    key = {"runtime": "default", "session": "s", "handle": HANDLE}
    grant = json.loads(post(f"{named}/v1/sandboxes/acquire", key))
    address = grant["addresses"][0]["address"]
    assert address == f"{named}/v1/claims/{grant['claim']}/ports/mcp"
    hello = {"protocolVersion": "2025-06-18", "capabilities": {},
             "clientInfo": {"name": "curl", "version": "0"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    assert "serverInfo" in post(f"{address}/mcp", message)

"""The executor in front of other people's MCP servers, well made and not."""

import json
import os

import pytest

from executor import (CLIENTS, need_clients, registry, sandbox, server_class, stateless_class, talk,
                      workspace)
from harness import need_program, wait_for


@pytest.fixture
def stateless(berth):
    berth.apply(stateless_class("other"), registry(sandbox("other"), sandbox("codegen")))
    return berth


def official_class(shown):
    """A class that runs tests/clients/server.mjs, from the folder `shown`."""
    need_clients()
    return server_class("other", os.path.realpath(need_program("node")), f"{shown}/server.mjs")


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
def test_a_server_made_with_the_official_sdk(berth, transport):
    server = official_class(CLIENTS)
    berth.apply(server, registry(sandbox("other", mcp_config={"transport": transport})))
    client = talk(berth, "--ro", CLIENTS, "--ro", server["spec"]["command"][0])
    assert client.tools() == ["echo", "binary", "crash", "linger"]
    assert client.call("echo", words="héllo").text == "héllo"
    assert client.call("binary").text == "a\ufffd\ufffd"

    lingering = client.begin("linger")
    report = client.progress(lingering, "lingering")
    assert (report["progress"], report["total"]) == (5, 9)
    client.cancel(lingering)
    wait_for((workspace(berth) / "cancelled").exists, "the cancellation to arrive")

    # The server that takes its place knows nothing of the executor's MCP session.
    assert "may have run" in client.call("crash").text
    wait_for(lambda: client.call("echo", words="again").text == "again", "the new server")
    client.end()


def test_the_older_transport_works_through_the_relay(idle_berth):
    idle_berth.listen()
    idle_berth.apply(registry(sandbox("codegen", mcp_config={"transport": "sse"})))
    client = talk(idle_berth, env=idle_berth.remote_env(idle_berth.new_token()))
    assert client.bash("echo relayed").strip() == "relayed"
    client.end()


def test_a_stateless_server_gets_its_headers_and_never_the_token(stateless):
    stateless.listen()
    token = stateless.new_token()
    client = talk(stateless, env=stateless.remote_env(token))
    seen = client.call("headers", region="zürich").json["structuredContent"]
    assert seen["mcp-protocol-version"] == "2026-07-28"
    assert (seen["mcp-method"], seen["mcp-name"]) == ("tools/call", "headers")
    assert seen["mcp-param-region"] == "=?base64?esO8cmljaA==?="
    assert token not in json.dumps(seen)


def test_a_server_that_misbehaves_gets_tool_errors_and_no_call_twice(stateless):
    causes = {"garbage": "not MCP", "hang_up": "may have run", "huge": "TooLarge",
              "wrong_id": "short of an answer", "ask": "more input", "teapot": "short and stout",
              "refuse": "out of order"}
    client = talk(stateless)
    for tool, cause in causes.items():
        result = client.call(tool)
        assert result.is_error and cause in result.text, tool
    assert client.call("flood").text == "dry"
    assert (workspace(stateless) / "calls").read_text().split() == [*causes, "flood"]
    assert "no_schema" not in client.tools()
    assert "left out: its inputSchema" in client.end()


def test_an_endless_list_is_refused(berth):
    berth.apply(stateless_class("other", "endless"), registry(sandbox("other")))
    client = talk(berth)
    assert "100 pages" in client.answer(client.send("tools/list"))["error"]["message"]


def test_a_later_sandbox_cannot_take_over_a_name(stateless):
    client = talk(stateless, "--sandbox", "codegen", "--sandbox", "other")
    assert client.bash("echo real").strip() == "real"
    assert [claim["spec"]["handle"] for claim in stateless.claims()] == ["codegen/default"]
    assert client.call("other_Bash").text == "the other Bash"


def test_listing_claims_one_sandbox_for_each_revision(stateless):
    clients = [talk(stateless) for _ in range(3)]
    listings = [(client, client.send("tools/list")) for client in clients]
    for client, sent in listings:
        assert client.answer(sent)["result"]["tools"][0]["name"] == "headers"
    assert len(stateless.claims()) == 1

    stateless.apply(stateless_class("other", "changed"))
    for _ in range(2):
        assert "headers" in talk(stateless).tools()
    assert len(stateless.claims()) == 2


def test_a_sandbox_of_an_old_revision_does_not_speak_for_the_new(stateless):
    stateless.acquire("old", "other/default")
    stateless.apply(stateless_class("other", "endless"))
    assert "headers" in talk(stateless, "--session", "old").tools()
    client = talk(stateless)
    assert "error" in client.answer(client.send("tools/list"))


def test_a_damaged_cache_is_mended_and_a_newer_one_left_alone(stateless):
    def list_once():
        client = talk(stateless)
        assert "headers" in client.tools()
        return client.end()

    list_once()
    (entry,) = (stateless.state / "tools").iterdir()
    whole = entry.read_text()
    entry.write_text(whole[:50])
    list_once()
    assert entry.read_text() == whole

    entry.write_text('{"version": 2}')
    assert "written by a newer berth" in list_once()
    assert entry.read_text() == '{"version": 2}'

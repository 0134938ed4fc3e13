"""The official MCP clients, unmodified, against the executor and against a sandbox itself."""

import pytest

from executor import CODEGEN_TOOLS, Listener, OfficialClient, need_clients, synced, workspace
from harness import BERTH, need_program, wait_for

V1 = {"major": 1}
V2 = {"major": 2}
V2_STATELESS = {"major": 2, "stateless": True}


def cases(*transports):
    clients = {"v1": V1, "v2": V2, "v2-stateless": V2_STATELESS}
    return pytest.mark.parametrize("config", [
        pytest.param(client | {"transport": transport}, id=f"{name}-{transport}")
        for transport in transports for name, client in clients.items()
        if not (transport == "sse" and client is V2_STATELESS)])  # That revision has no HTTP+SSE.


def connect(berth, config, base=None, token=None):
    need_clients()
    path = "/sse" if config["transport"] == "sse" else "/mcp"
    command = {"command": str(BERTH), "args": ["mcp"]}
    place = {"url": base + path, "token": token} if base else command
    return OfficialClient(need_program("node"), config | place, berth.environment())


def work(berth, client, config):
    if config["major"] == 2:
        revision = client.answer(client.send("client/describe"))["result"]["revision"]
        assert revision == ("2026-07-28" if config.get("stateless") else "2025-11-25")
    assert client.tools() == CODEGEN_TOOLS

    assert not client.call("Write", file_path="note.txt", content="héllo\n").is_error
    assert client.bash("cat note.txt").strip() == "héllo"
    assert client.call("Read", file_path="absent.txt").is_error
    assert client.answer(client.begin("Absent"))["error"]["code"] == -32602

    # The command holds a lock until it is ended.
    running = client.begin("Bash", command="exec 9>lock; flock 9; touch began; sleep 600")
    wait_for((workspace(berth) / "began").exists, "the command to begin")
    assert client.progress(running)["progress"] >= 0
    client.cancel(running)
    assert "error" in client.answer(running)
    assert client.bash("flock lock echo ended").strip() == "ended"


@cases("stdio")
def test_over_stdio(berth, config):
    with connect(berth, config) as client:
        work(berth, client, config)
        client.end()
    wait_for(lambda: not berth.claims(), "the claim to be released")
    (note,) = berth.content.glob("default/default/results/*/note.txt")
    assert note.read_text() == "héllo\n"


@cases("http", "sse")
def test_over_http(berth, config):
    executor = Listener(berth)
    with connect(berth, config, executor.url, berth.new_token()) as client:
        work(berth, client, config)
        client.end()
    if not config.get("stateless"):
        wait_for(lambda: not berth.claims(), "the claim to be released")
    (folder,) = synced(executor.end())
    assert (folder / "note.txt").read_text() == "héllo\n"


@cases("http", "sse")
def test_straight_at_a_sandbox_through_the_relay(idle_berth, config):
    idle_berth.listen()
    token = idle_berth.new_token()
    (port,) = idle_berth.remote(token).acquire()["addresses"]
    with connect(idle_berth, config, port["address"], token) as client:
        work(idle_berth, client, config)
        client.end()

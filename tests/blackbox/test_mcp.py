"""`berth mcp` on stdio, with the built-in server."""

import contextlib
import json
import os
import pty
import select
import signal
import socket
import tty
from pathlib import Path

import pytest

from executor import (CODEGEN_TOOLS, call_line, finish, registry, runtime, sandbox, server_class,
                      synced, talk)
from harness import is_running, wait_for
from wire import DEADLINE, ToolResult

PING = '{"jsonrpc":"2.0","id":"ping","method":"ping"}\n'
PONG = {"jsonrpc": "2.0", "id": "ping", "result": {}}


def answers(text):
    return [json.loads(line) for line in text.splitlines()]


def begin_long_call(berth, client):
    running = client.begin("Bash", command="echo once >>began; sleep 600")
    wait_for(lambda: list(berth.content.rglob("began")), "the command to begin")
    return running


def phases(berth):
    return [claim["status"]["phase"] for claim in berth.claims()]


# The transport.

def test_calls_in_flight_are_answered_after_the_input_ends(idle_berth):
    unended = call_line(1, "Bash", command="sleep .2; echo hi | tee f").rstrip()
    done = idle_berth.run("mcp", input=unended)
    (answer,) = answers(done.stdout)
    assert ToolResult(answer["result"]).text.strip() == "hi"
    (folder,) = synced(done.stderr)
    assert (folder / "f").read_text() == "hi\n"
    assert idle_berth.claims() == []


def test_files_as_input_and_output(berth, tmp_path):
    (tmp_path / "in").write_text(PING)
    with open(tmp_path / "in") as source, open(tmp_path / "out", "w") as sink:
        berth.run("mcp", stdin=source, stdout=sink)
    assert answers((tmp_path / "out").read_text()) == [PONG]


def test_one_socket_as_input_and_output(berth):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = berth.start("mcp", stdin=theirs, stdout=theirs)
        ours.settimeout(DEADLINE)
        ours.sendall(PING.encode())
        ours.shutdown(socket.SHUT_WR)
        assert json.loads(ours.recv(4096)) == PONG
    finish(process)


def test_a_terminal_is_served_and_stays_blocking(berth):
    ours, theirs = pty.openpty()
    with open(ours, "r+b", 0) as terminal, open(theirs, "r+b", 0) as inside:
        tty.setraw(inside)
        process = berth.start("mcp", stdin=inside, stdout=inside)
        terminal.write(PING.encode())
        assert json.loads(terminal.readline()) == PONG
        assert os.get_blocking(theirs)
        process.terminate()
        finish(process)


def test_bad_lines_get_errors_and_the_conversation_goes_on(berth):
    too_long = '{"params":{"content":"%s"},"id":9}' % ("x" * (33 << 20))
    lines = ["{nonsense", "", "\0", "7", too_long, PING.replace("\n", "\r\n")]
    *errors, last = answers(berth.run("mcp", input="\n".join(lines)).stdout)
    assert [error["error"]["code"] for error in errors] == [-32700, -32700, -32600, -32600]
    assert "32 MiB" in errors[-1]["error"]["message"] and errors[-1]["id"] == 9
    assert last == PONG


def test_more_calls_than_fit_wait_their_turn(berth):
    calls = [call_line(i, "Write", file_path=f"f{i}", content="x") for i in range(200)]
    done = berth.run("mcp", input="".join(calls))
    assert [each for each in answers(done.stdout) if each["result"]["isError"]] == []
    assert len(list(synced(done.stderr)[0].iterdir())) == 200


def test_a_full_conversation_still_hears_cancellations(berth):
    berth.apply(runtime(maxConcurrent=1))
    berth.acquire("holder")
    client = talk(berth)
    held = [client.begin("Bash", command="touch ran") for _ in range(70)]
    last = client.begin("Bash", command="ls")
    for each in reversed(held):
        client.cancel(each)
    client.progress(last, "position 1")
    berth.release("holder")
    assert client.result(last).text == ""


def test_a_client_that_does_not_read_is_not_read_from(berth):
    process = berth.start("mcp")
    os.set_blocking(process.stdin.fileno(), False)
    sent = 0
    while select.select([], [process.stdin], [], 0.5)[1]:
        sent += os.write(process.stdin.fileno(), PING.encode() * 64)
        assert sent < 32 << 20
    process.stdin.close()
    assert len(process.stdout.readlines()) == sent // len(PING)
    finish(process)


def test_output_that_cannot_be_written_is_a_failure(berth):
    with open("/dev/full", "w") as full:
        assert "No space left" in berth.fails("mcp", input=PING, stdout=full)


@pytest.mark.parametrize("flags, cause", [
    (["--sandbox", "absent"], "absent"),
    (["--runtime", "absent"], "absent"),
    (["--allow-origin", "https://a.example"], "needs --listen"),
    (["--listen", "0", "--allow-origin", "https://a.example/"], "no path"),
    (["--listen", "0", "--max-conversations", "-1"], "a number"),
    (["--listen", "0", "--conversation-timeout", "soon"], "a duration"),
])
def test_bad_flags_are_refused_at_the_start(berth, flags, cause):
    assert cause in berth.fails("mcp", *flags)


# What is offered.

def test_listing_claims_no_sandbox(berth):
    client = talk(berth)
    assert client.tools() == CODEGEN_TOOLS
    assert berth.claims() == []
    assert client.end() == ""


@pytest.mark.parametrize("tool_filter, offered", [
    ({"allowlist": ["Read", "Absent"]}, ["Read"]),
    ({"allowlist": ["Read"], "blocklist": ["Read"]}, ["Read"]),
    ({"blocklist": ["Bash"]}, [name for name in CODEGEN_TOOLS if name != "Bash"]),
])
def test_a_filtered_tool_is_neither_offered_nor_run(berth, tool_filter, offered):
    client = talk(berth)
    assert "Bash" in client.tools()
    berth.apply(registry(sandbox("codegen", mcp_config={"toolFilter": tool_filter})))
    assert client.answer(client.begin("Bash", command="true"))["error"]["code"] == -32602
    assert client.tools() == offered
    assert berth.claims() == []


def test_a_clashing_name_stays_with_the_first_sandbox(berth):
    berth.apply(registry(sandbox("one", "codegen"), sandbox("two", "codegen")))
    client = talk(berth, "--sandbox", "two", "--sandbox", "one")
    assert client.tools() == CODEGEN_TOOLS + [f"one_{name}" for name in CODEGEN_TOOLS]
    client.bash("touch in-two")
    client.call("one_Bash", command="touch in-one")
    errors = client.end()
    assert "Bash is offered as one_Bash" in errors
    for name in ("one", "two"):
        (folder,) = synced(next(line for line in errors.splitlines() if f" {name}: work" in line))
        assert os.listdir(folder) == [f"in-{name}"]


# Claims.

def test_a_queue_wait_shows_as_progress(berth):
    berth.apply(runtime(maxConcurrent=1))
    berth.acquire("holder")
    assert berth.sandboxes("acquire", "ahead", wait=False).status == 202
    client = talk(berth)
    waiting = client.begin("Bash", command="echo in")
    client.progress(waiting, "position 2")
    berth.release("ahead")
    client.progress(waiting, "position 1")
    berth.release("holder")
    assert client.result(waiting).text.strip() == "in"


def test_a_call_cancelled_in_the_queue_never_runs(berth):
    berth.apply(runtime(maxConcurrent=1))
    berth.acquire("holder")
    client = talk(berth)
    waiting = client.begin("Bash", command="touch ran")
    client.progress(waiting, "position 1")
    client.cancel(waiting)
    client.answer(client.send("ping"))
    berth.release("holder")
    assert "ran" not in client.bash("ls")


def test_a_failure_is_a_tool_error_with_its_reason(berth):
    berth.apply(runtime(maxPerSession=1),
                registry(sandbox("a", "codegen"), sandbox("b", "codegen")))
    client = talk(berth, "--sandbox", "a", "--sandbox", "b")
    client.bash("true")
    result = client.call("b_Bash", command="true")
    assert result.is_error and "MaxPerSession" in result.text and "did not run" in result.text


def test_a_server_that_cannot_start_says_why(berth):
    berth.apply(server_class("broken", "no-such-server"), registry(sandbox("broken")))
    client = talk(berth)
    message = client.answer(client.send("tools/list"))["error"]["message"]
    assert "ClaimFailed" in message and "no-such-server" in message
    client.end()
    assert berth.claims() == []


def test_an_eager_sandbox_is_acquired_at_the_start_without_waiting(berth):
    berth.apply(runtime(maxConcurrent=1),
                registry(sandbox("codegen", allocation="eager"), sandbox("lazy", "codegen")))
    berth.acquire("holder")
    client = talk(berth, "--sandbox", "codegen", "--sandbox", "lazy")
    assert "Bash" in client.tools()
    wait_for(lambda: sorted(phases(berth)) == ["Bound", "Queued"], "the eager claim")
    berth.release("holder")
    wait_for(lambda: phases(berth) == ["Bound"], "it to be bound")
    assert berth.claims()[0]["spec"]["handle"] == "codegen/default"


def test_an_eager_sandbox_does_not_outlive_an_empty_conversation(berth):
    berth.apply(registry(sandbox("codegen", allocation="eager")))
    berth.run("mcp", input=PING)
    assert berth.claims() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_releases_a_made_up_session(berth, number):
    client = talk(berth, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    begin_long_call(berth, client)
    (folder,) = synced(client.end(number))
    assert os.listdir(folder) == ["began"]
    assert berth.claims() == []


def test_a_named_session_is_left_for_the_next_conversation(berth):
    first = talk(berth, "--session", "kept")
    first.bash("echo still here >f")
    assert first.end() == ""
    assert phases(berth) == ["Bound"]
    assert talk(berth, "--session", "kept").bash("cat f").strip() == "still here"


def test_a_silent_call_outlasts_the_idle_timeout(berth):
    berth.apply(runtime(idleTimeout="2s"))
    done = berth.run("mcp", input=call_line(1, "Bash", command="sleep 7; echo late >f"))
    assert not answers(done.stdout)[0]["result"]["isError"]
    assert (synced(done.stderr)[0] / "f").read_text() == "late\n"


def test_the_next_result_says_where_lost_files_went(berth):
    berth.apply(runtime(idleTimeout="1s"), registry(sandbox("codegen", workspace="claim")))
    client = talk(berth)
    client.bash("echo precious >f")
    wait_for(lambda: not berth.claims(), "the claim to be reaped")
    berth.apply(runtime())

    output, notice = client.call("Bash", command="ls; echo empty").json["content"]
    assert output["text"].strip() == "empty"
    with open(notice["text"].split(" at ")[-1] + "/f") as saved:
        assert saved.read() == "precious\n"
    assert len(client.call("Bash", command="echo again").json["content"]) == 1


def test_the_end_names_the_work_of_a_claim_that_was_reaped(berth):
    berth.apply(runtime(idleTimeout="1s"), registry(sandbox("codegen", workspace="claim")))
    client = talk(berth)
    client.bash("touch f")
    wait_for(lambda: not berth.claims(), "the claim to be reaped")
    name = client.end().split("begins with ")[1].strip()
    assert list(berth.content.glob(f"default/default/results/{name}*/f"))


# What goes away.

def sandbox_processes(berth):
    """The service's descendants that are berth-codegen, each before its children."""
    found, pending = [], [berth.pid]
    while pending:
        pid = pending.pop()
        with contextlib.suppress(OSError):
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                pending += map(int, children.read_text().split())
            if Path(f"/proc/{pid}/comm").read_text() == "berth-codegen\n":
                found.append(pid)
    return found


def kill_sandbox(berth):
    first, *rest = sandbox_processes(berth)
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, [first, *rest])), "the sandbox to die")


def test_a_call_reaches_a_sandbox_that_was_killed_before_it(berth):
    client = talk(berth)
    client.bash("echo kept >f")
    kill_sandbox(berth)
    assert client.bash("cat f").strip() == "kept"


def test_a_call_whose_sandbox_dies_is_not_repeated(berth):
    client = talk(berth)
    running = begin_long_call(berth, client)
    kill_sandbox(berth)
    result = client.result(running)
    assert result.is_error and "may have run" in result.text
    assert client.bash("cat began").strip() == "once"


def test_a_service_that_has_gone_is_started_again(idle_berth):
    client = talk(idle_berth)
    client.bash("echo kept >f")
    idle_berth.kill()
    assert client.bash("cat f").strip() == "kept"
    idle_berth.stop()
    (folder,) = synced(client.end())
    assert (folder / "f").read_text() == "kept\n"


def test_a_remote_service_is_used_through_its_relay(idle_berth, new_berth, certificate):
    idle_berth.listen(certificate)
    idle_berth.apply(runtime("coder"))
    elsewhere = new_berth()
    client = talk(elsewhere, env=idle_berth.remote_env(idle_berth.new_token("coder")))
    client.bash("echo kept >f")
    kill_sandbox(idle_berth)
    assert client.bash("cat f").strip() == "kept"

    idle_berth.stop()
    result = client.call("Bash", command="true")
    assert result.is_error and "Unreachable" in result.text and "did not run" in result.text
    client.process.stdin.close()
    assert client.process.wait(DEADLINE) == 1
    assert b"release sandbox codegen" in client.process.stderr.read()
    assert elsewhere.pid is None

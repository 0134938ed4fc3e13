"""berth promote, release and logs."""

from pathlib import Path

import pytest

from harness import resource, wait_for

SESSION = "a session/with ../ 'odd' ünïcode\n"


def test_promote_keeps_the_sandbox_and_release_ends_it(berth):
    tools = berth.mcp(berth.acquire(SESSION))
    tools.bash("echo one > file")
    folder = Path(berth.run("promote", "--session", SESSION).stdout.rstrip("\n"))
    assert folder.is_relative_to(berth.content)
    assert (folder / "file").read_text() == "one\n"

    tools.bash("echo two > file")
    assert berth.json("release", "--session", SESSION)["syncedTo"] == str(folder)
    assert (folder / "file").read_text() == "two\n"
    assert berth.claims() == []


def test_what_was_skipped_is_told_printably(berth):
    berth.mcp(berth.acquire()).bash(r"touch kept; mkfifo $'pipe\e[2J'")
    done = berth.run("release", "--session", "s")
    assert r"skipped pipe\x1b[2J" in done.stderr
    assert [path.name for path in Path(done.stdout.strip()).iterdir()] == ["kept"]


def test_past_the_listed_ones_the_skipped_are_counted(berth):
    berth.mcp(berth.acquire()).bash("touch kept; mkfifo pipe{1..103}")
    assert berth.run("release", "--session", "s").stderr.endswith("skipped 3 more\n")


def test_an_empty_workspace_prints_no_path(berth):
    berth.acquire()
    done = berth.run("release", "--session", "s", "--handle", "codegen")
    assert done.stdout == ""
    assert "nothing to sync" in done.stderr


@pytest.mark.parametrize("command", ["promote", "release", "logs"])
def test_an_unknown_session_or_handle_is_refused(berth, command):
    berth.acquire()
    assert "UnknownClaim" in berth.fails(command, "--session", "other", status=1)
    assert "UnknownClaim" in berth.fails(command, "--session", "s", "--handle", "codegen/2")
    assert len(berth.claims()) == 1


def test_logs_show_why_a_server_failed_printably(berth):
    command = ["sh", "-c", r"printf 'no\tconfig\033[2J\377\n' >&2; exit 3"]
    berth.apply(resource("SandboxClass", "codegen", {"command": command, "trusted": True}))
    berth.sandboxes("acquire", wait=False)
    logs = wait_for(lambda: berth.run("logs", "--session", "s").stdout)
    assert "no\tconfig\\x1b[2J\ufffd\n" in logs

"""Work comes back from real sandboxes, whatever they leave and whatever goes wrong."""

import resource as limits

from harness import resource, wait_for


def claim_status(berth):
    (claim,) = berth.claims()
    return claim["status"]


def failed_sync(berth):
    conditions = claim_status(berth).get("conditions", [])
    return next((c for c in conditions if c["type"] == "Synced" and c["status"] == "False"), None)


def test_failed_sync_back_keeps_the_claim_and_is_tried_again(berth):
    berth.mcp(berth.acquire()).bash("echo work > file")
    obstacle = berth.content / "default/default/results"
    obstacle.touch()

    refusal = berth.sandboxes("release")
    assert refusal.reason == "ClaimFailed"
    assert "SyncFailed" in refusal.message and "in the way" in refusal.message
    assert wait_for(lambda: failed_sync(berth), "the condition")["reason"] == "SyncFailed"
    assert (berth.content / claim_status(berth)["directory"] / "file").read_text() == "work\n"

    obstacle.unlink()
    wait_for(lambda: not berth.claims(), "the next try")
    assert [file.read_text() for file in obstacle.glob("*/file")] == ["work\n"]


def test_sync_back_that_cannot_write_survives_a_restart(berth):
    sandbox = berth.mcp(berth.acquire())
    sandbox.bash("echo first > a")
    result = berth.content / berth.promote()["syncedTo"]
    sandbox.bash("echo second > a; truncate -s 1G large; echo end >> large")
    limits.prlimit(berth.pid, limits.RLIMIT_FSIZE, (1 << 29, 1 << 29))

    assert "File too large" in berth.sandboxes("release").message
    assert wait_for(lambda: failed_sync(berth), "the condition")
    assert [file.read_text() for file in result.iterdir()] == ["first\n"]

    berth.restart()
    wait_for(lambda: not berth.claims(), "the next try")
    assert (result / "a").read_text() == "second\n"
    assert (result / "large").stat().st_size == (1 << 30) + 4


def test_release_reports_what_it_left_out(berth):
    berth.mcp(berth.acquire()).bash(
        "mkdir locked; echo x > locked/f; chmod 0 locked; "
        "mkfifo pipe; ln -s /etc out; ln -s locked in")
    report = berth.release()

    result = berth.content / report["syncedTo"]
    assert sorted(entry.name for entry in result.iterdir()) == ["in", "locked"]
    assert report["skipped"] == ["pipe: a FIFO", "out: a link that leads out of the workspace"]
    assert (result / "locked").stat().st_mode & 0o777 == 0
    (result / "locked").chmod(0o700)
    assert (result / "in/f").read_text() == "x\n"


def test_workspace_past_its_limit_fails_the_claim_and_keeps_the_work(berth):
    berth.apply(resource("SandboxClass", "codegen", {
        "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
        "filesystem": {"workspace": {"sizeLimit": "1Mi"}},
    }))
    berth.mcp(berth.acquire()).bash("(sleep 0.2; head -c 3M /dev/urandom > large) &> /dev/null &")

    wait_for(lambda: claim_status(berth)["phase"] == "Failed", "the claim to fail")
    assert claim_status(berth)["reason"] == "WorkspaceTooLarge"
    assert (berth.content / berth.release()["syncedTo"] / "large").stat().st_size > 1 << 19

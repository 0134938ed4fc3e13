"""The audit log of a running service, and berth audit."""

import json

from harness import resource
from wire import DEADLINE


def phases(berth, *flags, **options):
    return [each["phase"] for each in berth.json("audit", *flags, **options)["items"]]


def test_a_claims_steps_are_on_record_and_outlast_the_service(berth):
    assert berth.json("audit") == {"items": []}
    claim = berth.acquire()["claim"]
    berth.release()
    berth.run("stop")
    log = berth.state / "audit.jsonl"
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert log.stat().st_mode & 0o777 == 0o600
    assert [each["phase"] for each in records] == ["Provisioning", "Bound", "Reaping", "Gone"]
    assert records[2] | {"time": None, "message": None} == {
        "v": 1, "time": None, "kind": "claim", "phase": "Reaping", "namespace": "default",
        "runtime": "default", "session": "s", "handle": "codegen/default", "claim": claim,
        "reason": "Released", "message": None}
    assert berth.json("audit")["items"] == records


def test_filters_and_what_a_terminal_is_shown(berth):
    def record(year, **more):
        return json.dumps({"v": 1, "time": f"{year}-01-01T00:00:00.000Z"} | more) + "\n"

    def years(*flags):
        return [int(line[:4]) for line in berth.run("audit", *flags).stdout.splitlines()]

    log = berth.state / "audit.jsonl"
    log.write_text(
        record(2001, kind="egress", verdict="deny", host="a.example", path="/\x1b[2J\n user=x")
        + record(2002, kind="egress", verdict="allow", host="b.test", session="s")
        + '{"v":1,"ti\n' + record(2003, kind="policy", verdict="deny", tool="Bash", session="s"))
    done = berth.run("audit")
    assert done.stdout.splitlines()[0] == (
        r'2001-01-01T00:00:00.000Z egress deny host=a.example path="/\u001B[2J\n user=x"')
    assert "damaged lines: 1" in done.stderr
    assert years("--verdict", "deny") == [2001, 2003]
    assert years("--verdict", "deny", "--session", "s") == [2003]
    assert years("--host", "*.example", "--host", "b.test") == [2001, 2002]
    assert years("--kind", "egress", "--tail", "1") == [2002]
    assert years("--since", "2002-01-01T00:00:00Z") == [2002, 2003]
    assert years("--since", "1h") == []
    assert "--since takes" in berth.fails("audit", "--since", "yesterday", status=2)
    assert "--tail takes" in berth.fails("audit", "--tail", "-1", status=2)
    assert berth.get("/v1/audit?cursor=..").status == 400

    log.write_text(record(2004, kind="gap", lost=3))
    assert berth.run("audit", "--session", "s").stdout.endswith(" gap lost=3\n")
    log.write_text(record(2005, v=2))
    assert "newer berth" in berth.fails("audit", status=1)


def test_following_goes_on_until_the_service_ends(berth):
    berth.acquire()
    follower = berth.start("audit", "-f", "-o", "json")

    def next_two():
        return [json.loads(follower.stdout.readline())["phase"] for _ in range(2)]

    assert next_two() == ["Provisioning", "Bound"]
    berth.release()
    assert next_two() == ["Reaping", "Gone"]
    berth.run("stop")
    assert follower.wait(DEADLINE) == 0


def test_a_token_sees_only_its_own_runtimes_records(idle_berth):
    berth = idle_berth
    berth.listen()
    berth.apply(resource("AgentRuntime", "other", {"toolRegistryRef": {"name": "default"}}))
    berth.acquire()
    for runtime, seen in ("default", ["Provisioning", "Bound"]), ("other", []):
        token = berth.run("token", "--runtime", runtime).stdout.strip()
        assert phases(berth, env={"BERTH_URL": berth.listen_url, "BERTH_TOKEN": token}) == seen
    assert "needs a token" in berth.fails("audit", env={"BERTH_URL": berth.listen_url})

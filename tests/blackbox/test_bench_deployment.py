"""`berth-bench churn URL` against a service of the test's own: counts and shapes, never times."""

import json
import signal
import subprocess

import pytest

from harness import BIN, DEADLINE, SANITIZER_REPORT, resource, wait_for

FOUR_AT_ONCE = ["--rate", "4000", "--duration", "1ms"]
FOR_EVER = ["--rate", "2000", "--duration", "1h"]


def start(berth, *args, env=None):
    return subprocess.Popen([BIN / "berth-bench", "churn", *args], env=berth.environment(env),
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process, status):
    try:
        output, errors = process.communicate(timeout=DEADLINE)
    finally:
        process.kill()
    assert process.returncode == status, output + errors
    assert not SANITIZER_REPORT.search(errors), errors
    assert "\r" not in errors  # Progress is for a terminal.
    return output, errors


def accounted(output):
    tally = json.loads(output)
    assert tally["arrivals"] == tally["completed"] + tally["refused"] + tally["interrupted"]
    assert tally["refused"] == sum(each["count"] for each in tally["refusals"])
    return tally


def churn(berth, *args, status=0, env=None):
    return accounted(finish(start(berth, *args, "--json", env=env), status)[0])


def refusals(tally):
    return {(each["stage"], each["reason"]): each["count"] for each in tally["refusals"]}


def socket_of(berth):
    return f"unix:{berth.state}/api.sock"


def phases(berth):
    return sorted(each.get("status", {}).get("phase", "") for each in berth.claims())


@pytest.fixture
def narrow(berth):
    """A service with room for one sandbox."""
    berth.apply(resource("AgentRuntime", "default", {"sandbox": {"maxConcurrent": 1}}))
    return berth


def test_arrivals_do_not_wait_for_each_other(narrow):
    narrow.acquire("blocker")
    process = start(narrow, socket_of(narrow), *FOUR_AT_ONCE, "--json")
    try:
        wait_for(lambda: phases(narrow) == ["Bound"] + ["Queued"] * 4, "all four to queue")
        narrow.release("blocker")
    finally:
        tally = accounted(finish(process, 0)[0])

    assert (tally["format"], tally["completed"], tally["mostOpen"]) == (1, 4, 4)
    assert tally["achievedRate"] == pytest.approx(4 / tally["seconds"], rel=1e-4)
    latencies = tally["latenciesMs"]
    assert list(latencies) == ["send", "acquire", "call", "release", "whole"]
    for each in latencies.values():
        assert each["samples"] == 4
        assert 0 <= each["p50"] <= each["p90"] <= each["p99"] <= each["p999"] <= each["max"]
    assert latencies["send"]["max"] < latencies["acquire"]["max"] < latencies["whole"]["max"]
    assert narrow.claims() == []


def test_refusals_are_counted_by_reason_and_their_claims_released(narrow):
    narrow.acquire("blocker")
    tally = churn(narrow, socket_of(narrow), *FOUR_AT_ONCE, "--timeout", "1s", "--max-open", "3",
                  status=1)
    assert refusals(tally) == {("acquire", "StillQueued"): 3, ("send", "TooManyOpen"): 1}
    assert tally["latenciesMs"]["acquire"] == {"samples": 0}
    assert phases(narrow) == ["Bound"]


def test_failed_call_is_shown_as_text(berth):
    command = r"printf '\033[2Jbroken'; exit 3"
    process = start(berth, socket_of(berth), "--duration", "1ms", "--bash", command)
    output, _ = finish(process, 1)
    assert "0 completed, 1 refused" in output
    assert "ToolFailed" in output and "broken" in output and "\033" not in output
    assert berth.claims() == []


def test_interrupt_releases_the_running_and_the_queued(narrow):
    process = start(narrow, socket_of(narrow), *FOR_EVER, "--max-open", "100", "--json",
                    "--bash", "sleep 1000", "--timeout", "1h")
    try:
        wait_for(lambda: phases(narrow) == ["Bound"] + ["Queued"] * 99, "a full queue")
    finally:
        process.send_signal(signal.SIGINT)
        tally = accounted(finish(process, 128 + signal.SIGINT)[0])
    assert tally["interrupted"] == 100
    assert (tally["completed"], tally["unreleased"]) == (0, 0)
    assert narrow.claims() == []


def test_remote_service_is_reached_as_berth_reaches_it(idle_berth, certificate, tmp_path):
    berth = idle_berth
    url = berth.listen(certificate)
    berth.apply(resource("AgentRuntime", "team", {"sandbox": {}}))
    token = berth.new_token("team")
    (tmp_path / "token").write_text(token + "\n")
    trusting = [url, "--ca-file", certificate.cert]

    by_flags = churn(berth, *trusting, "--token-file", tmp_path / "token", "--duration", "1ms",
                     env={"BERTH_TOKEN": "stale"})
    assert (by_flags["plan"]["runtime"], by_flags["completed"]) == ("team", 1)
    by_variables = churn(berth, "--rate", "1", "--duration", "1ms", "--no-call",
                         env=berth.remote_env(token))
    assert (by_variables["completed"], by_variables["latenciesMs"]["call"]) == (1, {"samples": 0})

    for args, complaint in [
        ([url, "--token", token], "check the URL and BERTH_CA_FILE"),
        (trusting, "needs a token"),
        ([*trusting, "--token", token, "--handle", "nope"], "codegen"),
    ]:
        output, errors = finish(start(berth, *args), 1)
        assert complaint in errors and output == ""
    assert berth.claims() == []


@pytest.mark.parametrize("args, complaint", [
    (["--rate", "5"], "name the deployment"),
    (["--duration", "5s"], "is for `berth-bench churn URL`"),
    (["berth.invalid"], "the URL must begin with https://"),
    (["unix:absent", "--token-file", "absent"], "--token-file: cannot read absent"),
    (["unix:absent", "--rate", "nan"], "--rate must be"),
    (["unix:absent", "--duration", "30"], "such as 30s"),
    (["unix:absent", "--rounds", "3"], "not a flag of `churn URL`"),
])
def test_bad_arguments_are_refused(idle_berth, args, complaint):
    assert complaint in finish(start(idle_berth, *args), 2)[1]

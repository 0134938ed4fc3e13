"""The operations and the quirks of the providers that speak JSON. test_contract.py has the flow."""

import contextlib
import random
from datetime import timedelta

import pytest

from driving import Refusal, driving
from standins.boxlite import Boxlite
from standins.coreweave import CoreWeave
from standins.daytona import Daytona
from standins.e2b import E2B
from standins.islo import Islo

every_provider = pytest.mark.parametrize("kind", [Boxlite, CoreWeave, Daytona, E2B, Islo])


@pytest.fixture
def drive(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda kind, **env: stack.enter_context(driving(kind, tmp_path, **env))


@every_provider
def test_files_and_words_arrive_as_they_are(drive, kind):
    driver = drive(kind)
    machine = driver.provision(allowed=["berth.example:443", "git.example:443"])
    assert machine.details["allowed"] == ["berth.example", "git.example"]

    path = "/tmp/a b&c=é"
    for content in (random.Random(1).randbytes(70_000) + b"\r\n--", bytes(512)):
        driver.put(path, content)
        assert machine.path(path).read_bytes() == content

    word = "it's \"$HOME\" `a`\n\\ é"
    script = 'printf "%s|%s|" "$0" "$SECRET"; printf oops >&2; exit 3'
    outcome = driver.exec("sh", "-c", script, word, env=[f"SECRET=a={word}"])
    assert outcome == (3, f"{word}|a={word}|oops")
    assert driver.exec("true") == (0, "")

    driver.sandbox["memo"] = {}
    for _ in range(2):
        driver.call("terminate")
        assert not machine.alive


@every_provider
def test_a_sandbox_whose_id_was_lost_is_found_by_its_name_and_no_other_is_touched(drive, kind):
    driver = drive(kind)
    stand_in = driver.stand_in
    other = driver.provision()
    assert other.details["allowed"] is None

    driver.use("berth-two")
    stand_in.fail("provision", "garbled", after=True)
    with pytest.raises(Refusal, match="BadAnswer: the answer is garbled"):
        driver.provision(allowed=["192.0.2.1:8443"])
    assert [each.details["allowed"] for each in stand_in.running()] == [None, ["192.0.2.1"]]

    driver.use("berth-two")
    stand_in.fail("terminate", "garbled")
    with pytest.raises(Refusal, match="BadAnswer"):
        driver.call("terminate")
    stand_in.fail("terminate", 409)
    for stand_in.filters in (True, False, True):
        driver.call("terminate")
        assert stand_in.running() == [other]
    assert not getattr(stand_in, "profiles", None)


@every_provider
def test_only_what_is_safe_to_repeat_is_repeated(drive, kind):
    driver = drive(kind)
    stand_in = driver.stand_in
    stand_in.fail("provision", 429)
    stand_in.fail("provision", 503, after=True)
    if kind is CoreWeave:  # It knows a repeat by its requestId.
        driver.provision()
    else:
        with pytest.raises(Refusal, match=r"ProviderFailed: .*HTTP 503\): injected failure"):
            driver.provision()
    assert len(stand_in.machines) == 1

    driver.use("berth-two")
    machine = driver.provision()
    stand_in.fail("put", "dropped")
    driver.put("/tmp/count", b"")
    for how, reason in [(502, "ProviderFailed"), ("dropped", "Gone"), ("garbled", "BadAnswer")]:
        stand_in.fail("exec", how, after=True)
        with pytest.raises(Refusal, match=f"^{reason}"):
            driver.exec("sh", "-c", "printf x >>/tmp/count")
    assert machine.path("/tmp/count").read_text() == "xxx"


@every_provider
def test_a_wrong_key_is_refused_in_the_provider_s_words(drive, kind):
    variable = "BOXLITE_API_KEY" if kind is Boxlite else kind.credential
    with pytest.raises(Refusal, match=r"Unauthenticated: .*HTTP 401\): invalid"):
        drive(kind, **{variable: "wrong"}).provision()


@pytest.mark.parametrize("kind, allowed, why", [
    (CoreWeave, ["berth.example:80"], "berth.example:80: CoreWeave allows a name only on port 443"),
    (E2B, ["berth.example:8443"], "berth.example:8443: E2B allows a name only on ports 80 and 443"),
    (Daytona, ["192.0.2.1:443", "git.example:443"], "git.example:443: .* but not both"),
    (Daytona, ["[2001:db8::1]:443"], "no IPv6 address"),
])
def test_a_network_that_cannot_be_narrowed_is_refused_at_once(drive, kind, allowed, why):
    driver = drive(kind)
    with pytest.raises(Refusal, match=f"ClassRefused: .*{why}.*openNetwork"):
        driver.provision(allowed=allowed)
    assert not driver.stand_in.requests


AMOUNTS = {"cpu": "1500m", "memory": "65Mi"}


@pytest.mark.parametrize("kind, state, words, asked", [
    (Boxlite, {"status": "failed"}, "box's state is failed",
     {"cpus": 2, "memory_mib": 128, "disk_size_gb": 7, "auto_stop": 0}),
    (CoreWeave, {"state": "STATE_FAILED", "stateReason": "no image" + "!" * 5000},
     r"STATE_FAILED: no image!{392}\.\.\.",
     {"containers": [{"name": "main", "image": "debian:12",
                      "command": "sleep", "args": ["infinity"],
                      "resourceRequirements": {"requests": AMOUNTS, "limits": AMOUNTS}}]}),
    (Daytona, {"state": "build_failed", "errorReason": "no\x1b"}, r"build_failed: no\\x1b",
     {"cpu": 2, "memory": 1, "disk": 7, "target": "eu"}),
    (Islo, {"status": "failed"}, "sandbox's state is failed",
     {"vcpus": 2, "memory_mb": 65, "disk_gb": 7}),
])
def test_limits_are_rounded_up_and_a_failed_boot_says_why(drive, kind, state, words, asked):
    driver = drive(kind)
    driver.stand_in.boots_to = state
    with pytest.raises(Refusal, match=f"ProviderFailed: .*{words}"):
        driver.provision(cpu_millis=1500, memory_bytes=(64 << 20) + 1,
                         options={"diskGb": 7, "target": "eu"})
    spec = driver.stand_in.machines[0].details["spec"]
    assert {key: spec[key] for key in asked} == asked
    assert driver.sandbox["id"]


@pytest.mark.parametrize("kind, setting, value", [
    (CoreWeave, "boots_to", {"state": "STATE_RUNNING", "effectiveMaxLifetimeSeconds": 3600}),
    (Daytona, "lifespan", timedelta(hours=1)),
    (E2B, "cap_hours", 1),
])
def test_the_account_s_cap_on_a_lifetime_is_learned(drive, kind, setting, value):
    driver = drive(kind)
    setattr(driver.stand_in, setting, value)
    driver.provision()
    assert (driver.sandbox["lifetime_s"], len(driver.stand_in.machines)) == (3600, 1)


def test_e2b_takes_a_template_and_any_other_refusal_is_final(drive):
    driver = drive(E2B)
    driver.stand_in.fail("provision", 400)
    with pytest.raises(Refusal, match="BadRequest: .*injected failure"):
        driver.provision()
    spec = driver.provision(options={"template": "mine"}).details["spec"]
    assert (spec["templateID"], spec["network"]) == ("mine", {"allowPublicTraffic": False})


def test_daytona_is_kept_alive_until_it_is_gone(drive):
    driver = drive(Daytona)
    machine = driver.provision()
    driver.call("keep_alive")
    machine.kill()
    with pytest.raises(Refusal, match="NotFound"):
        driver.call("keep_alive")


@pytest.mark.parametrize("seconds, renewed", [(600, False), (60, True)])
def test_islo_s_login_is_renewed_a_minute_early(drive, seconds, renewed):
    driver = drive(Islo)
    driver.stand_in.login_seconds = seconds
    driver.call("terminate")
    assert (len(driver.stand_in.tokens) > 1) == renewed


def test_boxlite_gives_a_command_s_status_without_its_websocket(drive):
    driver = drive(Boxlite)
    driver.provision()
    with pytest.raises(Refusal, match="mv ended with status 1: .*No such file"):
        driver.put("/missing/file", b"")
    driver.stand_in.attaches = False
    status, output = driver.exec("sh", "-c", "exit 4")
    assert status == 4 and "some output may be missing" in output and "409" in output

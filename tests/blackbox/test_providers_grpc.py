"""The operations and the quirks of the providers that speak gRPC. test_contract.py has the flow."""

import contextlib
import random
import socket
from functools import partial, update_wrapper

import pytest

from driving import Refusal, driving
from standins.modal import Modal
from standins.openshell import OpenShell

every_provider = pytest.mark.parametrize("kind", [Modal, OpenShell])


@pytest.fixture
def drive(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda kind, **env: stack.enter_context(driving(kind, tmp_path, **env))


def gateway(auth_mode):
    return update_wrapper(partial(OpenShell, auth_mode=auth_mode), OpenShell)


@pytest.mark.parametrize("kind", [Modal, OpenShell, gateway("plaintext")])
def test_files_and_words_arrive_as_they_are(drive, kind):
    driver = drive(kind)
    machine = driver.provision(allowed=["192.0.2.1:8443", "[2001:db8::1]:80", "git.example:443"])
    assert machine.details["allowed"] == ["192.0.2.1", "2001:db8::1", "git.example"]

    path = "/tmp/a b&c=é"
    for content in (random.Random(1).randbytes(2 << 20), b"short", b""):
        driver.put(path, content)
        assert machine.path(path).read_bytes() == content
    with pytest.raises(Refusal, match=r"/missing/file could not be written \(status 1\).*No such"):
        driver.put("/missing/file", b"")

    word = "it's \"$HOME\" `a`\n\\ é"
    script = 'printf "%s|%s|" "$0" "$SECRET"; printf oops >&2; exit 3'
    assert driver.exec("sh", "-c", script, word, env=[f"SECRET=hidden={word}"]) == (
        3, f"{word}|hidden={word}|oops")
    assert "hidden" not in str(getattr(driver.stand_in, "commands", ""))
    assert driver.exec("sh", "-c", "kill -9 $$") == (137, "")
    assert driver.exec("head", "-c300000", "/dev/zero")[1] == "\ufffd" * 300_000

    driver.sandbox["memo"] = {}
    for _ in range(2):
        driver.call("terminate")
        assert not machine.alive


@every_provider
def test_a_sandbox_whose_id_was_lost_is_found_by_its_name_and_no_other_is_touched(drive, kind):
    driver = drive(kind)
    stand_in = driver.stand_in
    other = driver.provision()
    for how, words in [("garbled", "BadAnswer: the answer is garbled"), ("dropped", "^Gone"),
                       (503, r"ProviderFailed: .*UNAVAILABLE\): injected failure"),
                       (504, "Timeout")]:
        driver.use("berth-two")
        stand_in.fail("provision", how, after=True)
        with pytest.raises(Refusal, match=words):
            driver.provision()
        assert len(stand_in.running()) == 2
        for _ in range(2):
            driver.use("berth-two")
            driver.call("terminate")
            assert stand_in.running() == [other]


@every_provider
def test_only_what_is_safe_to_repeat_is_repeated(drive, kind):
    driver = drive(kind)
    stand_in = driver.stand_in
    stand_in.fail("provision", 429)
    machine = driver.provision()
    stand_in.fail("put", 503, after=True)
    driver.put("/tmp/count", b"once")

    stand_in.fail("exec", 503, after=True)
    refused = pytest.raises(Refusal, match="UNAVAILABLE")
    with contextlib.nullcontext() if kind is Modal else refused:  # Modal knows a repeat by its id.
        driver.exec("sh", "-c", "printf ' more' >>/tmp/count")
    assert machine.path("/tmp/count").read_text() == "once more"

    stand_in.fail("terminate", "dropped")
    driver.call("terminate")
    assert not machine.alive


@every_provider
def test_limits_are_asked_for_and_a_sandbox_that_does_not_boot_says_why(drive, kind):
    driver = drive(kind)
    driver.stand_in.boot_error = "no\x1b room"
    with pytest.raises(Refusal, match=r"ended before it was ready: no\\x1b room"):
        driver.provision(cpu_millis=1500, memory_bytes=(256 << 20) + 1)
    assert driver.sandbox["id"]
    spec = driver.stand_in.machines[0].details["spec"]
    if kind is Modal:
        assert spec["timeout_secs"] == 86400 and spec["resources"] == {
            "milli_cpu": 1500, "milli_cpu_max": 1500, "memory_mb": 257, "memory_mb_max": 257,
            "gpu_config": None}
    else:
        assert spec["template"]["resources"]["fields"]["limits"]["struct"]["fields"] == {
            "cpu": {"string": "1500m"}, "memory": {"string": "268435457"}}


def test_modal_makes_nothing_if_it_cannot_narrow_the_network_or_build_the_image(drive):
    driver = drive(Modal)
    with pytest.raises(Refusal, match="ClassRefused: .*example:8443: .*port 443.*openNetwork"):
        driver.provision(allowed=["berth.example:8443"])
    with pytest.raises(Refusal, match="ClassRefused: the class's image is not an image's name"):
        driver.provision(image="debian\nRUN true")
    driver.stand_in.build_error = "no such tag"
    with pytest.raises(Refusal, match="the image could not be built: no such tag"):
        driver.provision()
    assert not driver.stand_in.machines


@pytest.mark.parametrize("image", [{}, {"image": "mine:1"}])
def test_openshell_s_policy_follows_the_class_and_its_default_image_is_the_gateway_s(drive, image):
    spec = drive(OpenShell).provision(allowed=["berth.example:8443"], **image).details["spec"]
    assert spec["template"]["image"] == image.get("image", "")
    assert {"/work", "/cache"} < set(spec["policy"]["filesystem"]["read_write"])
    assert spec["policy"]["network_policies"]["berth"]["endpoints"] == [
        {"host": "berth.example", "port": 8443, "tls": "skip"}]


def test_modal_s_router_must_use_tls(drive):
    driver = drive(Modal)
    driver.provision()
    driver.stand_in.router_url = driver.stand_in.router_url.replace("https", "http")
    with pytest.raises(Refusal, match="BadAnswer: .*not an https one"):
        driver.exec("true")


@pytest.mark.parametrize("kind, env, words", [
    (Modal, {"MODAL_TOKEN_SECRET": "wrong"}, r"Unauthenticated: .*UNAUTHENTICATED\): invalid"),
    (Modal, {"MODAL_TOKEN_ID": ""}, "MissingCredential: MODAL_TOKEN_ID is not set"),
    (Modal, {"MODAL_SERVER_URL": "127.0.0.1"}, "BadRequest: .*must start with https://"),
    (OpenShell, {"OPENSHELL_GATEWAY": ""}, "MissingCredential: OPENSHELL_GATEWAY is not set"),
    (OpenShell, {"OPENSHELL_GATEWAY": "other"}, "MissingCredential: .*other/.* is missing"),
])
def test_a_wrong_setting_is_named(drive, kind, env, words):
    with pytest.raises(Refusal, match=words):
        drive(kind, **env).provision()


def test_the_active_gateway_s_files_are_read_afresh(drive):
    driver = drive(gateway("oidc"), OPENSHELL_GATEWAY="")
    stand_in = driver.stand_in
    (stand_in.config / "openshell/active_gateway").write_text("stand-in\n")
    driver.call("terminate")
    stand_in.token = "renewed"
    with pytest.raises(Refusal, match="Unauthenticated"):
        driver.call("terminate")
    (stand_in.folder / "oidc_token.json").write_text('{"access_token": "renewed')
    with pytest.raises(Refusal, match="oidc_token.json is not JSON with access_token; register"):
        driver.call("terminate")
    (stand_in.folder / "oidc_token.json").write_text('{"access_token": "renewed"}')
    driver.call("terminate")
    (stand_in.folder / "mtls/ca.crt").unlink()
    with pytest.raises(Refusal, match="TlsFailed"):
        driver.call("terminate")


def test_the_active_gateway_s_token_goes_to_no_other_endpoint(drive, tmp_path):
    with contextlib.closing(OpenShell(tmp_path / "other", "plaintext")) as other:
        driver = drive(gateway("oidc"), OPENSHELL_GATEWAY="", OPENSHELL_GATEWAY_ENDPOINT=other.url)
        (driver.stand_in.config / "openshell/active_gateway").write_text("stand-in")
        driver.call("terminate")  # `other` refuses any token.
        assert (other.calls, driver.stand_in.calls) == (["DeleteSandbox"], [])


def test_a_gateway_that_is_down_has_not_deleted_anything(drive):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{deaf.getsockname()[1]}"
        driver = drive(OpenShell, OPENSHELL_GATEWAY_ENDPOINT=url)
        with pytest.raises(Refusal, match="Unreachable"):
            driver.call("terminate")

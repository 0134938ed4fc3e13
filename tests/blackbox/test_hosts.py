"""The flow that all remote providers share, with Daytona's stand-in for one."""

import contextlib
import json
import os
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from deployment import condition
from harness import BIN, wait_for
from hosting import new_hosting  # noqa: F401 (a fixture)
from standins.daytona import Daytona
from standins.machine import Machine
from test_api import faults
from wire import DEADLINE

MANAGED = {"runtime": "default", "host_type": "managed"}


@pytest.fixture
def idle_hosting(new_hosting, monkeypatch):  # noqa: F811
    """Most providers start berth-host as root, so these tests do where they can."""
    monkeypatch.setattr(Machine, "as_root", os.geteuid() == 0)
    return new_hosting(Daytona)


@pytest.fixture
def hosting(idle_hosting):
    return idle_hosting.serve()


def failure(hosting, session="s"):
    answer = hosting.api.sandboxes("acquire", session)
    assert (answer.status, answer.reason) == (502, "ClaimFailed")
    return answer.message


def await_generation(hosting, generation):
    return wait_for(lambda: (host := hosting.host())["generation"] >= generation
                    and host["hasWork"] and host, "another sandbox")


def test_a_host_is_confined_and_its_tunnel_survives_a_cut_and_a_stalled_stream(hosting):
    berth, sky = hosting.berth, hosting.stand_in
    status = hosting.bash("grep -E 'NoNewPrivs|Seccomp:|CapEff' /proc/self/status; "
                          "cat /proc/*/environ 2>/dev/null | grep -ac OMNIGENT; true").split()
    assert status == ["CapEff:", "0" * 16, "NoNewPrivs:", "1", "Seccomp:", "2", "0"]
    assert hosting.bash("id -u") == ("65532" if Machine.as_root else "1000")
    (machine,), (token,), host = sky.running(), hosting.network.tokens, hosting.host()
    assert machine.details["allowed"] == ["127.0.0.1"]
    assert len(bytes.fromhex(token)) == 32 and host["online"]
    assert [hosting.dial(each) for each in (token, token[::-1], "")] == [400, 401, 401]
    assert host["name"] in berth.run("get", "hosts").stdout
    assert "release its claim" in berth.fails("delete", "host", host["name"])
    stored = [each for top in (berth.state, machine.root) for each in top.rglob("*")]
    assert not [each for each in stored if each.is_file() and token.encode() in each.read_bytes()]

    stalled = berth.start("run", "--session", "s", "--", "yes")
    assert stalled.stdout.read(2) == b"y\n"
    payload = os.urandom(3 << 20)
    echoed = berth.run("run", "--session", "s", "--", "cat", input=payload, text=False)
    assert echoed.stdout == payload

    hosting.network.cut()
    wait_for(lambda: len(hosting.network.tokens) > 1 and hosting.host()["online"], "a new tunnel")
    stalled.stdout.close()
    stalled.wait(DEADLINE)
    assert wait_for(lambda: berth.run("run", "--session", "s", "--", "echo", "back",
                                      check=False).stdout) == "back\n"
    assert sky.machines == [machine] and hosting.host()["generation"] == 1


def test_a_class_needs_no_image_may_open_the_network_and_holds_no_credential(hosting):
    hosting.define_class(provider={"apiKey": hosting.stand_in.key})
    assert 'no option "apiKey"' in failure(hosting, "keyed")
    hosting.define_class(provider={"openNetwork": True})
    hosting.api.acquire()
    (machine,) = hosting.stand_in.running()
    assert machine.details["allowed"] is None and "buildpack-deps" in str(machine.details["spec"])
    assert condition(hosting.claim(), "NetworkConfined")["status"] == "False"


def test_the_search_tools_need_no_ripgrep_in_the_image(hosting):
    hosting.define_class(env=[{"name": "PATH", "value": "/nowhere"}])
    tools = hosting.api.mcp(hosting.api.acquire())
    tools.call("Write", file_path="src/a.c", content="int a;\n")
    assert tools.call("Glob", pattern="*.c").text == "src/a.c\n"
    assert tools.call("Grep", pattern="int").text == "src/a.c:1:int a;\n"


def test_a_killed_sandbox_returns_under_its_host_id_with_its_synced_work(hosting):
    hosting.bash("echo synced > kept")
    hosting.api.promote()
    hosting.bash("echo later > lost")
    before = hosting.host()
    hosting.stand_in.machines[0].kill()

    after = await_generation(hosting, 2)
    assert after["name"] == before["name"] and after["sandboxId"] != before["sandboxId"]
    assert hosting.bash("ls; cat kept").split() == ["kept", "synced"]
    assert hosting.dial(hosting.network.tokens[0]) == 401


@pytest.mark.heavy
def test_work_is_fetched_ahead_of_the_cap_and_when_the_server_dies(hosting):
    hosting.define_class(provider={"lifetimeSeconds": 1})
    write = partial(hosting.berth.run, "run", "--session", "s", "--", "sh", "-c", check=False)
    wait_for(lambda: write("echo unsynced > note").returncode == 0, "a command to get through")
    host = hosting.host()
    assert await_generation(hosting, host["generation"] + 1)["name"] == host["name"]
    assert wait_for(lambda: write("cat note").stdout) == "unsynced\n"
    hosting.api.release()

    hosting.define_class()
    hosting.api.acquire()
    generation = hosting.host()["generation"]
    write("echo unsynced > note; kill -9 $PPID")
    await_generation(hosting, generation + 1)
    assert hosting.bash("cat note") == "unsynced"


def test_work_that_returns_is_whole_however_odd_and_bounded_by_the_size_limit(hosting):
    hosting.define_class(filesystem={"workspace": {"sizeLimit": "2Mi"}})
    hosting.bash("printf x > \"$(printf 'odd\\377\\nname')\"; mkdir shut; echo y > shut/in; "
                 "chmod 0 shut/in shut; truncate -s 64M sparse; echo z >> sparse; "
                 "(for i in $(seq 25); do mkdir $(printf %0200d 0); cd -P 0*; done; touch deep)")
    result = hosting.content / hosting.api.promote()["syncedTo"]
    assert (result / os.fsdecode(b"odd\xff\nname")).read_text() == "x"
    assert (result / "shut").stat().st_mode & 0o777 == 0
    (result / "shut").chmod(0o700)
    assert (result / "shut/in").stat().st_size == 2
    sparse = (result / "sparse").stat()
    assert sparse.st_size == (64 << 20) + 2 and sparse.st_blocks < 1000
    assert subprocess.check_output(["find", result, "-name", "deep", "-printf", "%d"]) == b"26"

    hosting.bash("head -c 3M /dev/urandom > large")
    answer = hosting.api.sandboxes("release")
    assert answer.status == 502 and "sizeLimit" in answer.message and "lost" in answer.message
    hosting.await_phase(None)
    assert (result / "sparse").exists() and not (result / "large").exists()
    hosting.await_nothing_left()


@pytest.mark.heavy
def test_work_that_cannot_be_fetched_keeps_its_claim_and_its_sandbox(hosting):
    hosting.define_runtime("doomed")
    for session, runtime in (("s", "default"), ("gone", "doomed")):
        hosting.bash("head -c 300K /dev/urandom > work", session, runtime=runtime)
    hosting.network.largest = 100 << 10
    with ThreadPoolExecutor() as pool:
        doomed = pool.submit(hosting.api.sandboxes, "release", "gone", runtime="doomed")
        for answer in (hosting.api.sandboxes("release"), doomed.result()):
            assert answer.status == 502 and "keeps its work" in answer.message
    wait_for(lambda: condition(hosting.claim(), "Synced").get("reason") == "SyncFailed")
    hosting.delete("agentruntimes", "doomed")
    wait_for(lambda: len(hosting.stand_in.running()) == 1, "the deleted runtime's sandbox to go")

    hosting.network.largest = None
    hosting.await_phase(None)
    assert [(each / "work").stat().st_size for each in hosting.results()] == [300 << 10]
    hosting.await_nothing_left()


def release_unanswered(api):
    with contextlib.suppress(OSError):
        api.sandboxes("release")


@pytest.mark.parametrize("step", [
    "provision", pytest.param("put", marks=pytest.mark.heavy), "exec", "terminate"])
def test_a_crash_between_steps_leaks_nothing(hosting, step):
    sky = hosting.stand_in
    gate = sky.hold(step, after=step != "terminate")
    hosting.api.sandboxes("acquire", wait=step == "terminate")
    if step == "terminate":
        hosting.bash("echo kept > note")
        threading.Thread(target=release_unanswered, args=(hosting.api,)).start()
    assert gate.reached.wait(DEADLINE)
    (first,) = sky.running()
    hosting.crash()
    sky.mend()

    wait_for(lambda: not first.alive, "the first sandbox to be terminated")
    if step != "terminate":
        hosting.bash("echo kept > note")
        hosting.api.release()
    hosting.await_phase(None)
    hosting.await_nothing_left()
    assert [(each / "note").read_text() for each in hosting.results()] == ["kept\n"]


def test_errors_name_their_cause_and_only_what_is_safe_is_retried(idle_hosting):
    hosting, sky = idle_hosting.serve(env={"DAYTONA_API_KEY": None}), idle_hosting.stand_in
    assert "Daytona: cannot prepare: DAYTONA_API_KEY is not set" in failure(hosting)
    assert sky.steps == []
    hosting.berth.stop()
    hosting.serve()

    for how, after, words, tries in [(402, False, "quota", 1), (500, True, "HTTP 500", 1),
                                     (429, False, "rate limit", 4), ("garbled", True, "garbled", 1),
                                     ("dropped", True, "cannot provision", 1)]:
        sky.steps.clear()
        sky.fail("provision", how, times=99, after=after)
        assert words in failure(hosting, str(how))
        assert sky.steps.count("provision") == tries or how == "dropped"
        if after:  # It may yet take effect.
            (host,) = [each for each in hosting.hosts() if each["spec"]["session"] == str(how)]
            assert any(each["doubtful"] for each in host["status"]["leftovers"])
        sky.mend()
        hosting.await_nothing_left()

    hosting.define_class(provider={"lifetime": 1})
    assert "lifetimeSeconds" in failure(hosting, "misspelt")


@pytest.mark.heavy
def test_a_silent_provider_times_out_and_a_refused_termination_is_repeated(hosting):
    sky = hosting.stand_in
    hosting.define_class(startupTimeout="1s")
    sky.hold("provision", after=True)
    sky.fail("terminate", 403, times=2)
    assert "startupTimeout" in failure(hosting)
    hosting.await_nothing_left()


def test_work_waits_for_a_service_that_its_host_can_reach(hosting):
    hosting.bash("echo unsynced > note")
    hosting.berth.stop()
    hosting.berth.serve(env=hosting.stand_in.env)
    hosting.await_phase("Failed")
    wait_for(lambda: "waits for `berth serve --public-url`" in hosting.berth.log, "the warning")
    hosting.berth.stop()
    hosting.serve()
    result = hosting.content / hosting.api.release()["syncedTo"]
    assert (result / "note").read_text() == "unsynced\n"
    hosting.await_nothing_left()


def test_work_waits_for_a_socket_that_cannot_be_made_yet(hosting):
    hosting.bash("echo unsynced > note")
    hosting.berth.stop()
    # The socket is named after the sandbox, so this puts it in a directory that is missing.
    with contextlib.closing(sqlite3.connect(hosting.berth.state / "store.db")) as store, store:
        store.execute("UPDATE objects SET body = json_set(body, '$.status.sandboxName', 'later/x') "
                      "WHERE kind = 'Host'")
    hosting.serve()
    wait_for(lambda: "cannot dial back" in hosting.berth.log, "the warning")
    (hosting.berth.state / "hosts/later").mkdir()
    assert hosting.bash("cat note") == "unsynced"


def test_a_sandbox_that_dials_back_is_not_gone_whatever_its_provider_once_said(hosting):
    sky, network = hosting.stand_in, hosting.network

    def await_a_tunnel(dialled):
        wait_for(lambda: len(network.tokens) > dialled and hosting.berth.run(
            "run", "--session", "s", "--", "true", check=False).returncode == 0, "a new tunnel")

    hosting.bash("echo unsynced > note")
    gate = sky.hold("keep_alive")
    network.down = True
    network.cut()
    assert gate.reached.wait(DEADLINE)
    network.down = False
    await_a_tunnel(1)
    sky.fail("keep_alive", 404)
    gate.opened.set()
    wait_for(lambda: "(HTTP 404)" in hosting.berth.log, "the provider's answer")
    dialled = len(network.tokens)
    network.cut()
    await_a_tunnel(dialled)
    assert hosting.bash("cat note") == "unsynced"


def test_a_deleted_runtime_takes_its_sandboxes_along(hosting):
    hosting.define_runtime("other")
    hosting.api.acquire(runtime="other")
    hosting.delete("agentruntimes", "other")
    hosting.await_nothing_left()
    wait_for(lambda: not hosting.hosts(), "the Host to go")


@pytest.fixture
def repository(tmp_path):
    """The URL of one that holds README."""
    (tmp_path / "README").write_text("cloned\n")
    subprocess.run("git init -q . && git add . && git -c user.name=t -c user.email=t@example.com "
                   "commit -qm first && git update-server-info",
                   shell=True, check=True, cwd=tmp_path)
    server = ThreadingHTTPServer(("127.0.0.1", 0),
                                 partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/.git"
    server.shutdown()
    server.server_close()


def test_a_managed_session_clones_its_repo_over_a_verified_tunnel(idle_hosting, certificate,
                                                                  repository):
    hosting, berth = idle_hosting, idle_hosting.berth
    hosting.url = f"https://localhost:{hosting.network.port}"
    tls = ["--tls-cert", certificate.cert, "--tls-key", certificate.key]
    hosting.serve(*tls)
    assert "certificate" in berth.fails("sandbox", "create", "--provider", "daytona")
    berth.stop()
    hosting.url = f"https://127.0.0.1:{hosting.network.port}"
    hosting.serve(*tls, "--public-ca", certificate.cert)
    hosting.delete("sandboxclasses", "codegen")

    made = berth.json("sandbox", "create", "--provider", "daytona", "--repo", repository)
    assert made["host_id"] == hosting.host()["name"]
    assert berth.run("sandbox", "connect", "--provider", "daytona", "--", "cat",
                     "README").stdout == "cloned\n"

    hosting.define_runtime("other")
    berth.ca_file = certificate.cert
    path = f"/v1/sessions/{made['session']}"
    assert berth.remote(berth.new_token("other")).request("DELETE", path).status == 404
    answer = berth.remote(berth.new_token()).request("DELETE", path)
    assert (hosting.content / answer.json["syncedTo"] / "README").read_text() == "cloned\n"
    assert hosting.stand_in.running() == [] and berth.request("DELETE", path).status == 404

    document = berth.get("/openapi.json").json
    asked = MANAGED | {"provider": "daytona", "repo": repository}
    for name, value in [("SessionRequest", asked), ("Session", made), ("SyncReport", answer.json)]:
        assert not faults(document, {"$ref": name}, value)


def test_a_caller_who_hangs_up_on_a_new_session_leaves_no_sandbox(hosting):
    gate, body = hosting.stand_in.hold("exec"), json.dumps(MANAGED).encode()
    with hosting.api.connect() as sock:
        sock.sendall(b"POST /v1/sessions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s"
                     % (len(body), body))
        assert gate.reached.wait(DEADLINE) and hosting.stand_in.running()
    wait_for(lambda: not hosting.claims(), "the claim to go")
    hosting.await_nothing_left()


def test_a_session_that_cannot_be_had_is_refused_and_leaves_no_claim(berth):
    for body, status, words in [
        ({"host_type": "external"}, 400, "managed"),
        ({"provider": "bwrap"}, 400, "no provider"),
        ({"provider": "daytona", "repo": "https://me:secret@git.example/a"}, 400, "password"),
        ({"provider": "daytona", "runtime": "missing"}, 404, "missing"),
        ({"provider": "daytona"}, 502, "--public-url"),
        ({}, 400, "must name a provider"),
    ]:
        answer = berth.post("/v1/sessions", MANAGED | body)
        assert answer.status == status and words in answer.message
    assert berth.claims() == []


@pytest.mark.heavy
def test_a_sandbox_that_stays_silent_is_replaced(hosting):
    hosting.define_class(provider={"reconnectSeconds": 1})
    hosting.api.acquire()
    hosting.network.down = True
    hosting.network.cut()
    wait_for(lambda: not hosting.stand_in.machines[0].alive, "the sandbox to be terminated")
    hosting.network.down = False
    await_generation(hosting, 2)


@pytest.mark.heavy
def test_hosts_work_with_a_process_for_each_role(idle_hosting):
    hosting, berth = idle_hosting, idle_hosting.berth
    berth.start_service("--roles", "api", "--listen", "127.0.0.1:0")
    berth.service, _ = berth.start_service(
        "--roles", "reconciler,reaper", "--public-url", hosting.url,
        env=hosting.stand_in.env | {"no_proxy": "*"})
    wait_for(lambda: berth.get("/v1/resources/hosts").status == 200, "the api to join")
    hosting.define_class()
    assert hosting.bash("echo apart") == "apart"
    berth.release()
    hosting.await_nothing_left()


def test_berth_host_by_itself_says_what_it_lacks():
    done = subprocess.run([BIN / "berth-host", "--detach"], env={}, capture_output=True, text=True)
    assert done.returncode == 1 and "OMNIGENT_HOST_TOKEN" in done.stderr

"""berth serve --roles and --join, and the proxy's child process."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path

import pytest

from confinement import descendants
from deployment import Split, read_process
from harness import BERTH, is_running, wait_for
from wire import DEADLINE, connect_unix

ROLES = ["api", "reconciler", "reaper", "proxy"]


@pytest.fixture
def split(idle_berth):
    with contextlib.closing(Split(idle_berth)) as made:
        made.define_sandbox()
        yield made


def await_processes(berth, *names):
    wait_for(lambda: {each["process"] for each in berth.json("actors")["items"]} == set(names),
             f"{names} on the debug socket")


def proxy_child(berth):
    return next((pid for pid in descendants(berth.pid, proxy=True)
                 if "\0proxy\0" in read_process(pid, "cmdline")), None)


def test_a_client_loads_no_library_of_the_service():
    loaded = subprocess.run(["ldd", BERTH], capture_output=True, text=True, check=True).stdout
    assert "libuv" in loaded and "libnng" not in loaded and "libcurl" not in loaded


def test_the_proxy_is_a_child_that_returns_and_dies_with_its_parent(idle_berth):
    berth = idle_berth
    berth.serve(env={"A_SECRET": "hush"})
    await_processes(berth, "serve", "proxy")
    first = proxy_child(berth)
    if os.geteuid() == 0:
        assert "hush" not in read_process(first, "environ")
        opened = [os.path.realpath(each) for each in Path(f"/proc/{first}/fd").iterdir()]
        assert not [each for each in opened if each.startswith(f"{berth.state}/")]
    else:
        with pytest.raises(PermissionError):
            Path(f"/proc/{first}/environ").read_text()

    os.kill(first, signal.SIGKILL)
    wait_for(lambda: proxy_child(berth) not in (None, first), "a new proxy")
    await_processes(berth, "serve", "proxy")
    second = proxy_child(berth)
    assert "ended with status 137" in berth.log
    berth.kill()
    wait_for(lambda: not is_running(second), "the proxy to end")


def test_killing_any_one_role_loses_nothing_that_was_acknowledged(split):
    split.define_runtime("brief", idleTimeout="1s")
    split.bash("echo kept > file", "kept")
    acknowledged, done = [], threading.Event()

    def churn():
        while not done.is_set():
            name = f"r{len(acknowledged)}"
            with contextlib.suppress(OSError, HTTPException, AssertionError):
                split.define_class(name)
                acknowledged.append(name)
            done.wait(0.02)

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        try:
            for role in ROLES:
                split.api.acquire(role, runtime="brief")
                before = len(acknowledged)
                split.crash_role(role)
                wait_for(lambda: len(acknowledged) > before + 1, f"a write after {role} was killed")
                assert split.bash("cat file", "kept") == "kept"
        finally:
            done.set()
        churning.result()

    stored = split.api.get("/v1/resources/sandboxclasses").json["items"]
    assert set(acknowledged) <= {each["metadata"]["name"] for each in stored}
    wait_for(lambda: split.phases() == {"kept": "Bound"}, "the idle claims to be reaped")
    assert 'berth_claims{phase="Bound"} 1' in split.api.get("/metrics").text


def test_commands_see_and_stop_every_process(split):
    berth = split.api
    await_processes(berth, *ROLES)
    trace = berth.start("trace", "*", "-o", "json", text=True)
    assert "tracing" in trace.stderr.readline()
    assert berth.run("run", "--env", "SECRET=hush", "printenv", "SECRET").stdout == "hush\n"
    token, seen = (berth.state / "link.token").read_text(), set()
    while not {("api", "api"), ("reconciler", "claim"), ("reaper", "reaper")} <= seen:
        line = trace.stdout.readline()
        assert "hush" not in line and token not in line
        seen.add((json.loads(line)["process"], json.loads(line)["actor"].split("/")[0]))

    assert "already running" in berth.fails("serve", "--roles", "api")
    assert f"as process {split.joiners['reaper'].pid};" in berth.fails("serve", "--roles", "reaper")
    split.kill("proxy")
    checks = berth.json("doctor", check=False)["items"]
    report = {each["subject"]: each["result"] for each in checks}
    assert (report["role reaper"], report["role proxy"]) == ("ok", "warning")

    berth.run("stop")
    assert [each.wait(DEADLINE) for each in (berth.service, *split.joiners.values())] == [0, 0, 0]


def test_an_api_is_ready_only_with_a_reconciler_and_outlasts_it(idle_berth):
    berth = idle_berth
    _, lines = berth.start_service("--roles", "api,reaper", "--listen", "127.0.0.1:0",
                                   "--join", f"ipc://{berth.state}")
    assert lines[-1] == f"joining ipc://{berth.state}/link.sock"
    assert (berth.get("/healthz").status, berth.get("/readyz").status) == (200, 503)

    def start_reconciler():
        berth.service, said = berth.start_service("--roles", "reconciler")
        assert said == [f"other roles join at ipc://{berth.state}/link.sock"]
        wait_for(lambda: berth.get("/readyz").status == 200, "the api to be ready")

    start_reconciler()
    caller = berth.remote(berth.new_token())
    berth.kill()
    wait_for(lambda: berth.get("/readyz").status == 503, "the api to notice")
    start_reconciler()
    assert caller.get("/v1/whoami").status == 200
    berth.run("token", "--runtime", "default", "--revoke")
    assert caller.get("/v1/whoami").status == 401
    [listed] = wait_for(lambda: berth.json("actors", "api")["items"], "the api to be shown")
    assert listed["process"] == "api,reaper"
    berth.run("stop")


def test_an_api_that_never_had_a_reconciler_can_be_stopped(idle_berth):
    api, _ = idle_berth.start_service("--roles", "api")
    idle_berth.run("stop")
    assert api.wait(DEADLINE) == 0


def test_a_client_starts_no_service_beside_separate_roles(idle_berth):
    idle_berth.serve("--roles", "reconciler,reaper")
    assert "start `berth serve --roles api`" in idle_berth.fails("get", "claims")


def test_roles_join_over_tls_with_a_certificate_and_the_token(new_berth, certificate):
    home, away, third = new_berth(), new_berth(), new_berth()
    tls = ["--link-ca", certificate.cert, "--link-cert", certificate.cert,
           "--link-key", certificate.key]
    [line] = home.serve("--roles", "reconciler,reaper", "--join", "tls+tcp://127.0.0.1:0", *tls)
    join = ["--join", line.split()[-1], "--link-server-name", "localhost", *tls]
    assert "the token is refused" in third.fails("serve", "--roles", "api", *join)

    join += ["--link-token-file", home.state / "link.token"]
    assert "another process has the role reaper" in third.fails("serve", "--roles", "reaper", *join)
    away.serve("--roles", "api,proxy", *join)
    wait_for(lambda: away.get("/readyz").status == 200, "the api to join")
    assert away.run("run", "echo", "far").stdout == "far\n"


def test_bad_traffic_ends_only_its_own_link(split):
    for data, reason in [(b"GET / HTTP/1.1\r\n\r\n", "not a link's envelope"),
                         (b"\x92\xcc\x02\xc6\0\0\0\0", "link version 2 is newer")]:
        with connect_unix(split.api.state / "link.sock") as sock:
            sock.sendall(data)
            sock.shutdown(socket.SHUT_WR)
            wait_for(lambda: reason in split.api.log, reason)
    assert split.claims() == []
    assert "(reconciler) was lost" not in split.api.log


def test_a_reconciler_of_a_newer_version_is_refused(idle_berth):
    with socket.socket(socket.AF_UNIX) as server, contextlib.chdir(idle_berth.scratch):
        server.bind("newer.sock")
        server.listen()
        server.settimeout(DEADLINE)
        joiner = idle_berth.start("serve", "--roles", "reaper", "--join", "ipc://newer.sock")
        with server.accept()[0] as link:
            link.sendall(b"\x92\xcc\x09\xc6\0\0\0\0")
            assert joiner.wait(DEADLINE) == 1
    assert b"cannot join: link version 9 is newer" in joiner.stderr.read()


def test_bad_flags_say_what_to_do_and_start_nothing(idle_berth):
    (idle_berth.scratch / "short").write_text("password\n")
    for flags, complaint in [
        (["--roles", "api,reeper"], 'did you mean "reaper"?'),
        (["--roles", ","], "give some of api,reconciler,reaper,proxy"),
        (["--roles", "reaper", "--listen", "0"], "the process that has the role api"),
        (["--join", "tcp://localhost:1"], "ipc://PATH or tls+tcp://HOST:PORT"),
        (["--join", "tls+tcp://localhost"], "ipc://PATH or tls+tcp://HOST:PORT"),
        (["--join", "tls+tcp://localhost:1"], "needs --link-ca, --link-cert and --link-key"),
        (["--link-ca", "ca.pem"], "need --join tls+tcp://"),
        (["--link-token-file", "short"], "at least 32 characters"),
        (["--join", "ipc://short"], "not a socket"),
    ]:
        assert complaint in idle_berth.fails("serve", *flags)
    assert not list(idle_berth.state.glob("*.sock"))
    assert (idle_berth.scratch / "short").read_text() == "password\n"

"""Starting and stopping the service, by hand and on demand, and its state directory."""

import json
import os
import re
import resource as limits
import signal
import socket
import stat
from pathlib import Path

import pytest

from confinement import descendants
from harness import is_running, resource, wait_for
from wire import DEADLINE


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def soft_and_hard(pid, name):
    return re.search(rf"^{name} +(\S+) +(\S+)", Path(f"/proc/{pid}/limits").read_text(), re.M)


# berth serve


def test_serve_says_where_it_listens(idle_berth):
    unix, tcp = idle_berth.serve("--listen", "127.0.0.1:0")
    assert unix == f"listening on unix:{idle_berth.state}/api.sock"
    assert re.fullmatch(r"listening on http://127\.0\.0\.1:[1-9]\d*", tcp)
    assert idle_berth.get("/readyz").status == 200
    assert idle_berth.remote(None).get("/healthz").status == 200
    assert "warning" not in idle_berth.log


def test_serve_warns_of_plain_http_off_loopback(idle_berth):
    idle_berth.serve("--listen", "0.0.0.0:0")
    assert "is plain HTTP" in idle_berth.log


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_it_with_nothing_left(idle_berth, number):
    idle_berth.serve(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    idle_berth.acquire()
    family = descendants(idle_berth.pid, proxy=True)
    assert family

    idle_berth.service.send_signal(number)
    assert idle_berth.service.wait(DEADLINE) == 0
    assert [pid for pid in family if is_running(pid)] == []
    assert [path for path in idle_berth.state.rglob("*") if path.is_socket()] == []


def test_under_nohup_it_outlasts_a_hangup(idle_berth):
    idle_berth.serve(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    idle_berth.service.send_signal(signal.SIGHUP)
    idle_berth.acquire()
    assert idle_berth.service.poll() is None


def test_a_second_service_is_refused_and_harms_nothing(berth):
    for flags in ([], ["--background"]):
        assert "already running" in berth.fails("serve", *flags, status=1)
    assert berth.pid == berth.service.pid
    assert berth.get("/readyz").status == 200


def test_serve_raises_its_descriptor_limit(idle_berth):
    hard = limits.getrlimit(limits.RLIMIT_NOFILE)[1]
    idle_berth.serve(preexec_fn=lambda: limits.setrlimit(limits.RLIMIT_NOFILE, (128, hard)))
    assert soft_and_hard(idle_berth.pid, "Max open files")[1] == str(hard)


def test_files_are_in_force_before_the_first_request(idle_berth, tmp_path):
    (tmp_path / "closed.json").write_text(json.dumps(resource("AgentRuntime", "default", {})))
    idle_berth.serve("-f", tmp_path)
    assert idle_berth.sandboxes("acquire").reason == "SandboxesDisabled"


def test_a_bad_file_starts_nothing(idle_berth, tmp_path):
    bad = tmp_path / "bad.json"
    bad.write_text(json.dumps(resource("AgentRuntime", "r", {"sandbx": {}})))
    assert "bad.json:1" in idle_berth.fails("serve", "-f", bad, status=1)
    assert not idle_berth.state.exists()


@pytest.mark.parametrize("flags", [[], ["--background"]])
def test_a_port_in_use_is_named(idle_berth, flags):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        complaint = idle_berth.fails("serve", "--listen", address, *flags, status=1)
    assert address in complaint and "in use" in complaint
    assert not (idle_berth.state / "api.sock").exists()


def test_a_bad_certificate_is_named(idle_berth, certificate):
    flags = ["--listen", "127.0.0.1:0", "--tls-cert", "absent.pem", "--tls-key", certificate.key]
    assert "absent.pem" in idle_berth.fails("serve", *flags, status=1)


def test_background_returns_once_it_is_ready(idle_berth):
    lines = idle_berth.run("serve", "--background", "--listen", "127.0.0.1:0").stdout.splitlines()
    idle_berth.listen_url = lines[1].split()[-1]
    assert idle_berth.remote(None).get("/readyz").status == 200


# berth stop


def test_stop_waits_until_it_is_gone_and_claims_return(berth):
    claim = berth.acquire()["claim"]
    family = descendants(berth.pid, proxy=True)
    berth.run("stop")
    assert berth.pid is None
    assert [pid for pid in family if is_running(pid)] == []
    assert berth.service.wait(DEADLINE) == 0

    berth.serve()
    assert berth.acquire()["claim"] == claim


def test_stop_starts_no_service(idle_berth):
    idle_berth.run("stop")
    assert not (idle_berth.state / "store.db").exists()


def test_a_service_that_lost_its_socket_is_reported(berth):
    (berth.state / "api.sock").unlink()
    for command in ("stop", "actors"):
        assert f"`kill {berth.pid}`" in berth.fails(command, status=1)


# On demand


def test_many_clients_at_once_start_one_service(idle_berth):
    clients = [idle_berth.start("token", "--runtime", "default") for _ in range(12)]
    results = [(*client.communicate(timeout=DEADLINE), client.returncode) for client in clients]
    assert [(err, status) for _, err, status in results] == [(b"", 0)] * 12
    assert idle_berth.json("token", "--runtime", "default", "--revoke") == {"revoked": 12}


def test_a_client_starts_the_next_service_after_any_end(idle_berth):
    pids = set()
    for number in (signal.SIGKILL, signal.SIGTERM) * 2:
        idle_berth.run("get", "classes")
        pids.add(pid := idle_berth.pid)
        os.kill(pid, number)
        wait_for(lambda: not is_running(pid) or not (idle_berth.state / "api.sock").exists())
    assert len(pids) == 4


def test_it_inherits_nothing_from_its_first_caller(idle_berth):
    def spoil():
        os.umask(0o777)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        limits.setrlimit(limits.RLIMIT_FSIZE, (1, limits.getrlimit(limits.RLIMIT_FSIZE)[1]))

    reader, writer = os.pipe()
    idle_berth.run("get", "classes", preexec_fn=spoil, pass_fds=[writer], env={"SECRET": "hush"})
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b"", "nobody else holds the pipe"
    os.close(reader)

    pid = idle_berth.pid
    proc = Path(f"/proc/{pid}")
    status = dict(line.split(":\t") for line in (proc / "status").read_text().splitlines())
    names = [entry.split("=")[0] for entry in (proc / "environ").read_text().split("\0") if entry]
    assert sorted(names) == ["BERTH_ON_DEMAND", "BERTH_STATE", "PATH"]
    assert os.readlink(proc / "cwd") == "/"
    assert os.getsid(pid) == pid
    assert status["Umask"] == "0022"
    assert mode_of(idle_berth.state / "service.log") == 0o600
    assert not int(status["SigIgn"], 16) & (1 << signal.SIGUSR1 - 1 | 1 << signal.SIGCHLD - 1)
    assert not int(status["SigBlk"], 16) & 1 << signal.SIGUSR2 - 1
    assert len(set(soft_and_hard(pid, "Max file size").groups())) == 1
    assert idle_berth.run("run", "echo", "hello").stdout == "hello\n"


def test_its_failure_to_start_reaches_the_client(idle_berth):
    idle_berth.state.mkdir()
    (idle_berth.state / "store.db").write_text("not a database" * 100)
    complaint = idle_berth.fails("get", "classes", status=1)
    assert "cannot start the service" in complaint and "store.db" in complaint
    assert (idle_berth.state / "store.db").read_text() == "not a database" * 100


def test_its_log_is_bounded(idle_berth):
    idle_berth.state.mkdir()
    log = idle_berth.state / "service.log"
    log.write_text("old\n" * 300_000)
    broken = {"command": ["/absent"], "trusted": True}
    idle_berth.apply(resource("SandboxClass", "codegen", broken))
    assert idle_berth.sandboxes("acquire").reason == "ClaimFailed"

    wait_for(lambda: (idle_berth.state / "service.log.1").exists() and log.exists())
    assert re.match(r"\d{4}-\d\d-\d\dT\S+Z ", wait_for(log.read_text))


# The state directory


@pytest.mark.parametrize("env, place", [
    ({"BERTH_STATE": "a/b"}, "a/b"),
    ({"BERTH_STATE": "", "XDG_STATE_HOME": "{}/xdg"}, "xdg/berth"),
    ({"BERTH_STATE": None, "XDG_STATE_HOME": "relative"}, "home/.local/state/berth"),
    ({"BERTH_STATE": "{}/" + "long " * 40 + "é'\"$x"}, "long " * 40 + "é'\"$x"),
], ids=["relative", "xdg", "home", "long"])
def test_the_state_directory_is_found_and_private(new_berth, tmp_path, env, place):
    berth = new_berth(tmp_path / place)
    env = {name: value and value.format(tmp_path) for name, value in env.items()}
    done = berth.run("run", "echo", "hello", env=env | {"HOME": tmp_path / "home"}, cwd=tmp_path)
    assert done.stdout == "hello\n"
    assert berth.pid
    assert mode_of(berth.state) == 0o700
    assert {mode_of(path) for path in berth.state.glob("store.db*")} == {0o600}
    assert mode_of(berth.state / "api.sock") == mode_of(berth.state / "debug.sock") == 0o600


def test_an_open_state_directory_is_closed_unless_it_has_other_uses(new_berth, tmp_path):
    for name in ("empty", "shared", "shared/other", "sticky"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o1777 if name == "sticky" else 0o755)

    new_berth(tmp_path / "empty").run("stop")
    assert mode_of(tmp_path / "empty") == 0o700
    for name, mode in (("shared", 0o755), ("sticky", 0o1777)):
        assert "set BERTH_STATE" in new_berth(tmp_path / name).fails("actors", status=1)
        assert mode_of(tmp_path / name) == mode


if os.geteuid() == 0:  # Nobody else can make one.
    def test_another_users_directory_is_refused(idle_berth):
        idle_berth.state.mkdir()
        os.chown(idle_berth.state, 12345, 12345)
        assert "belongs to another user" in idle_berth.fails("actors", status=1)
        assert list(idle_berth.state.iterdir()) == []


def test_a_file_is_refused(idle_berth):
    idle_berth.state.touch()
    assert "not a directory" in idle_berth.fails("actors", status=1)
    idle_berth.state.unlink()

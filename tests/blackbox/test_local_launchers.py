"""What the launchers gvisor, landlock and none promise, and what they refuse."""

import os
import signal
import socket
import tempfile

import pytest
from confinement import (cgroups, conditions, descendants, python, refusal, set_class, shell,
                         succeeds)
from connecting import host, url
from harness import is_running, wait_for
from sandboxes import sh

# The sanitizers' builds are not run under gVisor.
GVISOR = pytest.param("gvisor", marks=pytest.mark.once)


@pytest.fixture
def lenient(idle_berth):
    idle_berth.serve("--allow-unconfined")
    return idle_berth


@pytest.mark.parametrize("launcher", [GVISOR, "landlock", "none"])
def test_a_sandbox_works_without_privileges_and_leaves_no_process(lenient, launcher):
    set_class(lenient, launcher=launcher)
    box = shell(lenient)
    assert box.bash("id -u").strip() != "0"
    assert box.bash("grep CapEff /proc/self/status").split()[1] == "0" * 16
    assert box.bash("echo kept > file; mktemp > /dev/null && touch ~/a && ls").strip() == "file"
    assert not succeeds(box, "chmod u+s file")
    assert sh(lenient, "cat file; exit 3", "--session", "s", check=False).returncode == 3

    ours, theirs = os.openpty()
    sh(lenient, "test -t 0 && test -t 1", "--session", "s", stdin=theirs, stdout=theirs)
    os.close(ours)
    os.close(theirs)

    box.bash("(setsid sleep 1000 > /dev/null 2>&1 &)")
    _, *inside = descendants(lenient.pid)
    lenient.release()
    wait_for(lambda: not any(map(is_running, inside)), "its processes to end")
    wait_for(lambda: not list(lenient.state.glob("run/*/*.scratch")), "its scratch to go")


def test_variables_follow_scratch_in_lists_too_but_not_out_of_a_lent_directory(lenient):
    set_class(lenient, launcher="none")
    with tempfile.TemporaryDirectory(dir="/tmp") as lent:
        box = shell(lenient, dir=lent, env=[f"A={lent}/src", "B=/usr/bin:/tmp/a::/tmp/b:",
                                            "C=host:/tmp/a"])
        tmp, *values = box.bash("echo $TMPDIR $A $B $C").split()
        lenient.release()
    assert tmp != "/tmp"
    assert values == [f"{lent}/src", f"/usr/bin:{tmp}/a::{tmp}/b:", "host:/tmp/a"]


@pytest.mark.parametrize("launcher", [GVISOR, "landlock"])
def test_a_sandbox_reaches_nothing_outside(berth, tmp_path, launcher):
    set_class(berth, launcher=launcher)
    box = shell(berth)
    (tmp_path / "secret").write_text("secret")
    assert not succeeds(box, f"cat {tmp_path}/secret")
    assert not succeeds(box, f"ls {berth.state}")
    assert not succeeds(box, f"kill -0 {berth.pid}")
    assert not succeeds(box, f"cat /proc/{berth.pid}/environ")
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert python(box, f"""
import socket
for family, address in [(socket.AF_INET, {server.getsockname()}),
                        (socket.AF_UNIX, "{berth.state}/api.sock")]:
    try:
        socket.socket(family).connect(address)
    except OSError:
        print("refused")
""").split() == ["refused"] * 2


@pytest.mark.parametrize("launcher", [GVISOR, "none"])
def test_a_cgroup_that_its_processes_could_have_changed_serves_no_other(lenient, launcher):
    set_class(lenient, memory="64Gi", launcher=launcher)  # So that what it leaves is no reason.
    shell(lenient, "steady")
    steady = cgroups(lenient, launcher)
    shell(lenient)
    lenient.release()
    assert cgroups(lenient, launcher) == steady


@pytest.mark.once
def test_the_runtime_class_chooses_gvisor(berth):
    set_class(berth, runtimeClassName="gvisor")
    sh(berth, "test -e /run/berth/runsc && test $(uname -r) != " + os.uname().release)


@pytest.mark.once
def test_gvisor_has_a_proxy_a_git_guard_and_a_server_of_its_own(open_berth, serve, tmp_path):
    origin = serve()
    (tmp_path / ".git/hooks").mkdir(parents=True)
    (tmp_path / ".git/config").touch()
    set_class(open_berth, launcher="gvisor", ports=[{"name": "mcp", "port": 8080}],
              command=["/usr/bin/python3", "-m", "http.server", "8080"])
    done = sh(open_berth, f"curl -s {url(origin)} > got; touch .git/hooks/new; "
              "curl -sf --noproxy '*' 127.0.0.1:8080/got", "--allow", host(origin),
              "--dir", str(tmp_path))
    assert done.stdout == (tmp_path / "got").read_text() != ""
    assert (tmp_path / "got").stat().st_uid == os.getuid()
    assert not (tmp_path / ".git/hooks/new").exists()


def test_gvisor_without_runsc_fails_and_the_doctor_only_warns(idle_berth, tmp_path):
    env = {"BERTH_RUNSC": tmp_path / "missing"}
    checks = idle_berth.json("doctor", env=env)["items"]
    assert [each["result"] for each in checks if each["subject"] == "runsc"] == ["warning"]
    idle_berth.serve(env=env)
    assert "install the package runsc" in refusal(idle_berth, launcher="gvisor")


def test_what_a_launcher_cannot_give_is_refused(berth, tmp_path):
    (tmp_path / ".git").mkdir()
    for flags, words in [
        (["--launcher", "none"], "--allow-unconfined"),
        (["--launcher", "landlock", "--allow", "example.test"], "only way out"),
        (["--launcher", "landlock", "--dir", str(tmp_path)], "--writable-git"),
    ]:
        assert words in berth.fails("run", *flags, "true")


def test_landlock_keeps_to_its_memory_and_leaves_other_processes_alone(berth):
    set_class(berth, launcher="landlock", memory="256Mi")
    box = shell(berth)
    assert succeeds(box, "prlimit --nofile=64 true")
    assert not succeeds(box, "prlimit --nofile=64 --pid $PPID")
    hog = "import time; held = b'x' * (400 << 20); time.sleep(60)"
    assert box.bash(f'/usr/bin/python3 -c "{hog}"; echo status $?').split()[-1] == "137"


@pytest.mark.parametrize("victim", [0, 1], ids=["spawner", "keeper"])
def test_a_kept_sandbox_ends_with_what_holds_it(berth, victim):
    box = shell(berth, launcher="landlock")
    assert "PathsMoved" in conditions(berth)
    box.bash("(setsid sleep 1000 > /dev/null 2>&1 &)")
    family = descendants(berth.pid)
    os.kill(family[victim], signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, family[1:])), "its processes to end")

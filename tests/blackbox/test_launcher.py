"""Starting and ending sandboxes when things go wrong, and `berth doctor` and `berth launchers`."""

import contextlib
import ctypes
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from confinement import descendants, refusal, set_class, shell, spawner, succeeds
from harness import BIN, is_running, wait_for

STUBBORN = "setsid sh -c 'trap \"\" TERM HUP; sleep 600' >/dev/null 2>&1 &"


def run_files(berth):
    return sorted((berth.state / "run/bwrap").iterdir())


def cgroups(berth):
    """Its spawner's pool, then each sandbox's cgroup. Empty where none can be written."""
    pools = map(Path, (berth.state / "run/bwrap/cgroups").read_text().split("\0")[:-1])
    return [each for pool in pools if pool.exists() for each in [pool, *pool.glob("*/")]]


def busy_sandbox(berth, session="s"):
    """Returns every process under the service, the spawner first."""
    shell(berth, session).bash(f"echo kept > file; {STUBBORN}")
    return descendants(berth.pid)


def fake_bwrap(folder, complaint):
    program = folder / "bwrap"
    program.write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2\nexit 1\n")
    program.chmod(0o755)
    return program


def test_nothing_is_left_once_a_release_is_answered(berth):
    processes = busy_sandbox(berth)[1:]
    berth.release()
    assert not any(map(is_running, processes))
    assert [each.name for each in run_files(berth)] == ["cgroups"]
    assert all(each.name.startswith("berth-") for each in cgroups(berth))
    assert str(berth.state) not in Path("/proc/self/mountinfo").read_text()


def test_nothing_is_left_once_the_service_has_stopped(berth):
    processes, groups = busy_sandbox(berth), cgroups(berth)
    berth.stop()
    assert not any(map(is_running, processes))
    assert run_files(berth) == [] and not any(each.exists() for each in groups)


def test_the_spawner_clears_up_after_a_killed_service(berth):
    processes, groups = busy_sandbox(berth), cgroups(berth)
    berth.kill()
    wait_for(lambda: not any(map(is_running, processes)), "every process to end")
    assert run_files(berth) == [] and not any(each.exists() for each in groups)


@pytest.mark.parametrize("victim", [0, 1, 2], ids=["spawner", "bwrap", "first process"])
def test_a_sandbox_returns_on_its_files_after_a_kill(berth, victim):
    processes, files = busy_sandbox(berth), run_files(berth)
    groups = [each for each in cgroups(berth) if victim == 0 or not each.name.startswith("berth-")]
    before = berth.acquire()["addresses"]
    os.kill(processes[victim], signal.SIGKILL)

    wait_for(lambda: berth.acquire()["addresses"] != before, "another start")
    assert not any(map(is_running, processes[1:]))
    assert not any(each.exists() for each in groups + files if each.name != "cgroups")
    assert shell(berth).bash("cat file").strip() == "kept"


def test_a_sandbox_returns_although_it_locked_its_workspace(berth):
    before = berth.acquire()["addresses"]
    shell(berth).bash("echo kept > file; chmod 0 .")
    os.kill(descendants(berth.pid)[2], signal.SIGKILL)
    wait_for(lambda: berth.acquire()["addresses"] != before, "another start")
    assert shell(berth).bash("cat file").strip() == "kept"


def test_a_new_service_sweeps_after_both_were_killed(berth):
    processes, groups = busy_sandbox(berth), cgroups(berth)
    files = [each for each in run_files(berth) if each.name != "cgroups"]
    os.kill(processes[0], signal.SIGSTOP)
    berth.kill()
    os.kill(processes[0], signal.SIGKILL)

    berth.serve()
    assert shell(berth).bash("cat file").strip() == "kept"
    assert not any(map(is_running, processes)) and not any(each.exists() for each in groups + files)


def test_a_release_at_any_moment_of_a_start_leaves_no_process(berth):
    shell(berth, "first")
    before = descendants(berth.pid)
    for step in range(30):
        berth.sandboxes("acquire", f"s{step}", wait=False)
        time.sleep(step / 2000)
        berth.release(f"s{step}")
        assert descendants(berth.pid) == before


def test_a_first_process_that_bwrap_never_reported_is_swept(idle_berth, tmp_path):
    """If bwrap is killed just after it forks, its child waits for ever. This one stays so."""
    program = tmp_path / "bwrap"
    program.write_text("#!/bin/sh\nexec unshare --user --pid --fork sleep 600\n")
    program.chmod(0o755)
    idle_berth.serve(env={"BERTH_BWRAP": program})
    idle_berth.sandboxes("acquire", wait=False)

    def stuck():
        found = descendants(idle_berth.pid)
        with contextlib.suppress(OSError, IndexError):
            return Path(f"/proc/{found[2]}/comm").read_text() == "sleep\n" and found

    processes = wait_for(stuck)
    os.kill(processes[0], signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, processes)), "every process to end")


def test_services_side_by_side_leave_each_other_alone(berth, new_berth):
    box = shell(berth)
    box.bash("touch /tmp/same-sandbox")
    other = new_berth()
    other.serve()
    busy_sandbox(other)
    other.restart()
    assert succeeds(shell(other), "test -e file")
    other.stop()
    assert succeeds(box, "test -e /tmp/same-sandbox")


def open_files(pid):
    found = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # Closed since it was listed.
            found.add(os.readlink(descriptor))
    return found


def test_the_spawner_holds_nothing_of_the_service_s(berth):
    shell(berth)
    held, theirs = open_files(spawner(berth)), open_files(berth.pid)
    assert {each for each in held & theirs if not each.startswith("anon_inode:")} == set()


@pytest.mark.parametrize("complaint, remedy", [
    (None, "install the package bubblewrap"),
    ("setting up uid map: Permission denied", "apparmor_restrict_unprivileged_userns"),
    ("loopback: Failed RTM_NEWADDR: Operation not permitted", "AppArmor"),
    ("Unknown option --disable-userns", "too old"),
])
def test_without_a_working_bwrap_nothing_runs_and_the_error_has_the_remedy(
        idle_berth, tmp_path, complaint, remedy):
    env = {"BERTH_BWRAP": fake_bwrap(tmp_path, complaint) if complaint else tmp_path / "missing"}
    idle_berth.serve(env=env)
    error = idle_berth.fails("run", "touch", tmp_path / "ran", status=125)
    assert "LaunchFailed" in error and (complaint or "missing") in error and remedy in error
    assert not (tmp_path / "ran").exists()

    doctor = idle_berth.run("doctor", env=env, check=False)
    assert doctor.returncode == 1 and remedy in doctor.stdout


def test_a_filesystem_without_idmapped_mounts_serves_for_workspaces(idle_berth, tmp_path):
    """Only root's service would map one, and only root can give it a ramfs, which has none."""
    def mount_ramfs():
        libc, new_namespace, all_private = ctypes.CDLL(None), 0x20000, 0x44000
        assert libc.unshare(new_namespace) == libc.mount(None, b"/", None, all_private, None) == 0
        assert libc.mount(b"test", bytes(berth.content), b"ramfs", 0, None) == 0

    berth, source, outside = idle_berth, tmp_path / "source", tmp_path / "outside"
    (source / "deep").mkdir(parents=True)
    (source / "deep/file").write_text("first\n")
    outside.touch()
    (source / "link").symlink_to(outside)
    berth.state.mkdir(0o700)
    berth.content.mkdir()
    berth.serve(preexec_fn=mount_ramfs if os.geteuid() == 0 else None)

    berth.run("run", "--session", "s", "--from", source, "sh", "-ec",
              "echo second >> deep/file; touch new deep/new")
    result = Path(f"/proc/{berth.pid}/root{berth.content}") / berth.release()["syncedTo"]
    assert (result / "deep/file").read_text() == "first\nsecond\n"
    assert {each.lstat().st_uid for each in [*result.rglob("*"), *tmp_path.rglob("*")]} == {
        os.geteuid()}


def test_a_command_that_cannot_start_fails_the_claim_with_its_cause(berth):
    set_class(berth, command=["no-such-server"])
    assert "no-such-server: command not found" in refusal(berth)


def test_programs_work_from_a_private_directory_and_a_missing_one_is_named(idle_berth, tmp_path):
    def doctor():
        return subprocess.run([tmp_path / "berth", "doctor"], env=idle_berth.environment(),
                              capture_output=True, text=True)

    for name in ("berth", "berth-service", "berth-spawner", "berth-codegen"):
        shutil.copy(BIN / name, tmp_path)
        (tmp_path / name).chmod(0o700)
    done = doctor()
    assert done.returncode == 0 and re.search(r"warning +berth-browser .* missing", done.stdout)
    for name in ("berth-codegen", "berth-spawner"):
        (tmp_path / name).unlink()
        done = doctor()
        assert done.returncode == 1 and f"{name} must be installed beside berth" in done.stdout


def test_doctor_tries_a_real_sandbox_and_leaves_nothing(idle_berth):
    checks = {each["subject"]: each for each in idle_berth.json("doctor")["items"]}
    for subject in ("berth-spawner", "berth-codegen", "bubblewrap", "launcher bwrap"):
        assert checks[subject]["result"] == "ok"
    assert {"state directory", "ripgrep", "limits", "chromium", "agent-browser"} <= set(checks)
    assert list(idle_berth.state.iterdir()) == []


def test_doctor_reports_a_state_directory_that_cannot_be_made(idle_berth, tmp_path):
    (tmp_path / "file").touch()
    done = idle_berth.run("doctor", env={"BERTH_STATE": tmp_path / "file/state"}, check=False)
    assert done.returncode == 1 and done.stdout.startswith("failed   state directory")


def test_launchers_lists_capabilities(idle_berth):
    first = idle_berth.json("launchers")["items"][0]
    assert (first["name"], first["default"]) == ("bwrap", True)
    assert {"confines-network", "limits-resources"} <= set(first["capabilities"])
    assert idle_berth.run("launchers").stdout.splitlines()[1].split()[:2] == ["bwrap", "yes"]

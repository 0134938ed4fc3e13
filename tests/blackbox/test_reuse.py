"""What one start of a bwrap sandbox shares with the next: a template, a cgroup, a directory."""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest

from confinement import MIB, cgroups, python, set_class, shell, succeeds

pytestmark = pytest.mark.heavy

# Every entry but for what is mounted from the machine, and each file's contents.
SURVEY = """
find / /dev -xdev -printf '%p %y %l\\n' | sort -u
find /etc -xdev -type f -exec cksum {} + | sort
"""
MOUNTS = "cut -d ' ' -f 5,6 /proc/self/mountinfo"


def has_template(box):
    """A root that bwrap lays out has a /dev of its own."""
    return "/dev" not in box.bash(MOUNTS).split()


def root_of(box):
    return box.bash("stat -c %d /")


def mounts(box):
    return dict(line.split() for line in box.bash(MOUNTS).strip().splitlines())


@pytest.fixture
def in_own_mounts(idle_berth):
    """Serves in a mount namespace of its own. Gives a function that runs a script there."""
    def enter():
        libc, uid, gid = ctypes.CDLL(None), os.geteuid(), os.getegid()
        new_mounts, new_users, all_private = 0x20000, 0x10000000, 0x44000
        assert libc.unshare(new_mounts | (new_users if uid else 0)) == 0
        if uid:
            for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"),
                               ("gid_map", f"{gid} {gid} 1")):
                Path("/proc/self", name).write_text(text)
        assert libc.mount(None, b"/", None, all_private, None) == 0

    def mount(source, target):
        def act():
            libc, bind = ctypes.CDLL(None), 0x1000
            for name in ("user", "mnt") if os.geteuid() else ("mnt",):
                assert libc.setns(os.open(f"/proc/{idle_berth.pid}/ns/{name}", os.O_RDONLY), 0) == 0
            assert libc.mount(bytes(source), bytes(target), None, bind, None) == 0
        subprocess.run("true", preexec_fn=act, check=True)

    idle_berth.serve(preexec_fn=enter)
    return mount


def test_a_template_is_the_root_that_bwrap_would_make(berth):
    shared, own = shell(berth, "shared"), shell(berth, "own", ro=["/usr/bin"])
    assert has_template(shared) and not has_template(own)
    assert shared.bash(SURVEY) == own.bash(SURVEY)

    expected = mounts(own)
    assert expected.pop("/usr/bin").startswith("ro,") and expected.pop("/dev") == expected["/"]
    assert mounts(shared) == expected


def test_sandboxes_share_a_template_but_not_their_terminals(berth):
    first, second = shell(berth, "first"), shell(berth, "second")
    assert root_of(first) == root_of(second)
    assert first.bash("stat -c %d /dev/pts") != second.bash("stat -c %d /dev/pts")
    assert python(second, "import os; print(os.ttyname(os.openpty()[1]))") == "/dev/pts/0"
    for path in ("/etc/passwd", "/etc/new", "/dev/new"):
        assert not succeeds(first, f"echo >> {path}")


def test_each_shape_has_its_own_root_and_old_ones_make_way(berth):
    first = shell(berth, "first")
    for number in range(9):
        box = shell(berth, "next", env=[f"HOME=/tmp/{number}"])
        assert has_template(box)
        assert box.bash("grep sandbox /etc/passwd").split(":")[5] == f"/tmp/{number}"
        berth.release("next")
    assert first.bash("whoami").strip() == "sandbox"


def test_a_volume_over_berth_s_programs_does_not_hide_them(berth):
    set_class(berth, filesystem={"scratch": [{"mountPath": "/run", "sizeLimit": "1Mi"}]})
    assert succeeds(shell(berth), "touch /run/mine")


def test_a_start_finds_what_has_since_been_mounted_or_changed(idle_berth, in_own_mounts, tmp_path):
    disk, place, table = tmp_path / "disk", tmp_path / "place", tmp_path / "table"
    disk.mkdir()
    place.mkdir()
    (disk / "file").write_text("on the disk")
    table.write_text("first")
    table.chmod(0o644)
    copied = next(filter(Path.is_file, (Path("/etc/services"), Path("/etc/debian_version"))))
    in_own_mounts(table, copied)
    assert shell(idle_berth, "a").bash(f"cat {copied}") == "first"

    changed = table.stat().st_ctime_ns
    while table.stat().st_ctime_ns == changed:
        table.write_text("later")
    assert shell(idle_berth, "b").bash(f"cat {copied}") == "later"

    in_own_mounts(disk, place)
    box = shell(idle_berth, "c", dir=place)
    assert has_template(box) and box.bash("cat file") == "on the disk"


def test_a_cgroup_serves_again_only_if_it_is_as_good_as_new(berth):
    set_class(berth, memory="4Gi")
    shell(berth, "steady")
    steady = cgroups(berth)
    shell(berth, "a")
    both = cgroups(berth)
    berth.release("a")
    shell(berth, "b")
    assert cgroups(berth) == both

    shell(berth, "b").bash(f"head -c {32 * MIB} /dev/zero > kept")
    berth.release("b")
    assert cgroups(berth) == steady

    shell(berth, "c")
    berth.release("c")
    set_class(berth, memory="64Mi")
    hog = f'import time; x = b"x" * {256 * MIB}; time.sleep(60)'
    others = cgroups(berth)
    box = shell(berth, "d")
    spoilt = cgroups(berth) - others
    assert not succeeds(box, f"/usr/bin/python3 -c '{hog}'")
    berth.release("d")
    assert not spoilt & cgroups(berth)
    berth.release("steady")
    assert cgroups(berth) == set()


def memory_limits(cgroup):
    """Its files, in the order in which v1 lets them be raised."""
    names = ("memory.memsw.limit_in_bytes", "memory.limit_in_bytes", "memory.max")
    return [cgroup / name for name in names if (cgroup / name).exists()]


@pytest.mark.parametrize("change", ["raised", "lowered", "removed"])
def test_what_is_done_to_a_spare_cgroup_does_not_reach_the_next_sandbox(berth, change):
    set_class(berth, memory="4Gi")
    shell(berth, "steady")
    steady = cgroups(berth)
    shell(berth, "a")
    berth.release("a")
    for spare in cgroups(berth) - steady:
        if change == "removed":
            spare.rmdir()
        for file in memory_limits(spare)[::1 if change == "raised" else -1]:
            file.write_text(str((8192 if change == "raised" else 2048) * MIB))

    shell(berth, "b")
    assert len(cgroups(berth)) == 2 * len(steady)
    for cgroup in cgroups(berth):
        assert {int(file.read_text()) for file in memory_limits(cgroup)} == {4096 * MIB}


def spares(berth):
    return [each.stat().st_ino for each in berth.content.glob(".berth/spare/*")]


def test_an_empty_workspace_serves_again_as_a_new_one(berth):
    shell(berth, "a").bash("touch gone; rm gone; touch -d 2001-01-01 .")
    assert berth.release("a")["syncedTo"] is None
    [inode] = spares(berth)

    box = shell(berth, "b")
    assert spares(berth) == []
    assert box.bash("stat -c %i .; find . -mindepth 1 -o -mtime +1").split() == [str(inode)]
    box.bash("echo work > file")
    assert (berth.content / berth.release("b")["syncedTo"] / "file").read_text() == "work\n"


@pytest.mark.parametrize("mark", [
    "touch a b",
    "mkdir .hidden",
    "chmod 1777 .",
    """/usr/bin/python3 -c 'import os; os.setxattr(".", "user.note", b"secret")'""",
], ids=["files", "hidden", "mode", "attribute"])
def test_a_workspace_that_bears_a_mark_serves_no_other(berth, mark):
    assert succeeds(shell(berth), mark)
    berth.release("s")
    assert spares(berth) == []


def test_a_workspace_whose_descriptor_may_have_left_serves_no_other(berth, tmp_path):
    (tmp_path / "shown").mkdir()
    shell(berth, ro=[str(tmp_path / "shown")])
    berth.release("s")
    assert spares(berth) == []

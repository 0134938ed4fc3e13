"""What a sandbox can reach and do, as seen from inside it. Every target is the test's own."""

import os
import shutil
import socket
import stat
import subprocess
import uuid
from pathlib import Path

import pytest

from confinement import (MIB, conditions, descendants, python, refusal, set_class, shell, spawner,
                         succeeds)
from harness import BIN, need_program
from sandboxes import use_class

CONNECT = """
import socket
try:
    socket.socket(socket.{family}).connect({address!r})
    print("connected")
except OSError as error:
    print(type(error).__name__)
"""

# Prints a line for each call that does not fail as it should. The arguments are harmless, and such
# that the kernel would give another answer than the filter does.
PROBE = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#define FAILS(want, ...) \
    if (syscall(__VA_ARGS__, 0L, 0L, 0L) != -1 || errno != want) printf("%s: %m\n", #__VA_ARGS__)
int main(void)
{
    int fd = open("file", O_CREAT | O_RDWR, 0755);
    for (long mode = 02755; mode <= 04755; mode += 02000) {
        FAILS(EPERM, SYS_fchmod, fd, mode);
        FAILS(EPERM, SYS_fchmodat, AT_FDCWD, "file", mode);
        FAILS(EPERM, 452 /* fchmodat2 */, AT_FDCWD, "file", mode);
        FAILS(EPERM, SYS_openat, AT_FDCWD, "new", O_CREAT | O_WRONLY, mode);
        FAILS(EPERM, SYS_openat, AT_FDCWD, ".", O_TMPFILE | O_WRONLY, mode);
        FAILS(EPERM, SYS_mknodat, AT_FDCWD, "new", S_IFREG | mode);
#ifdef SYS_chmod
        FAILS(EPERM, SYS_chmod, "file", mode);
        FAILS(EPERM, SYS_creat, "new", mode);
        FAILS(EPERM, SYS_open, "new", O_CREAT | O_WRONLY, mode);
        FAILS(EPERM, SYS_mknod, "new", S_IFREG | mode);
#endif
    }
    mkdir("folder", 06755);
    FAILS(ENOSYS, SYS_openat2, AT_FDCWD, "new");
    FAILS(ENOSYS, SYS_clone3, 0L);
    FAILS(ENOSYS, SYS_io_uring_setup, 0L);
    FAILS(EPERM, SYS_ioctl, fd, TIOCSTI);
    FAILS(EPERM, SYS_ioctl, fd, TIOCSTI | 1UL << 32);
    FAILS(EPERM, SYS_keyctl, -1L);
    FAILS(EPERM, SYS_bpf, -1L);
    FAILS(EPERM, SYS_mount, 0L, "missing");
    FAILS(EPERM, SYS_unshare, CLONE_NEWUSER);
    FAILS(EPERM, SYS_clone, CLONE_NEWUSER | CLONE_FS);
    FAILS(EAFNOSUPPORT, SYS_socket, AF_PACKET, SOCK_RAW);
    FAILS(EAFNOSUPPORT, SYS_socket, AF_VSOCK, SOCK_STREAM);
    puts("done");
}
"""


def test_servers_outside_are_out_of_reach(berth, tmp_path):
    box = shell(berth)
    for family, address, outcome in [
        ("AF_INET", ("127.0.0.1", 0), "ConnectionRefusedError"),
        ("AF_UNIX", str(tmp_path / "s"), "FileNotFoundError"),
        ("AF_UNIX", f"\0{uuid.uuid4()}", "ConnectionRefusedError"),
    ]:
        with socket.socket(getattr(socket, family)) as server:
            server.bind(address)
            server.listen()
            client = CONNECT.format(family=family, address=server.getsockname())
            outside = subprocess.check_output(["/usr/bin/python3", "-c", client], text=True)
            assert (outside.strip(), python(box, client)) == ("connected", outcome)


def test_a_read_only_path_with_a_socket_or_a_fifo_is_refused(berth, tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    opening = tmp_path / "a/b/opening"
    for kind, name in {stat.S_IFSOCK: "socket", stat.S_IFIFO: "FIFO"}.items():
        os.mknod(opening, kind | 0o666)
        for shown in (tmp_path, opening):
            error = berth.fails("run", "--ro", shown, "true", status=125)
            assert f"{opening} to a sandbox: it is a {name}" in error
        opening.unlink()
    opening.symlink_to(berth.state / "api.sock")
    berth.run("run", "--ro", tmp_path, "test", "!", "-e", opening)


def test_there_is_no_route_and_no_resolver(berth):
    box = shell(berth)
    routes = box.bash("cat /proc/net/route; cat /proc/net/ipv6_route 2>/dev/null || true")
    header, *rows = routes.strip().splitlines()
    assert header.startswith("Iface") and all(row.split()[-1] == "lo" for row in rows)
    assert not succeeds(box, "test -e /etc/resolv.conf")
    assert "hosts: files\n" in box.bash("cat /etc/nsswitch.conf; echo end")


@pytest.mark.parametrize("spec", [{}, {"trusted": True, "resources": {}}], ids=["usual", "trusted"])
def test_it_has_its_own_namespaces_and_no_privilege(berth, spec):
    use_class(berth, **spec)
    box = shell(berth)
    for name in ("user", "mnt", "net", "pid", "ipc", "uts", "cgroup"):
        assert box.bash(f"readlink /proc/self/ns/{name}").strip() != os.readlink(
            f"/proc/self/ns/{name}")
    status = dict(line.split(":", 1) for line in box.bash("cat /proc/self/status").splitlines()
                  if ":" in line)
    assert set(status["Uid"].split() + status["Gid"].split()) == {"1000"}
    assert all(int(status[f"Cap{each}"], 16) == 0 for each in ("Inh", "Prm", "Eff", "Bnd", "Amb"))
    assert (status["NoNewPrivs"].strip(), status["Seccomp"].strip()) == ("1", "2")

    for pid in descendants(berth.pid)[1:]:
        outside = Path(f"/proc/{pid}/status").read_text()
        assert "0" not in outside.partition("\nUid:")[2].split()[:4]


def test_the_filter_refuses_what_it_should_and_no_setuid_file_comes_out(berth, tmp_path):
    need_program("gcc")
    (tmp_path / "probe.c").write_text(PROBE)
    assert shell(berth, dir=tmp_path).bash("gcc probe.c -o probe && ./probe").strip() == "done"
    modes = {each.name: each.stat().st_mode for each in tmp_path.iterdir()}
    assert set(modes) == {"probe.c", "probe", "file", "folder"}
    assert not any(mode & (stat.S_ISUID | stat.S_ISGID) for mode in modes.values())


def test_the_machine_s_files_are_absent_or_read_only(berth):
    box = shell(berth)
    for path in (berth.state, Path.home(), "/home", "/var", "/sys", "/etc/shadow", "/etc/ssh",
                 "/etc/ssl/private", "/etc/machine-id", "/etc/gitconfig", "/etc/environment"):
        assert not succeeds(box, f"test -e {path}"), path
    for path in ("/", "/usr", "/etc", "/dev", "/run/berth"):
        assert "Read-only" in box.bash(f"touch {path}/new 2>&1 || true"), path
    assert box.bash("ls /proc/self/fd").split() == ["0", "1", "2", "3"]  # The last is ls's own.
    assert not succeeds(box, "ls /proc/1/fd/")


def test_the_first_process_holds_no_file_of_the_machine(berth, tmp_path):
    shell(berth, dir=tmp_path, ro=[BIN])
    init = descendants(berth.pid)[2]
    held = subprocess.run(f"readlink /proc/{init}/fd/*", shell=True, capture_output=True, text=True)
    if os.geteuid() == 0:
        assert {each for each in held.stdout.split() if each.startswith("/")} == {"/dev/null"}
    else:
        assert held.stdout == ""  # It is not dumpable.


def test_the_environment_is_only_what_was_asked_for(idle_berth):
    idle_berth.serve(env={"SERVICE_ONLY": "1"})
    set_class(idle_berth, env=[{"name": "A", "value": "class"}, {"name": "B", "value": "class"}])
    secret = str(uuid.uuid4())
    box = shell(idle_berth, env=[f"B={secret}"])

    env = dict(line.split("=", 1) for line in box.bash("env").strip().splitlines())
    assert (env["A"], env["B"], env["HOME"]) == ("class", secret, "/tmp")
    assert not {"SERVICE_ONLY", "BERTH_STATE"} & set(env)
    for pid in descendants(idle_berth.pid):
        assert secret.encode() not in Path(f"/proc/{pid}/cmdline").read_bytes()
    assert b"SERVICE_ONLY" not in Path(f"/proc/{spawner(idle_berth)}/environ").read_bytes()


def test_everyday_tools_work_and_a_second_sandbox_sees_none_of_it(berth):
    for name in ("node", "gcc", "ps"):
        need_program(name)
    box = shell(berth)
    assert box.bash("whoami").strip() == "sandbox"
    assert box.bash("mktemp").startswith("/tmp/")
    assert box.bash("""node -p 'fs.mkdtempSync(os.tmpdir() + "/n")'""").startswith("/tmp/n")
    shared = "import multiprocessing as m; m.Lock(); print(m.Manager().list([7])[0])"
    assert python(box, shared) == "7"
    assert succeeds(box, "echo 'int main(void) { return 0; }' > a.c && "
                         "gcc -fsanitize=address a.c && ./a.out")
    box.bash("touch ~/mine /dev/shm/mine; "
             "/usr/bin/python3 -m http.server -b 127.0.0.1 8123 >/dev/null 2>&1 &")
    client = CONNECT.format(family="AF_INET", address=("localhost", 8123))
    box.bash("until grep -q ':1FBB ' /proc/net/tcp; do sleep 0.02; done")
    assert python(box, client) == "connected"
    assert "http.server" in box.bash("ps ax")

    other = shell(berth, "other")
    assert python(other, client) == "ConnectionRefusedError"
    assert "http.server" not in other.bash("ps ax")
    assert other.bash("find /workspace /tmp /dev/shm ~ -mindepth 1 | wc -l").strip() == "0"


def test_links_in_the_workspace_lead_nowhere_outside(berth, tmp_path):
    outside, work = tmp_path / "outside", tmp_path / "work"
    outside.write_text("secret")
    (work / "real").mkdir(parents=True)
    links = {"dangling": "missing", "linked": "real", ".bashrc": str(outside)}
    for name, target in links.items():
        (work / name).symlink_to(target)

    box = shell(berth, dir=work)
    assert succeeds(box, "touch linked/new")
    assert not succeeds(box, "cat .bashrc") and not succeeds(box, "echo changed > .bashrc")
    assert {name: os.readlink(work / name) for name in links} == links
    assert outside.read_text() == "secret"


def test_ro_shows_a_private_path_read_only(berth, tmp_path):
    tools = tmp_path / "my tools"
    tools.mkdir(mode=0o700)
    (tools / "hello").write_text("#!/bin/sh\necho hello\n")
    (tools / "hello").chmod(0o700)
    (tmp_path / "notes").write_text("notes")
    (tmp_path / "beside").touch()

    box = shell(berth, ro=[tools, tmp_path / "notes"])
    assert box.bash(f"'{tools}/hello'; cat {tmp_path}/notes").split() == ["hello", "notes"]
    assert not succeeds(box, f"touch '{tools}/new'")
    assert not succeeds(box, f"echo > {tmp_path}/notes")
    assert not succeeds(box, f"test -e {tmp_path}/beside")


def test_home_and_state_are_hidden_or_refused(new_berth, tmp_path):
    home = tmp_path / "home"
    (home / "project").mkdir(parents=True)
    (home / "key").touch()
    (tmp_path / "seen").touch()
    berth = new_berth(state=home / "deep/state")
    berth.serve(env={"HOME": home})

    box = shell(berth, ro=[tmp_path], dir=home / "project")
    assert box.bash(f"find {tmp_path} ! -type d").split() == [f"{tmp_path}/seen"]
    box = shell(berth, "deep", ro=[home / "deep"])
    assert box.bash(f"ls -A {berth.state} | wc -l").strip() == "0"

    (tmp_path / "link").symlink_to(home)
    for number, (overrides, why) in enumerate([
        ({"dir": str(home)}, "it is the home directory"),
        ({"dir": str(tmp_path)}, "it holds the home directory"),
        ({"dir": str(home / "deep")}, "it holds berth's state directory"),
        ({"ro": [str(home)]}, "it is the home directory"),
        ({"ro": [str(berth.content)]}, "it is in berth's state directory"),
        ({"ro": [str(tmp_path / "link")]}, f"it leads to {home}"),
        ({"ro": ["/proc"]}, "the kernel's own files"),
        ({"ro": [str(tmp_path / "missing")]}, "No such file"),
    ]):
        assert why in refusal(berth, f"refused-{number}", **overrides)


def test_a_rootfs_directory_takes_the_place_of_the_machine_s(berth, tmp_path):
    rootfs = tmp_path / "rootfs"
    for program in ("/bin/sh", BIN / "berth-codegen"):  # The second is dynamic under sanitizers.
        listed = subprocess.run(["ldd", program], capture_output=True, text=True).stdout.split()
        for path in ["/bin/sh", *(word for word in listed if word.startswith("/"))]:
            (rootfs / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, rootfs / path[1:])
    (rootfs / "marker").write_text("mine\n")
    before = sorted(rootfs.rglob("*"))
    set_class(berth, rootfs=str(rootfs))

    box = shell(berth)
    assert box.bash("read word < /marker; echo $word > out; echo $word /bin/*").split() == [
        "mine", "/bin/sh"]
    assert not succeeds(box, "echo > /marker")
    assert sorted(rootfs.rglob("*")) == before

    shell(berth, "idle")
    berth.release("idle")
    assert not list(berth.content.glob(".berth/spare/*"))


def test_a_class_moves_the_workspace_and_opens_the_root(berth):
    set_class(berth, memory="512Mi", image="example/tools:1",
              filesystem={"readOnlyRoot": False, "workspace": {"mountPath": "/tmp/my/work"},
                          "scratch": [{"mountPath": "/cache", "sizeLimit": "1Gi"}]})
    box = shell(berth)
    assert box.bash("pwd").strip() == "/tmp/my/work"
    assert succeeds(box, "mkdir /opt") and not succeeds(box, "touch /usr/new")
    assert int(box.bash("echo $(( $(stat -f -c '%b * %S' /) ))")) == 256 * MIB
    assert {"ImageIgnored", "RootWritable", "ScratchCapped"} <= set(conditions(berth))


@pytest.mark.parametrize("spec, why", [
    ({"runtimeClassName": "kata"}, "no runtime class kata"),
    ({"egress": {"dns": True}}, "remove egress"),
    ({"provider": {"template": "t"}}, "no provider options"),
    ({"filesystem": {"workspace": {"mountPath": "/run"}}}, "for itself"),
])
def test_a_class_that_cannot_be_honoured_is_refused(berth, spec, why):
    set_class(berth, **spec)
    message = refusal(berth)
    assert "ClassRefused" in message and why in message

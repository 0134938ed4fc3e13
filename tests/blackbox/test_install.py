"""`cmake --install` and the Debian package, made from the build that is under test."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import BIN, ROOT, need_program, skip
from wire import DEADLINE

pytestmark = pytest.mark.once

BUILD = BIN.parent
PUBLIC = ["berth", "berth-bench", "berth-browser", "berth-codegen", "berth-host"]
PROGRAMS = {*PUBLIC, "berth-gvisor.so", "berth-service", "berth-spawner"}


def run(*command, **options):
    """Its stdout and stderr. It must succeed."""
    need_program(command[0])
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.STDOUT, timeout=3 * DEADLINE, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def build():
    if not (BUILD / "tools/package/share").exists():
        skip(f"{BUILD} is not a whole build, or has sanitizers")


def install(prefix, **env):
    run("cmake", "--install", BUILD, "--prefix", prefix, env=os.environ | env, umask=0o022)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    made = tmp_path_factory.mktemp("installed") / "100% my own"
    install(made)
    return made


def does_the_main_job(berth, program):
    """Checks too that every program it needs comes from beside the installed one."""
    env = berth.environment({"PATH": "/usr/bin:/bin"})
    run(program, "run", "--session", "s", "sh", "-c", "echo made > file", env=env, cwd="/")
    programs = program.resolve().parent
    assert Path(f"/proc/{berth.pid}/exe").resolve() == programs / "berth-service"
    report = run(program, "doctor", env=env)
    assert f"{programs}/berth-codegen" in report and str(BUILD) not in report
    work = Path(run(program, "release", "--session", "s", env=env).strip())
    assert (work / "file").read_text() == "made\n"


def holds_everything(prefix):
    assert sorted(path.name for path in (prefix / "bin").iterdir()) == PUBLIC
    assert {path.name for path in (prefix / "libexec/berth").iterdir()} == PROGRAMS
    for pattern in ("share/man/man1/berth.1*", "share/man/man7/berth-security.7*",
                    "share/bash-completion/completions/berth", "share/zsh/*/_berth",
                    "share/fish/vendor_completions.d/berth.fish", "share/berth/helm/Chart.yaml",
                    "share/berth/helm/crds/hosts.yaml", "lib/systemd/user/berth.service",
                    "share/doc/berth/docs/examples/team.yaml", "include/berth/*.h",
                    "lib*/**/libberth.so.0", "lib*/**/berth.pc", "lib*/**/berth-config.cmake"):
        assert list(prefix.glob(pattern)), pattern
    for path in prefix.rglob("*"):
        assert path.resolve(strict=True).is_relative_to(prefix), path
        assert path.stat().st_mode & 0o026 == 0o004, f"{path} has the wrong mode"


def test_a_staged_tree_works_when_it_is_moved_and_reached_by_a_link(idle_berth, tmp_path):
    install("/opt/berth", DESTDIR=str(tmp_path / "staged"))
    moved = (tmp_path / "staged/opt/berth").rename(tmp_path / "moved")
    assert [path.name for path in (tmp_path / "staged").rglob("*")] == ["opt"]
    holds_everything(moved)
    unit = (moved / "lib/systemd/system/berth.service").read_text()
    assert 'ExecStart="/opt/berth/bin/berth" serve' in unit

    (tmp_path / "link").symlink_to(moved / "bin/berth")
    does_the_main_job(idle_berth, tmp_path / "link")


def test_bin_may_be_a_link_to_elsewhere(tmp_path):
    (tmp_path / "far/away/bin").mkdir(parents=True)
    (tmp_path / "bin").symlink_to("far/away/bin")
    install(tmp_path)
    assert run(tmp_path / "bin/berth", "version").startswith("berth ")


def test_the_package_works_unpacked(idle_berth, tmp_path):
    need_program("dpkg-shlibdeps")
    log = run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, umask=0o077)
    assert "Warning" not in log, log
    (package,) = tmp_path.glob("berth_*.deb")
    needs = {entry.split()[0] for entry in run("dpkg-deb", "-f", package, "Depends").split(",")}
    assert {"bubblewrap", "ca-certificates", "libc6", "libsqlite3-0", "libnng1"} <= needs
    owners = {line.split()[1] for line in run("dpkg-deb", "-c", package).splitlines()}
    assert owners == {"root/root"}

    run("dpkg-deb", "-x", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert list(usr.parent.iterdir()) == [usr]
    holds_everything(usr)
    assert 'ExecStart="/usr/bin/berth"' in (usr / "lib/systemd/user/berth.service").read_text()
    does_the_main_job(idle_berth, usr / "bin/berth")


def rendered(page):
    """Its words, as a terminal shows them."""
    return " ".join(re.sub(".\b", "", run("mandoc", "-Tutf8", "-Owidth=999", page)).split())


def test_man_pages_are_sound_and_refer_only_to_each_other(prefix):
    pages = sorted(prefix.glob("share/man/man?/*"))
    assert run("mandoc", "-Tlint", "-Wwarning", *pages) == ""
    names = {page.name for page in pages}
    assert {f"berth-{page.stem}.7" for page in ROOT.glob("docs/*.md")} <= names
    assert {f"{name}.1" for name in PUBLIC} <= names
    for page in pages:
        for name, section in re.findall(r"(berth[-a-z]*)\((\d)\)", rendered(page)):
            assert f"{name}.{section}" in names, page.name


def test_a_commands_man_page_has_all_of_its_help(prefix):
    overview = run(prefix / "bin/berth", "help")
    commands = re.findall(r"^  ([a-z]+)  ", overview, re.M)
    assert "run" in commands
    for command in commands:
        text = rendered(prefix / f"share/man/man1/berth-{command}.1")
        for line in run(prefix / "bin/berth", command, "--help").splitlines():
            words = " ".join(line.replace("`", "").split()).removeprefix("Usage: ")
            assert words in text or re.fullmatch(r"\w+:", words), command


def test_the_manuals_man_pages_keep_its_code_as_it_is(prefix):
    for page in ROOT.glob("docs/*.md"):
        text = rendered(prefix / f"share/man/man7/berth-{page.stem}.7")
        source = page.read_text()
        blocks = re.findall(r"^```\w*\n(.*?)^```$", source, re.M | re.S)
        prose = re.sub(r"^```.*?^```$|^#.*?$|``.*?``", "", source, flags=re.M | re.S)
        for code in [*blocks, *re.findall(r"`([^`]+)`", prose.replace("\\|", "|"))]:
            assert " ".join(code.split()) in text, page.name


def test_zsh_finds_its_completion(prefix):
    script = "fpath+=($1); autoload compinit; compinit -D -u; print $_comps[berth]"
    assert run("zsh", "-fc", script, "zsh", prefix / "share/zsh/site-functions") == "_berth\n"


@pytest.mark.parametrize("manager", ["user", "system"])
def test_systemd_accepts_the_unit(prefix, tmp_path, manager):
    unit = shutil.copy(prefix / f"lib/systemd/{manager}/berth.service", tmp_path)
    report = run("systemd-analyze", f"--{manager}", "verify", "--man=no", unit,
                 env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)})
    assert "berth.service" not in report


def test_the_service_tells_systemd_once_it_answers(idle_berth):
    """It shares its cgroup with the tests, so it must leave that as it is."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")
        manager.settimeout(DEADLINE)
        name = manager.getsockname().decode().replace("\0", "@")
        service = idle_berth.start("serve", "--systemd", env={"NOTIFY_SOCKET": name})
        assert manager.recv(64) == b"READY=1"
    assert Path(f"/proc/{service.pid}/cgroup").read_text() == Path("/proc/self/cgroup").read_text()
    assert idle_berth.get("/readyz").status == 200
    idle_berth.run("stop")
    assert service.wait(DEADLINE) == 0


def test_the_flag_for_systemd_is_refused_without_it(idle_berth):
    assert "Type=notify" in idle_berth.fails("serve", "--systemd", env={"NOTIFY_SOCKET": None})
    assert "leave out --background" in idle_berth.fails("serve", "--systemd", "--background")

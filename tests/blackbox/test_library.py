"""libberth as a stranger meets it: installed, moved elsewhere, and built against."""

import json
import os
import re
import select
import subprocess
from pathlib import Path

import pytest

from harness import BIN, ROOT, is_running, need_program, skip, wait_for
from wire import DEADLINE

pytestmark = pytest.mark.once

BUILD = BIN.parent
EXAMPLES = ROOT / "docs/examples"
STRICT = ["-Wall", "-Wextra", "-Werror"]
COMMENT = re.compile(r"/\*.*?\*/", re.S)


def run(*command, **options):
    need_program(command[0])
    done = subprocess.run(command, capture_output=True, text=True, timeout=3 * DEADLINE, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shown(program):
    """What the manual says that it prints."""
    page = (ROOT / "docs/embedding.md").read_text()
    return re.search(rf"^\$ \./{program}\b.*?\n(.*?)^```", page, re.M | re.S)[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not (BUILD / "cmake_install.cmake").exists():
        skip(f"{BIN} is not in a build's folder")
    folder = tmp_path_factory.mktemp("library")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def library(prefix):
    return next(prefix.glob("lib*/**/libberth.so"))


@pytest.fixture(scope="module")
def flags(library):
    env = os.environ | {"PKG_CONFIG_LIBDIR": str(library.parent / "pkgconfig")}
    found = run("pkg-config", "--cflags", "--libs", "berth", env=env).split()
    return [*found, f"-Wl,-rpath,{library.parent}"]


@pytest.fixture(scope="module")
def headers(prefix):
    return sorted(prefix.glob("include/berth/*.h"))


@pytest.fixture
def start():
    """Starts an example, and returns it with what it prints before it waits for Enter."""
    started = []

    def start(*command):
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, bufsize=0)
        started.append(process)
        assert select.select([process.stdout], [], [], DEADLINE)[0]
        said = process.stdout.read(65536).decode()
        assert "press Enter" in said, process.communicate(timeout=DEADLINE)
        return process, said

    yield start
    for process in started:
        with process:
            process.kill()


def finish(process):
    out, err = process.communicate(b"\n", timeout=DEADLINE)
    assert process.returncode == 0, err
    return out.decode(), err.decode()


def declared(header):
    return re.findall(r"^BERTH_PUBLIC [^;(]*?(\w+)\(", COMMENT.sub("", header.read_text()), re.M)


def test_it_exports_what_its_headers_declare_and_nothing_else(library, headers):
    listed = run("nm", "-D", "--defined-only", "--without-symbol-versions", library)
    exported = {line.split()[2] for line in listed.splitlines() if " A " not in line}
    assert exported == {name for header in headers for name in declared(header)}
    assert "berth_version" in exported and all(name.startswith("berth_") for name in exported)
    dynamic = run("readelf", "-d", library)
    assert "[libberth.so.0]" in dynamic
    assert not re.search("TEXTREL|RUNPATH|RPATH", dynamic)


def test_each_call_says_its_threads_and_errors(headers):
    for header in headers:
        for comment, calls in re.findall(r"(/\*(?:(?!\*/).)*\*/)\n((?:BERTH_PUBLIC [^;]*;\n)+)",
                                         header.read_text(), re.S):
            assert "Threads:" in comment, calls
            assert ("Errors:" in comment) == ("**err" in calls), calls
        assert not re.search(r"\n\nBERTH_PUBLIC ", header.read_text()), "a call has no comment"


def test_each_header_stands_alone_in_c99_and_in_cxx(prefix, headers, flags, tmp_path):
    for header in headers:
        for included in re.findall(r"#include (\S+)", header.read_text()):
            assert re.fullmatch(r"<(berth/\w+|stdbool|stddef|stdint)\.h>", included)
    run("cc", "-std=c99", "-pedantic", *STRICT, "-fsyntax-only", f"-I{prefix}/include", *headers)

    source = """#include <berth/berth.h>
        extern "C" int puts(const char *);
        static const berth_type type = BERTH_TYPE("number", int, nullptr);
        int main() { berth_message_free(berth_message_new(&type)); puts(berth_version()); }"""
    run("clang", "-std=c++11", "-pedantic", *STRICT, "-xc++", "-", *flags, "-o", tmp_path / "cxx",
        input=source)
    assert run(tmp_path / "cxx").strip() in run(prefix / "bin/berth", "version").split()


def test_actors_alone_build_by_pkg_config(flags, start, idle_berth, tmp_path):
    run("cc", *STRICT, EXAMPLES / "actors/oven.c", *flags, "-o", tmp_path / "oven")
    socket = tmp_path / "debug.sock"
    oven, said = start(tmp_path / "oven", socket)

    [row] = idle_berth.json("actors", "oven", "--socket", socket)["items"]
    assert (row["name"], row["restarts"], row["process"]) == ("left", 1, "oven")
    assert "oven" in idle_berth.run("top", "--socket", socket).stdout
    assert finish(oven) == ("", "berth: oven/left: starting again: it caught fire\n")
    assert said == shown("oven")
    assert not socket.exists()
    assert str(socket) in idle_berth.fails("trace", "oven", "--socket", socket)
    assert idle_berth.pid is None, "looking at a socket started a service"


def children_of(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return [int(pid) for task in tasks for pid in (task / "children").read_text().split()]


def test_a_scheduler_builds_by_find_package_and_hosts_the_service(prefix, start, idle_berth,
                                                                  tmp_path):
    run("cmake", "-S", EXAMPLES / "scheduler", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_C_FLAGS={' '.join(STRICT)}")
    run("cmake", "--build", tmp_path)
    berth = idle_berth
    scheduler, _ = start(tmp_path / "scheduler", berth.state)

    def phases():
        claims = berth.json("get", "claims")["items"]
        return {claim["spec"]["session"]: claim["status"]["phase"] for claim in claims}

    in_line = {"nightly-1": "Bound"} | dict.fromkeys(("nightly-2", "nightly-3", "urgent-fix"),
                                                     "Queued")
    wait_for(lambda: phases() == in_line)
    assert "default/jobs" in berth.run("actors", "agent").stdout
    assert "part of another program" in berth.fails("stop")

    # The built-in launchers work beside its own, with the helpers that came with the library.
    assert berth.run("run", "--", "echo", "inside").stdout == "inside\n"
    children = children_of(scheduler)
    commands = {Path(f"/proc/{pid}/cmdline").read_text().split("\0")[0] for pid in children}
    assert {f"{prefix}/libexec/berth/berth-{name}" for name in ("service", "spawner")} <= commands

    # It handles and ignores no signal, but for the two that are the C library's own.
    status = Path(f"/proc/{scheduler.pid}/status").read_text()
    assert int(re.search(r"SigCgt:\s*(\w+)", status)[1], 16) & (2**31 - 1) == 0
    assert int(re.search(r"SigIgn:\s*(\w+)", status)[1], 16) & 1 << 12 == 0, "SIGPIPE"

    scheduler.kill()
    scheduler.wait()
    wait_for(lambda: not any(map(is_running, children)), "its helpers to end")
    scheduler, said = start(tmp_path / "scheduler", berth.state)
    assert said + finish(scheduler)[0] == shown("scheduler")
    assert json.loads(berth.run("get", "claims", "-o", "json").stdout)["items"] == []

"""Real programs in a sandbox, and the flags that say what they see."""

import os
import subprocess

import pytest

from harness import need_program
from sandboxes import in_session, read_line, sh


def git(folder, *args):
    return subprocess.run(
        ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "safe.directory=*",
         "-C", folder, *args], check=True, capture_output=True, text=True).stdout


def tree(folder):
    """Every entry, with a link's target or a file's content."""
    return {str(path.relative_to(folder)):
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            for path in folder.rglob("*")}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    (folder / "README").write_text("first\n")
    return folder


@pytest.fixture(params=["caller's", "another user's"] if os.geteuid() == 0 else ["caller's"])
def repository(request, project):
    git(project, "init", "-q")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "first")
    if request.param != "caller's":
        subprocess.run(["chown", "-R", "4321:4321", project], check=True)
    return project


def test_git_works_in_a_mounted_repository_but_for_hooks(berth, repository):
    done = sh(berth, """set -e
        test -z "$(git status --porcelain --ignored)"
        echo new > new.txt
        git config --global user.name Agent
        git config --global user.email agent@example.com
        git add -A
        git commit -qm second
        echo scratch > untracked.txt
        git stash -q -u""", "--dir", repository)
    assert done.stderr == ""
    assert git(repository, "log", "--format=%an %s") == "Agent second\nt first\n"
    assert sorted(os.listdir(repository)) == [".git", "README", "new.txt"]
    owners = {(path.lstat().st_uid, path.lstat().st_gid) for path in repository.rglob("*")}
    assert owners == {(repository.stat().st_uid, repository.stat().st_gid)}

    write_hook = "echo true > .git/hooks/pre-commit"
    assert "Read-only" in sh(berth, write_hook, "--dir", repository, check=False).stderr
    assert not (repository / ".git/hooks/pre-commit").exists()
    sh(berth, write_hook, "--dir", repository, "--writable-git")
    assert (repository / ".git/hooks/pre-commit").exists()


@pytest.mark.parametrize("flag", ["--dir", "--from"])
def test_links_stay_links_and_lead_nowhere_outside(berth, project, tmp_path, flag):
    outside = tmp_path / "outside"
    outside.write_text("private\n")
    (project / "real").mkdir()
    (project / "real/file").write_text("inside\n")
    (project / "linked").symlink_to("real")
    (project / "dangling").symlink_to("nowhere")
    (project / ".bashrc").symlink_to(outside)
    before = tree(project)

    done = sh(berth, "readlink linked dangling .bashrc; cat linked/file .bashrc; "
              "echo changed > .bashrc", flag, project, check=False)
    assert done.stdout == f"real\nnowhere\n{outside}\ninside\n"
    assert done.returncode == 2
    assert outside.read_text() == "private\n"
    assert tree(project) == before


def test_from_works_on_a_copy(berth, project):
    done = sh(berth, "cat README; echo second >> README", "--from", ".", cwd=project)
    assert done.stdout == "first\n"
    assert tree(project) == {"README": b"first\n"}
    with open(done.stderr.partition("synced to ")[2].strip() + "/README") as result:
        assert result.read() == "first\nsecond\n"


def test_ro_shows_a_toolchain_that_cannot_be_changed(berth, project):
    tool = project / "tool"
    tool.write_text("#!/bin/sh\necho built\n")
    tool.chmod(0o755)
    berth.fails("run", tool, status=127)
    assert berth.run("run", "--ro", project, tool).stdout == "built\n"
    assert "Read-only" in berth.fails("run", "--ro", project, "rm", tool, status=1)


def test_ro_through_a_link_says_where_it_is_shown(berth, project, tmp_path):
    (tmp_path / "current").symlink_to(project)
    done = berth.run("run", "--ro", tmp_path / "current", "cat", project / "README")
    assert done.stdout == "first\n" and f"is shown as {project}" in done.stderr
    assert berth.run("run", "--ro", f"{project}/", "true").stderr == ""


def test_only_named_variables_go_in(berth):
    done = berth.run("run", "--env", "GIVEN=a b=c", "--env", "PASSED", "--env", "EMPTY=", "env",
                     env={"PASSED": "mine", "PRIVATE": "hidden"})
    assert {"GIVEN=a b=c", "PASSED=mine", "EMPTY="} <= set(done.stdout.splitlines())
    assert "hidden" not in done.stdout
    assert "BERTH_STATE" not in done.stdout


def test_a_session_keeps_its_flags(berth, project):
    sh(berth, "true", "--session", "s", "--dir", project)
    assert in_session(berth, "cat README") == "first\n"
    assert "MountConflict" in berth.fails("run", "--session", "s", "--env", "A=1", "true",
                                          status=125)


def test_a_missing_path_is_named(berth, tmp_path):
    for flag in ("--dir", "--from", "--ro"):
        assert "absent" in berth.fails("run", flag, tmp_path / "absent", "true", status=125)
    assert berth.claims() == []


OVERFLOW = "#include <stdlib.h>\nint main(int n, char **v) { char *p = calloc(2, 1); " \
           "n = p[n]; free(p); return n; }"


def test_everyday_programs_work(berth):
    node = os.path.realpath(need_program("node"))
    flags = [] if node.startswith("/usr/") else ["--ro", os.path.dirname(node)]
    done = sh(berth, f"""set -e
        test -f "$(mktemp)"
        {node} -e 'fs.writeFileSync(fs.mkdtempSync(os.tmpdir() + "/x") + "/f", "")'
        python3 -c 'import multiprocessing as m; print(m.Manager().list([1, 2]))'
        test -n "$(whoami)" -a "$(id -u)" != 0
        ps -o comm= -p $$
        cd "$(mktemp -d)"
        gcc -fsanitize=address -x c - && ./a.out
        ./a.out past 2>&1 | grep -om1 heap-buffer-overflow""", *flags, input=OVERFLOW)
    assert (done.stdout, done.stderr) == ("[1, 2]\nsh\nheap-buffer-overflow\n", "")


def test_a_second_sandbox_sees_nothing_of_the_first(berth):
    first = berth.start("run", "--session", "s", "sh", "-c", "mktemp; touch /dev/shm/mine ~/mine; "
                        "exec python3 -u -m http.server -b 127.0.0.1 8000")
    temporary = read_line(first.stdout)
    assert "Serving" in read_line(first.stdout)
    survey = f"""ls {temporary} /dev/shm/mine ~/mine | wc -l
        ps -e -o args= | grep -c '^python3 -u'
        python3 -c 'import socket; print(socket.socket().connect_ex(("127.0.0.1", 8000)) == 0)'"""
    assert in_session(berth, survey) == "3\n1\nTrue\n"
    assert sh(berth, survey).stdout == "0\n0\nFalse\n"

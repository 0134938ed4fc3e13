"""A repository under --dir: ordinary work succeeds, and what git would run outside is guarded."""

import os
import shutil
import subprocess

import pytest

from confinement import refusal, shell, succeeds
from harness import need_program

IDENTITY = "git config --global user.name n && git config --global user.email n@example.test"
COMMIT = f"{IDENTITY} && echo 1 > new && git add -A && git commit -qm new"


def git(folder, *args):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(
        [need_program("git"), "-c", "user.name=n", "-c", "user.email=n@example.test", *args],
        cwd=folder, env=env, text=True)


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "repo"
    folder.mkdir()
    git(folder, "init", "-q")
    git(folder, "commit", "-q", "--allow-empty", "-m", "first")
    return folder


def test_all_but_a_hook_succeeds_and_the_files_are_the_owner_s(berth, repo):
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", "4321:8765", repo], check=True)
    box = shell(berth, dir=repo)
    assert box.bash("ls -A").split() == [".git"]
    box.bash(f"{COMMIT} && echo 2 > other && git stash -u")
    assert not succeeds(box, "echo true > .git/hooks/pre-commit")
    berth.release()

    assert sorted(each.name for each in repo.iterdir()) == [".git", "new"]
    owners = {(each.stat().st_uid, each.stat().st_gid) for each in [repo, *repo.rglob("*")]}
    assert len(owners) == 1


def test_config_and_hooks_cannot_be_changed_moved_or_replaced(berth, repo):
    git(repo, "worktree", "add", "-q", "../linked")
    box = shell(berth, dir=repo)
    for command in ("git config core.pager cat", "echo >> .git/config", "rm .git/config",
                    "mv .git/hooks .git/old", "mv .git old", "ln .git/config alias",
                    "echo .. > .git/worktrees/linked/commondir"):
        assert not succeeds(box, command), command


def test_a_planted_commondir_goes_with_the_sandbox(berth, repo):
    shell(berth, dir=repo).bash("echo ../elsewhere > .git/commondir && chmod a-w .git")
    berth.release()
    assert git(repo, "rev-parse", "--git-common-dir") == ".git\n"


def test_writable_git_lifts_the_guard(berth, repo):
    shell(berth, dir=repo, writableGit=True).bash("git config a.b c && touch .git/hooks/mine")
    assert git(repo, "config", "a.b") == "c\n"


@pytest.mark.parametrize("linked", [False, True])
def test_with_no_hooks_directory_to_guard_all_of_git_is_read_only(berth, repo, linked):
    shutil.rmtree(repo / ".git/hooks")
    if linked:
        (repo / ".git/hooks").symlink_to("../../hooks")
    box = shell(berth, dir=repo)
    assert succeeds(box, "git log && touch new")
    assert not succeeds(box, "rm -f .git/hooks && mkdir .git/hooks")
    assert os.path.lexists(repo / ".git/hooks") == linked


def test_a_git_file_and_the_directory_that_it_names_are_guarded(berth, repo):
    (repo / "meta").mkdir()
    (repo / ".git").rename(repo / "meta/git")
    (repo / ".git").write_text("gitdir: meta/git\n")
    box = shell(berth, dir=repo)
    box.bash(f"{IDENTITY} && git commit -q --allow-empty -m second")
    for command in ("echo > .git", "rm .git", "mv meta old", "touch meta/git/hooks/mine"):
        assert not succeeds(box, command), command


def test_a_git_link_is_refused(berth, repo):
    (repo / ".git").rename(repo / "real")
    (repo / ".git").symlink_to("real")
    assert "--writable-git" in refusal(berth, dir=str(repo))

"""Glob and Grep, with the real ripgrep and in an image that has none."""

import os

import pytest

from harness import need_program


@pytest.fixture(params=["ripgrep", "built-in"])
def codegen(request, new_codegen, tmp_path):
    need_program("rg")
    return new_codegen(env={"PATH": str(tmp_path)} if request.param == "built-in" else None)


@pytest.fixture
def tree(codegen):
    """Oldest first. The workspace is no git repository, and what is above it has no say."""
    files = {"main.c": "int Main;\nint other;\n", "src/a.c": "int a;\n", "src/deep/b.h": "int b;\n",
             ".hidden/c.c": "int c;\n", "build/gen.c": "int gen;\n", "src/skip.c": "int skip;\n",
             "src/deep/old.c": "int old;\n", ".git/d.c": "int d;\n",
             ".gitignore": "build/\nskip.c\n/src/deep/old.c\n"}
    codegen.files(files)
    for age, name in enumerate(files):
        os.utime(codegen.workspace / name, (age, age))
    os.mkfifo(codegen.workspace / "fifo.c")
    return codegen


@pytest.mark.parametrize("arguments, found", [
    ({"pattern": "*.c"}, ".hidden/c.c src/a.c main.c"),
    ({"pattern": "./*.c"}, "main.c"),
    ({"pattern": "src/**/?.[ch]"}, "src/deep/b.h src/a.c"),
    ({"pattern": "*", "path": "src"}, "src/deep/b.h src/a.c"),
    ({"pattern": "*", "path": "src/deep"}, "src/deep/b.h"),
    ({"pattern": "deep/*", "path": "src/"}, "src/deep/b.h"),
    ({"pattern": "--help"}, ""),
])
def test_glob_lists_newest_first_and_honours_gitignore(tree, arguments, found):
    assert tree.ok("Glob", **arguments).split() == found.split()


def test_ignore_files_are_read_as_git_reads_them(codegen):
    kept = ["#a", "keep.log", "out", "sub/a.log", "sub/top", "sub/x/doc/a"]
    ignored = ["a.log", "top", "sub/out/a", "doc/a", "m/n/deep", "spaced", "sub/own", "!bang"]
    rules = "#a\r\n*.log\r\n!keep.log\n/top\nout/\ndoc/*\nm/**/deep\nspaced  \n\n\\!bang"
    codegen.files(dict.fromkeys(kept + ignored, "hit")
                  | {".gitignore": rules, "sub/.gitignore": "!*.log", "sub/.ignore": "own\n"})
    assert codegen.ok("Grep", pattern="^hit", output_mode="files_with_matches").split() == kept


def test_glob_says_that_it_has_no_braces(tree):
    assert tree.ok("Glob", pattern="*.{c,h}").startswith("[no match: braces")


def test_what_is_above_the_workspace_hides_nothing(tree):
    (tree.scratch / ".gitignore").write_text("*.c\n")
    assert tree.ok("Glob", pattern="main.c") == "main.c\n"


def test_glob_takes_absolute_patterns_only_within_its_directory(tree):
    assert tree.ok("Glob", pattern=f"{tree.workspace}/src/*.c") == "src/a.c\n"
    assert "relative" in tree.refused("Glob", pattern=f"{tree.scratch}/*")
    assert "not a directory" in tree.refused("Glob", pattern="*", path="main.c")


def test_glob_keeps_the_newest_and_says_that_there_are_more(codegen):
    codegen.files({f"f{n}": "" for n in range(500)})
    for n in range(500):
        os.utime(codegen.workspace / f"f{n}", (n, n))
    lines = codegen.ok("Glob", pattern="f*").splitlines()
    assert lines == [f"f{n}" for n in range(499, 399, -1)] + [
        "[truncated: these are the newest 100 of 500 files]"]
    assert codegen.ok("Glob", pattern="f*", limit=1).startswith("f499\n[truncated")


@pytest.mark.parametrize("arguments, found", [
    ({"pattern": "main"}, ""),
    ({"pattern": "main", "case_insensitive": True}, "main.c:1:int Main;\n"),
    ({"pattern": r"o\w+r", "path": "main.c"}, "main.c:2:int other;\n"),
    ({"pattern": "int", "path": "src"}, "src/a.c:1:int a;\nsrc/deep/b.h:1:int b;\n"),
    ({"pattern": "int", "glob": "*.c", "output_mode": "count"},
     ".hidden/c.c:1\nmain.c:2\nsrc/a.c:1\n"),
    ({"pattern": "int", "glob": "**/{a,skip}.c", "output_mode": "files_with_matches"}, "src/a.c\n"),
    ({"pattern": "int", "glob": "src/**/*.h"}, "src/deep/b.h:1:int b;\n"),
    ({"pattern": "int", "glob": "!*.c"}, "src/deep/b.h:1:int b;\n"),
    ({"pattern": "int", "glob": "*.rs"}, ""),
    ({"pattern": "int", "path": "main.c", "output_mode": "count"}, "main.c:2\n"),
    ({"pattern": "int", "path": "main.c", "head_limit": 2},
     "main.c:1:int Main;\nmain.c:2:int other;\n"),
    ({"pattern": "int", "output_mode": "count", "head_limit": 2},
     ".hidden/c.c:1\nmain.c:2\n[truncated: there are more matches]\n"),
    ({"pattern": "int", "head_limit": 1},
     ".hidden/c.c:1:int c;\n[truncated: there are more matches]\n"),
])
def test_grep(tree, arguments, found):
    assert tree.ok("Grep", **arguments) == found


@pytest.mark.parametrize("text", ["--files", "-v", "--", "-", "==", "=x", "`touch made`; x", "'\""])
def test_patterns_and_paths_are_data(codegen, text):
    codegen.files({f"{text}/{text}": f"x\n{text}\n"})
    for path in [".", text, f"{text}/{text}"]:
        assert codegen.ok("Grep", pattern=text, path=path) == f"{text}/{text}:2:{text}\n"
    assert codegen.ok("Glob", pattern=text, path=text) == f"{text}/{text}\n"
    assert os.listdir(codegen.workspace) == [text]


def test_grep_explains_what_it_cannot_do(tree):
    assert "regex" in tree.refused("Grep", pattern="(")
    assert "not a regular file" in tree.refused("Grep", pattern="a", path="fifo.c")
    assert "no such file" in tree.refused("Grep", pattern="a", path="absent")


def test_grep_copes_with_odd_files(codegen):
    codegen.files({"binary": b"hit\0", "bom": "\ufeffa\r\nhit\r\n", "latin": b"hit \xe9",
                   "long": "hit" + "é" * 100_000, "two\nlines": "hit"})
    assert codegen.ok("Grep", pattern="hit").split("\n")[:-2] == [
        "bom:2:hit\r", "latin:1:hit \ufffd",
        "long:1:hit" + "é" * 998 + " [truncated: the line goes on]"]
    assert "left out" in codegen.ok("Grep", pattern="hit")
    assert "binary" in codegen.ok("Grep", pattern="hit", path="binary")
    assert codegen.ok("Glob", pattern="two*") == "two\\x0alines\n"


@pytest.mark.parametrize("mode", ["content", "count", "files_with_matches"])
def test_grep_reports_only_what_the_workspace_s_file_holds(new_codegen, tmp_path, mode):
    """The stand-in reports what ripgrep would, had a swapped link led it to another file."""
    (tmp_path / "rg").write_text("#!/bin/sh\nprintf './a\\0%s\\n' 1:0:outside\n")
    (tmp_path / "rg").chmod(0o755)
    codegen = new_codegen(env={"PATH": str(tmp_path)})
    codegen.files({"a": "inside\n"})
    assert codegen.ok("Grep", pattern="side", output_mode=mode).startswith("[1 matches are left")


def test_grep_bounds_its_result(codegen):
    codegen.files({"a": "match\n" * 1_000_000})
    text = codegen.ok("Grep", pattern="")
    assert len(text) < 300_000 and text.endswith("match\n[truncated: there are more matches]\n")

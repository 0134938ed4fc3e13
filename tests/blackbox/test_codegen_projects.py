"""run_tests, run_lint and run_typecheck.

CMake, Make, npm and pytest are the real programs. The others are stand-ins that check how they are
called; test_findings.c has what the real linters print."""

import json
import os

import pytest

from harness import need_program


def stand_in(path, script='echo "${0##*/} $*" > called'):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def bare(new_codegen, tmp_path):
    """A server that finds only the programs in the scratch directory's bin."""
    return new_codegen(env={"PATH": str(tmp_path / "bin")})


def test_a_project_must_be_there_and_be_the_only_one(bare):
    assert "none of go.mod, Cargo.toml" in bare.refused("run_tests")
    bare.files({"go.mod": "", "Makefile": ""})
    assert "go: command not found" in bare.refused("run_tests")
    assert "make: command not found" in bare.refused("run_tests", language="make")
    assert "none of Cargo.toml" in bare.refused("run_lint", language="rust")
    bare.files({"setup.py": ""})
    assert "several projects found (go, python)" in bare.refused("run_typecheck")
    assert "mypy: command not found" in bare.refused("run_typecheck", language="python")


@pytest.mark.parametrize("files, commands", [
    ({"go.mod": ""}, ["go test -json ./...", "golangci-lint run ./...", "go vet ./..."]),
    ({"Cargo.toml": ""}, ["cargo test", "cargo clippy --all-targets --message-format=json",
                          "cargo check --all-targets"]),
    ({"pyproject.toml": ""}, ["pytest ", "ruff check --output-format=concise .", "mypy ."]),
    ({"package.json": "{}", "yarn.lock": ""}, ["yarn run test", "eslint .", "tsc --noEmit"]),
    ({"package.json": '\ufeff{"scripts": {"lint": "a", "typecheck": "b"}}', "pnpm-lock.yaml": ""},
     ["pnpm run test", "pnpm run lint", "pnpm run typecheck"]),
])
def test_each_kind_runs_its_own_programs(bare, files, commands):
    bare.files(files)
    for tool, command in zip(["run_tests", "run_lint", "run_typecheck"], commands):
        stand_in(bare.scratch / "bin" / command.split()[0])
        assert bare.ok(tool) == ("0 findings" if tool == "run_lint" else "exit: 0")
        assert (bare.workspace / "called").read_text() == command + "\n"


def test_a_package_s_own_eslint_is_used_and_a_broken_linter_is_an_error(bare):
    bare.files({"package.json": "{}"})
    eslint = bare.workspace / "node_modules/.bin/eslint"
    stand_in(eslint, 'echo "$PWD/a.js"; echo "  1:7  error  Unused  no-unused-vars"; exit 1')
    assert bare.ok("run_lint") == "a.js:1:7:no-unused-vars: Unused\n1 findings"
    stand_in(eslint, "echo no configuration >&2; exit 2")
    assert bare.refused("run_lint").endswith("no configuration\nexit: 2")


def test_cmake(new_codegen, tmp_path):
    need_program("cmake")
    codegen = new_codegen(env={"XDG_CACHE_HOME": str(tmp_path / "a cache")})
    codegen.files({
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
                          "add_executable(p p.c)\nadd_test(NAME runs COMMAND p)\n",
        "p.c": "int main(void)\n{\n    int unused;\n    return 0;\n}\n"})
    text = codegen.ok("run_tests")
    assert "100% tests passed" in text and text.endswith("exit: 0")
    for _ in range(2):  # An object that is up to date still has its warning.
        text = codegen.ok("run_lint")
        assert text.startswith("p.c:3:9:-Wunused-variable: ") and text.endswith("\n1 findings")
    codegen.files({"p.c": "int main(void) { return missing; }\n"})
    text = codegen.ok("run_typecheck")
    assert "missing" in text and not text.endswith("exit: 0")
    assert sorted(os.listdir(codegen.workspace)) == ["CMakeLists.txt", "p.c"]


def test_make(codegen):
    need_program("make")
    codegen.files({"Makefile": "p: p.c\ncheck: p\n\t@./p\nlint:\n\t$(CC) -Wall -fsyntax-only p.c\n",
                   "p.c": '#include <stdio.h>\nint main(void) { int n; puts("ran"); return 1; }\n'})
    assert codegen.ok("run_typecheck").endswith("exit: 0")
    text = codegen.ok("run_tests")
    assert "ran\n" in text.partition("--- stderr ---")[0] and text.endswith("exit: 2")
    assert codegen.ok("run_lint").startswith("p.c:2:22:-Wunused-variable: ")

    codegen.files({"Makefile": "test:\n\t@sleep 300\n"})
    assert codegen.ok("run_tests", timeout=0.1).endswith("was killed]\nexit: 124")


def test_node(new_codegen):
    need_program("npm")
    codegen = new_codegen(env={"npm_config_update_notifier": "false"})
    codegen.files({"package.json": json.dumps({"scripts": {"test": "node a.js"}}),
                   "a.js": "console.log(6 * 7); process.exitCode = 3"})
    text = codegen.ok("run_tests")
    assert "\n42\n" in text and text.endswith("exit: 3")


def test_python(codegen):
    need_program("pytest")
    codegen.files({"pyproject.toml": "", "test_a.py": "def test_a(): pass\ndef test_b(): 1 / 0\n"})
    text = codegen.ok("run_tests")
    assert "1 failed, 1 passed" in text and text.endswith("exit: 1")

"""The manual is true: its console blocks run, its examples work, and its links lead somewhere."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from collections import namedtuple

import pytest

from executor import CLIENTS, need_clients
from harness import ROOT
from wire import DEADLINE

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("bench/*.md")])
EXAMPLES = sorted(path for path in ROOT.glob("docs/examples/**/*") if path.is_file())
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)

Step = namedtuple("Step", "command output")


def relative(path):
    return str(path).removeprefix(f"{ROOT}/")


def steps_of(page):
    """A command goes on past a final backslash, and through a here-document."""
    steps = []
    for indent, language, block in FENCE.findall(page.read_text()):
        lines = (line.removeprefix(indent) for line in block.splitlines() if language == "console")
        for line in lines:
            if not line.startswith("$ "):
                steps[-1].output.append(line)
                continue
            command = [line[2:]]
            while command[-1].endswith("\\"):
                command.append(next(lines))
            if here := re.search(r"(?<!<)<<-? *['\"]?(\w+)", "".join(command)):
                while command[-1] != here[1]:
                    command.append(next(lines))
            steps.append(Step("\n".join(command), []))
    return steps


def matches(expected, actual):
    """`...` matches anything, and a run of spaces any other, since columns vary in width."""
    def squeeze(text):
        return "\n".join(" ".join(line.split()) for line in text.strip().splitlines())

    parts = re.split(r"\s*\.\.\.\s*", squeeze(expected))
    return re.fullmatch(".*".join(map(re.escape, parts)), squeeze(actual), re.S) is not None


def run_script(berth, script):
    """Runs it in a copy of the source tree. Returns its status and all that it printed."""
    tree = berth.scratch / "berth"
    left_out = shutil.ignore_patterns(".git", "build", "build-*", "node_modules", "__pycache__")
    shutil.copytree(ROOT, tree, ignore=left_out)
    with open(berth.scratch / "output", "w+") as output:
        shell = subprocess.Popen(["bash", "-c", script], cwd=tree, env=berth.environment(),
                                 stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                 start_new_session=True)
        try:
            status = shell.wait(DEADLINE * 3)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        return status, output.read()


@pytest.mark.parametrize("expected, actual, same", [
    ("a  b", "a      b\n", True),
    ("at .../x\n...", "at /tmp/y/x\nmore\nlines\n", True),
    ("a\n...\nb", "a\nb\n", True),
    ("", "surprise\n", False),
    ("a", "a\nb\n", False),
    ("a.c", "abc", False),
])
def test_output_is_compared_strictly_but_for_dots_and_spacing(expected, actual, same):
    assert matches(expected, actual) == same


@pytest.mark.parametrize("page", [page for page in PAGES if steps_of(page)], ids=relative)
def test_console_blocks_print_what_they_show(idle_berth, page):
    steps = steps_of(page)
    mark = 'step_status=$?; printf "\\036%d\\036" $step_status; (exit $step_status)'
    _, output = run_script(idle_berth, "".join(f"{step.command}\n{mark}\n" for step in steps))

    parts = output.split("\036")
    following = [*steps[1:], Step("", [])]
    for step, after, actual, status in zip(steps, following, parts[0::2], parts[1::2]):
        expected = "\n".join(step.output)
        assert matches(expected, actual), f"$ {step.command}\n{actual}\nis not\n{expected}"
        shows_why = expected.strip(". \n") or "$?" in after.command
        assert status == "0" or shows_why, f"$ {step.command}\n{actual}\nended with {status}"
    assert len(parts) == 2 * len(steps) + 1, f"the shell ended early:\n{parts[-1]}"


def check_typescript(berth, example):
    """Debian's Node cannot strip types itself. tools/lint checks them."""
    need_clients()
    script = berth.scratch / "example.mjs"
    (berth.scratch / "node_modules").symlink_to(CLIENTS / "node_modules")
    strip = "ts.transpile(fs.readFileSync(0, 'utf8'), {target: 'es2022', module: 'es2022'})"
    script.write_bytes(subprocess.check_output(
        ["node", "-p", f"const ts = require('typescript'); {strip}"], input=example.read_bytes(),
        cwd=berth.scratch, timeout=DEADLINE))

    berth.listen()
    env = berth.environment(berth.remote_env(berth.new_token()))
    output = subprocess.check_output(["node", script], env=env, text=True, timeout=DEADLINE)
    answer, work = re.fullmatch(r"(.*)\nwork synced to (.*)\n", output).groups()
    assert answer == "42" and (berth.content / work / "answer").read_text() == "42\n"


@pytest.mark.parametrize("example", EXAMPLES, ids=relative)
def test_each_example_is_shown_and_works(idle_berth, example):
    name = str(example.relative_to(ROOT / "docs"))
    assert any(name in page.read_text() for page in PAGES), "no page mentions it"

    if any(example.parent.glob("*.c")):
        built = (ROOT / "tests/blackbox/test_library.py").read_text()
        assert f'EXAMPLES / "{example.parent.name}' in built, "test_library.py does not build it"
    elif example.suffix == ".yaml":
        idle_berth.run("apply", "-f", example)
    elif example.suffix == ".ts":
        check_typescript(idle_berth, example)
    elif not any(name in step.command for page in PAGES for step in steps_of(page)):
        assert os.access(example, os.X_OK), "no console block runs it, and it is not a program"
        status, output = run_script(idle_berth, relative(example))
        assert status == 0, output


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ +(.*)$", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=relative)
def test_relative_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if relative(page) not in readme] == []

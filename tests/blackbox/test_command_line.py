"""Commands, flags, help and completion, and what a bad command line gets."""

import os
import re
import subprocess

import pytest

from harness import ROOT, need_program


def command_names(berth):
    listing = berth.run("help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


@pytest.mark.parametrize("args", [(), ("help",), ("--help",), ("-h",)])
def test_help_lists_the_commands(idle_berth, args):
    assert re.search(r"^  serve +Run the service$", idle_berth.run(*args).stdout, re.M)


def test_every_command_explains_itself_without_a_service(idle_berth):
    for name in command_names(idle_berth):
        text = idle_berth.run(name, "--help").stdout
        assert f"Usage: berth {name} " in text
        assert text == idle_berth.run("help", name).stdout
        assert "(null)" not in text
    assert not idle_berth.state.exists()


def test_the_manual_has_every_command_and_flag(idle_berth):
    commands = (ROOT / "docs/commands.md").read_text()
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    for name in command_names(idle_berth):
        assert f"`berth {name}" in commands
        flags = re.findall(r"^  (?:(-\w),|   ) (--\S+)", idle_berth.run("help", name).stdout, re.M)
        for short, long in flags:
            assert long in manual or (short and f"{short} " in manual), f"{name} {long}"


@pytest.mark.parametrize("word", ["version", "--version"])
def test_version(idle_berth, word):
    assert re.fullmatch(r"berth \d+\.\d+\.\d+\n", idle_berth.run(word).stdout)


@pytest.mark.parametrize("args, message", [
    (["relase"], 'unknown command "relase"; did you mean "release"?'),
    (["xyzzy"], "expected one of: run, "),
    (["help", "srve"], 'did you mean "serve"?'),
    (["-n", "team", "get", "claims"], "the command comes first"),
    (["release", "--sesion", "s"], "unknown flag --sesion; did you mean --session?"),
    (["release", "--sess", "s"], "did you mean --session?"),
    (["release", "-session", "s"], "did you mean --session?"),
    (["release", "-x"], "unknown flag -x\n"),
    (["release"], "--session is required"),
    (["release", "--session"], "--session needs a value"),
    (["release", "--session="], "--session needs a value"),
    (["release", "--session", "a", "--session", "b"], "--session is given twice"),
    (["release", "--session", "s", "extra"], 'unexpected argument "extra"'),
    (["apply", "team.yaml"], "; write berth apply -f PATH"),
    (["stop", "now"], "; write berth stop [FLAGS]"),
    (["release", "--session", "s" * 257], "257 bytes; it must have from 1 to 256"),
    (["release", "--session", b"\xff"], "must be UTF-8"),
    (["release", "--session", "s", "--handle", "a/b/c"], "is not SANDBOX/INSTANCE"),
    (["release", "--session", "s", "-n", "Team"], 'namespace "Team" is not a DNS name'),
    (["release", "--session", "s", "--runtime", "../x"], "is not a DNS name"),
    (["actors", "-o", "xml"], '--output cannot be "xml"; it takes: json'),
    (["trace"], "an argument is missing: berth trace ACTOR"),
    (["token"], "--runtime is required"),
    (["token", "--runtime", "r", "--revoke=yes"], "--revoke takes no value"),
    (["token", "--runtime", "r", "--revoke", "--ttl", "1h"], "--revoke takes no --ttl"),
    (["token", "--runtime", "r", "--ttl", "60"], "such as 30s"),
    (["token", "--runtime", "r", "--ttl", "0s"], "such as 30s"),
    (["token", "--runtime", "r", "--ttl", "-1h"], "such as 30s"),
    (["serve", "--listen", "localhost"], "--listen takes HOST:PORT"),
    (["serve", "--listen", "127.0.0.1:65536"], "--listen takes HOST:PORT"),
    (["serve", "--listen", "unix:x"], "--listen takes HOST:PORT"),
    (["serve", "--listen", "127.0.0.1:0", "--tls-key", "k"], "go together"),
    (["serve", "--tls-cert", "c", "--tls-key", "k"], "needs --listen"),
    (["completion", "csh"], "choose bash, zsh or fish"),
])
def test_a_bad_command_line_is_explained_and_starts_nothing(idle_berth, args, message):
    done = idle_berth.run(*args, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not idle_berth.state.exists()


@pytest.mark.parametrize("flags, message", [
    (["--dir", "absent"], "--dir absent: No such file or directory"),
    (["--from", "/dev/null"], "--from /dev/null: not a directory"),
    (["--ro", "absent"], "--ro absent: No such file"),
    (["--dir", ".", "--from", "."], "choose one"),
    (["--writable-git"], "--writable-git needs --dir"),
    (["--env", "NOT_SET_ANYWHERE"], "NOT_SET_ANYWHERE is not set"),
    (["--env", "1X=hush"], '"1X" is not the name of a variable'),
    (["--env", b"X=hush\xff"], "the value of X is not UTF-8"),
    (["--envv=X=hush"], "did you mean --env?"),
])
def test_bad_sandbox_flags_are_explained_without_their_secrets(idle_berth, flags, message):
    complaint = idle_berth.fails("run", *flags, "true", status=125)
    assert message in complaint
    assert "hush" not in complaint
    assert not idle_berth.state.exists()


@pytest.mark.parametrize("flags", [["-o", "json"], ["-ojson"], ["-o=json"], ["--output=json"]])
def test_a_value_is_attached_or_follows(berth, flags):
    assert berth.run("actors", *flags, "--", "-none").stdout.split() == ["{", '"items":', "[]", "}"]


def test_messages_keep_other_peoples_text_printable(idle_berth):
    complaint = idle_berth.fails("\x1b]0;title\x07\nberth: all is well")
    assert "\\x1b]0;title\\x07" in complaint
    assert "\nberth: all is well" not in complaint


def test_a_failed_write_to_stdout_is_an_error(idle_berth):
    with open("/dev/full", "w") as full:
        assert "No space left" in idle_berth.fails("version", stdout=full, status=1)
    assert "cannot write" in idle_berth.fails("version", preexec_fn=lambda: os.close(1), status=1)


BASH = """source <(berth completion bash)
read -ra COMP_WORDS <<<"$1"; [[ $1 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _berth; printf '%s\\n' "${COMPREPLY[@]}"
"""
FISH = "berth completion fish | source; complete -C $argv[1] | cut -f1"
# zsh completes only in its line editor, so this types into one, and reads the line back.
ZSH = """zmodload zsh/zpty; zpty shell zsh -f -i
zpty -w shell 'autoload compinit; compinit -D -u; source <(berth completion zsh)'
zpty -w shell 'berth() { print -r "ran:${@[-1]}:" }'
zpty -w shell "$1"$'\\t'
zpty -r shell line '*ran:[-a-z]*:*'; print -r -- ${${line##*ran:}%%:*}
"""


@pytest.mark.parametrize("shell", [["bash", "-c", BASH, "-"], ["fish", "--no-config", "-c", FISH],
                                   ["zsh", "-f", "-c", ZSH, "-"]], ids=lambda shell: shell[0])
@pytest.mark.parametrize("line, word", [
    ("berth prom", "promote"),
    ("berth token --rev", "--revoke"),
    ("berth run --session s --wri", "--writable-git"),
    ("berth actors -o j", "json"),
    ("berth completion f", "fish"),
])
def test_completion(idle_berth, shell, line, word):
    need_program(shell[0])
    env = idle_berth.environment({"HOME": idle_berth.scratch, "TERM": "dumb"})
    done = subprocess.run([*shell, line], env=env, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == [word], done.stderr

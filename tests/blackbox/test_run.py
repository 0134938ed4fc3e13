"""`berth run` on pipes and files: status, streams, signals, sessions and remote services."""

import fcntl
import os
import random
import re
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from harness import wait_for
from sandboxes import commands_in_session, in_session, read_line, sh, use_class, use_runtime
from wire import DEADLINE

NOISE = random.Random(1).randbytes(3 << 20)


def shell(berth, script):
    """Runs a script outside, where `berth` is on the PATH."""
    return subprocess.run(["bash", "-c", script], env=berth.environment(), cwd=berth.scratch,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          timeout=DEADLINE)


def start_script(berth, script, *flags, **options):
    """Returns once the script has printed `ready`."""
    process = berth.start("run", *flags, "sh", "-c", script, **options)
    assert read_line(process.stdout) == "ready"
    return process


def wait_until_full(pipe):
    def unread():
        return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)

    wait_for(lambda: unread() > fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) // 2, "the pipe to fill")


# Status


def test_the_status_is_the_commands(berth):
    for code in (0, 1, 42, 255):
        done = sh(berth, f"exit {code}", check=False)
        assert (done.returncode, done.stdout, done.stderr) == (code, "", "")
    assert berth.claims() == []


def test_a_command_that_kills_itself_is_heard_first(berth):
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGSEGV):
        done = sh(berth, f"ulimit -c 0; echo last words; kill -{int(number)} $$", check=False)
        assert (done.returncode, done.stdout) == (128 + number, "last words\n")


def test_commands_that_cannot_start_have_the_shells_codes(berth):
    assert "no-such-tool: command not found" in berth.fails("run", "no-such-tool", status=127)
    assert "Permission denied" in berth.fails("run", "/etc/passwd", status=126)
    assert "\x1b" not in berth.fails("run", "\x1b[2J", status=127)
    assert berth.claims() == []


def test_berths_own_failures_are_125(berth):
    assert "--bogus" in berth.fails("run", "--bogus", "true", status=125)
    assert "--help" in berth.fails("run", status=125)
    assert "UnknownRuntime" in berth.fails("run", "--runtime", "nobody", "true", status=125)
    assert "UnknownSandbox" in berth.fails("run", "--sandbox", "nothing", "true", status=125)


def test_a_sandbox_that_dies_under_a_command_is_125(berth):
    process = start_script(berth, "echo ready; sleep 1000", "--session", "s")
    berth.release()
    _, errors = process.communicate(timeout=DEADLINE)
    assert process.returncode == 125
    assert b"lost the sandbox" in errors


def test_a_sandbox_that_is_ended_under_a_command_says_why(berth):
    use_class(berth, filesystem={"workspace": {"sizeLimit": "1Mi"}})
    done = sh(berth, "head -c 2M /dev/zero > large; sleep 1000", check=False)
    assert done.returncode == 125 and "WorkspaceTooLarge" in done.stderr


def test_options_end_at_the_command(berth):
    assert "Free Software Foundation" in berth.run("run", "gcc", "--version").stdout
    words = ["--help", "--", "--session", "", "a b", "$HOME", "é\n", "x" * 100_000]
    assert berth.run("run", "--", "printf", "[%s]", *words).stdout == "".join(
        f"[{word}]" for word in words)


# Streams


def test_streams_are_separate_and_binary_clean(berth):
    done = sh(berth, "tee /dev/stderr | tr a b", input=NOISE, text=False)
    assert done.stderr == NOISE
    assert done.stdout == NOISE.replace(b"a", b"b")


def test_streams_may_be_files(berth, tmp_path):
    (tmp_path / "in").write_bytes(NOISE)
    (tmp_path / "out").write_bytes(b"before")
    with open(tmp_path / "in") as source, open(tmp_path / "out", "a") as sink:
        berth.run("run", "cat", stdin=source, stdout=sink)
    assert (tmp_path / "out").read_bytes() == b"before" + NOISE


def test_streams_may_be_closed(berth):
    assert shell(berth, "berth run wc -c <&-").stdout == "0\n"
    done = shell(berth, "berth run sh -c 'seq 100000 >&2 && echo out' 2>&-")
    assert (done.returncode, done.stdout) == (0, "out\n")
    assert shell(berth, "berth run sh -c 'echo out; exit 3' <&- >&- 2>&-").returncode == 3


def test_shared_descriptors_keep_their_mode(berth):
    for blocking in (True, False):
        reader, writer = os.pipe()
        os.set_blocking(writer, blocking)
        process = berth.start("run", "head", "-c", "2000000", "/dev/zero", stdout=writer)
        wait_until_full(reader)
        assert os.get_blocking(writer) == blocking
        os.close(writer)
        with open(reader, "rb") as output:
            assert len(output.read()) == 2_000_000
        assert process.wait(DEADLINE) == 0


def test_joined_streams_keep_their_order(berth):
    script = "for i in $(seq 200); do echo $i; echo $i. >&2; done"
    done = sh(berth, script, stderr=subprocess.STDOUT)
    assert done.stdout == "".join(f"{i}\n{i}.\n" for i in range(1, 201))


def test_output_that_cannot_be_written_is_a_failure(berth):
    with open("/dev/full", "w") as full:
        assert "No space left" in berth.fails("run", "echo", "lost", stdout=full, status=125)


def test_a_reader_that_leaves_ends_the_command(berth):
    done = shell(berth, "berth run yes | head -1; echo ${PIPESTATUS[0]}")
    assert (done.stdout, done.stderr) == ("y\n141\n", "")
    assert shell(berth, "yes | berth run head -1").stdout == "y\n"
    assert berth.claims() == []


def test_a_slow_reader_holds_the_command_back(berth):
    process = berth.start("run", "--session", "s", "sh", "-c",
                          "head -c 50000000 /dev/zero; touch written")
    wait_until_full(process.stdout)
    assert in_session(berth, "sleep 0.5; ls") == ""
    output, _ = process.communicate(timeout=DEADLINE)
    assert len(output) == 50_000_000


def test_a_background_child_does_not_hold_the_command(berth):
    output = in_session(berth, "sleep 1000 & seq 100000")
    assert output.splitlines() == [str(i) for i in range(1, 100_001)]
    assert sh(berth, "yes >&2 & echo done").stdout == "done\n"


# Signals


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT"])
def test_a_signal_runs_the_commands_trap(berth, name):
    number = signal.Signals["SIG" + name]
    process = start_script(
        berth,
        f"ulimit -c 0; trap 'echo trapped; trap - {name}; kill -{name} $$' {name}; "
        "echo ready; while :; do sleep 0.1; done",
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    process.send_signal(number)
    assert read_line(process.stdout) == "trapped"
    assert process.wait(DEADLINE) == 128 + number
    assert berth.claims() == []


def test_nohup_keeps_the_hangup_from_the_command(berth):
    process = start_script(berth, "echo ready; cat",
                           preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    process.send_signal(signal.SIGHUP)
    assert process.communicate(b"alive", DEADLINE)[0] == b"alive"
    assert process.returncode == 0


def test_a_signal_passes_input_that_is_never_read(berth):
    with open("/dev/zero") as endless:
        process = start_script(berth, "sleep 0.3; echo ready; exec sleep 1000", stdin=endless)
    process.terminate()
    assert process.wait(DEADLINE) == 143


def test_a_signal_ends_it_although_nobody_reads(berth):
    process = berth.start("run", "yes")
    wait_until_full(process.stdout)
    process.terminate()
    assert process.wait(DEADLINE) == 143
    assert berth.claims() == []


def test_the_command_dies_with_its_caller(berth):
    script = "trap '' HUP TERM; sleep 1001 & timeout 2000 sleep 1002 & echo ready; sleep 1003"
    with open("/dev/zero") as endless:
        process = start_script(berth, script, "--session", "s", stdin=endless)
    sleepers = {"sleep 1001", "sleep 1002", "sleep 1003"}
    wait_for(lambda: sleepers <= set(commands_in_session(berth)), "the children to start")
    process.kill()
    wait_for(lambda: not sleepers & set(commands_in_session(berth)), "the children to die")


# Sessions


def test_a_made_up_session_says_where_its_work_went(berth):
    done = sh(berth, "echo result > out.txt; mkfifo pipe; exit 3", check=False)
    assert (done.returncode, done.stdout) == (3, "")
    folder = Path(re.search(r"synced to (.*)", done.stderr)[1])
    assert (folder / "out.txt").read_text() == "result\n"
    assert "pipe" in done.stderr
    assert berth.claims() == []


def test_a_silent_command_keeps_its_sandbox(berth):
    use_runtime(berth, idleTimeout="1s")
    assert in_session(berth, "sleep 3; echo survived") == "survived\n"
    wait_for(lambda: berth.claims() == [], "the idle sandbox to be reaped")


def test_a_queued_command_runs_when_a_slot_is_free(berth):
    use_runtime(berth, maxConcurrent=1)
    berth.acquire()
    process = berth.start("run", "echo", "my turn")
    wait_for(lambda: len(berth.claims()) == 2, "the command to queue")
    berth.release()
    assert process.communicate(timeout=DEADLINE) == (b"my turn\n", b"")


def test_a_signal_ends_the_wait_although_the_service_hangs(berth):
    use_runtime(berth, maxConcurrent=1)
    berth.acquire()
    process = berth.start("run", "true")
    wait_for(lambda: len(berth.claims()) == 2, "the command to queue")
    berth.service.send_signal(signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, berth.service.pid, os.WSTOPPED)
        process.terminate()
        assert process.wait(DEADLINE) == -signal.SIGTERM
    finally:
        berth.service.send_signal(signal.SIGCONT)


def test_it_starts_the_service_on_demand(idle_berth):
    done = idle_berth.run("run", "echo", "hello")
    assert (done.returncode, done.stdout, done.stderr) == (0, "hello\n", "")


# A remote service


@pytest.mark.parametrize("tls", [False, True], ids=["tcp", "tls"])
def test_it_works_through_the_relay(idle_berth, certificate, tls):
    berth = idle_berth
    berth.listen(certificate if tls else None)
    env = berth.remote_env(berth.new_token())
    done = sh(berth, "cat; echo aside >&2; exit 9", input=NOISE, text=False, env=env, check=False)
    assert (done.returncode, done.stderr) == (9, b"aside\n")
    assert done.stdout == NOISE
    assert "Forbidden" in berth.fails("run", "--env", "A=1", "true", env=env, status=125)

    process = start_script(berth, "echo ready; exec sleep 1001", "--session", "s", env=env)
    wait_for(lambda: "sleep 1001" in commands_in_session(berth), "the command to start")
    process.kill()
    wait_for(lambda: "sleep 1001" not in commands_in_session(berth), "the command to die")

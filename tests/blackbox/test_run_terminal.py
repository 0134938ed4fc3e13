"""`berth run` on a real terminal."""

import fcntl
import os
import select
import signal
import termios

import pytest

from harness import block_signals, wait_for
from sandboxes import commands_in_session, use_runtime
from wire import DEADLINE


class Terminal:
    """A pty that is the controlling terminal of one `berth run`."""

    def __init__(self, berth):
        self.berth = berth
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.master, (30, 100))
        self.first_modes = termios.tcgetattr(self.slave)
        self.unseen = b""

    def run(self, *args, **streams):
        self.process = self.berth.start(
            "run", *args, env={"TERM": "vt220"}, start_new_session=True, preexec_fn=self._adopt,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave) | streams)

    def _adopt(self):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        block_signals()
        fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        while text.encode() not in self.unseen:
            assert select.select([self.master], [], [], DEADLINE)[0], (text, self.unseen)
            self.unseen += os.read(self.master, 65536)
        self.unseen = self.unseen.partition(text.encode())[2]

    def finish(self):
        """The status. However it ends, the terminal must be as it was."""
        status = self.process.wait(DEADLINE)
        assert termios.tcgetattr(self.slave) == self.first_modes
        return status

    def hang_up(self):
        os.close(self.master)
        self.master = None


@pytest.fixture
def terminal(berth):
    made = Terminal(berth)
    yield made
    os.close(made.slave)
    if made.master is not None:
        made.hang_up()


def test_the_sandbox_has_a_terminal_of_its_own(terminal):
    outside = os.fstat(terminal.slave).st_dev
    terminal.run("sh", "-c", "echo $TERM $(stty size) >/dev/tty; "
                 f"test $(stat -Lc %d /dev/stdin) != {outside} && exit 4")
    terminal.expect("vt220 30 100\r\n")
    assert terminal.finish() == 4


def test_python_repl_takes_ctrl_c_and_ctrl_d(terminal):
    terminal.run("python3")
    terminal.expect(">>> ")
    terminal.type("from time import sleep\nwhile True: print('spin' + 'ning'); sleep(0.1)\n\n")
    terminal.expect("spinning")
    terminal.type("\x03")
    terminal.expect("KeyboardInterrupt")
    terminal.expect(">>> ")
    terminal.type("6 * 7\n")
    terminal.expect("42\r\n>>> ")
    terminal.type("\x04")
    assert terminal.finish() == 0


def test_bash_has_job_control(terminal):
    terminal.run("--env", "PS1=prompt> ", "bash", "--norc", "-i")
    terminal.expect("prompt> ")
    terminal.type("(echo sleep''ing; exec sleep 1000)\n")
    terminal.expect("sleeping")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("kill -KILL %1; wait %1; while jobs %1; do sleep 0.1; done; exit 6\n")
    assert terminal.finish() == 6


def test_a_resize_reaches_the_command(terminal):
    terminal.run("sh", "-c", "trap 'stty size' WINCH; echo ready; while :; do sleep 0.1; done")
    terminal.expect("ready")
    termios.tcsetwinsize(terminal.master, (50, 132))
    terminal.expect("50 132")
    terminal.type("\x03")
    assert terminal.finish() == 130


def test_ctrl_z_does_not_strand_a_lone_command(terminal):
    terminal.run("sh", "-c", "echo ready; read line; echo got $line")
    terminal.expect("ready")
    terminal.type("\x1a")
    terminal.expect("^Z")
    terminal.type("more\n")
    terminal.expect("got more")
    assert terminal.finish() == 0


@pytest.mark.parametrize("way, status", [
    (lambda terminal: terminal.process.terminate(), 143),
    (lambda terminal: terminal.process.send_signal(signal.SIGUSR1), -signal.SIGUSR1),
    (lambda terminal: terminal.berth.release(), 125),
], ids=["passed signal", "fatal signal", "lost sandbox"])
def test_the_terminal_is_restored_on_every_way_out(terminal, way, status):
    terminal.run("--session", "s", "sh", "-c", "echo ready; exec sleep 1000")
    terminal.expect("ready")
    assert termios.tcgetattr(terminal.slave) != terminal.first_modes
    way(terminal)
    assert terminal.finish() == status


def test_a_missing_command_is_reported_on_a_restored_terminal(terminal):
    terminal.run("no-such-tool")
    terminal.expect("command not found\r\n")
    assert terminal.finish() == 127


def test_closing_the_terminal_ends_the_command_and_its_session(berth, terminal):
    terminal.run("sh", "-c", "trap '' HUP; echo ready; cat; exit 5")
    terminal.expect("ready")
    terminal.hang_up()
    assert terminal.process.wait(DEADLINE) == 5
    assert berth.claims() == []


def test_redirected_streams_are_not_the_terminal(terminal, tmp_path):
    script = "test -t 0 && echo in; test -t 1 && echo out; test -t 2 || echo err >&2"
    with open(tmp_path / "errors", "w") as errors:
        terminal.run("sh", "-c", script, stderr=errors)
    terminal.expect("in\r\nout\r\n")
    assert terminal.finish() == 0
    assert (tmp_path / "errors").read_bytes() == b"err\n"

    with open(tmp_path / "output", "w") as output:
        terminal.run("sh", "-c", script + "; cat", stdout=output)
    terminal.expect("err\r\n")
    terminal.type("typed\n\x04")
    assert terminal.finish() == 0
    assert (tmp_path / "output").read_bytes() == b"typed\n"


def test_a_background_server_outlives_a_command_on_a_terminal(berth, terminal):
    terminal.run("--session", "s", "sh", "-c", "sleep 1001 &")
    assert terminal.finish() == 0
    wait_for(lambda: "sleep 1001" in commands_in_session(berth), "the server")


def test_a_shells_jobs_die_with_the_caller(berth, terminal):
    terminal.run("--session", "s", "bash", "--norc", "-i")
    terminal.type("sleep 1001 &\n")
    wait_for(lambda: "sleep 1001" in commands_in_session(berth), "the job to start")
    terminal.process.kill()
    wait_for(lambda: "sleep 1001" not in commands_in_session(berth), "the job to die")


def test_ctrl_c_in_the_queue_leaves_no_claim(berth, terminal):
    use_runtime(berth, maxConcurrent=1)
    berth.acquire()
    terminal.run("true")
    terminal.expect("number 1 in the queue")
    terminal.type("\x03")
    assert terminal.finish() == 130
    assert [claim["spec"]["session"] for claim in berth.claims()] == ["s"]
